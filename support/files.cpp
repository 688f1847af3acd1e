#include "support/files.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <random>

#include "support/error.h"
#include "support/platform.h"

namespace archtune {
namespace fs = std::filesystem;
namespace {

std::error_code write_whole(const fs::path& path, std::string_view contents, Durability durability) {
  std::FILE* file = std::fopen(path.string().c_str(), "wb");
  if (file == nullptr) return {errno, std::generic_category()};
  const bool written = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size() &&
                       std::fflush(file) == 0 && (durability == Durability::cache || sync_to_disk(file));
  const int write_error = errno;
  const bool closed = std::fclose(file) == 0;
  if (written && closed) return {};
  return {written ? errno : write_error, std::generic_category()};
}

// Such as <(git show main:gpu.json), whose size is known only at its end.
std::string read_pipe(const fs::path& path, uint64_t max_bytes) {
  std::ifstream stream(path, std::ios::binary);
  std::string contents;
  for (char byte = 0; stream.get(byte); contents += byte) {
    if (contents.size() == max_bytes) {
      throw InputError("{}: it passes {} bytes, the limit for this kind of file. Check what is piped in.",
                       path.string(), max_bytes);
    }
  }
  return contents;
}

}  // namespace

std::string read_file(const fs::path& path, uint64_t max_bytes) {
  std::error_code error;
  if (fs::is_fifo(path, error)) return read_pipe(path, max_bytes);
  const uint64_t size = fs::file_size(path, error);
  if (error) throw InputError("{}: cannot read it: {}. Check the path.", path.string(), error.message());
  if (size > max_bytes) {
    throw InputError(
        "{}: it has {} bytes, and the limit for this kind of file is {}. Check that it is the right file.",
        path.string(), size, max_bytes);
  }
  std::string contents(size, '\0');
  std::ifstream stream(path, std::ios::binary);
  if (!stream.read(contents.data(), static_cast<std::streamsize>(size))) {
    throw InputError("{}: cannot read it: {}. Check its permissions.", path.string(), std::strerror(errno));
  }
  return contents;
}

std::string read_head(const fs::path& path) {
  if (std::error_code absent; !fs::is_regular_file(path, absent)) return "";
  std::string head(1 << 20, '\0');
  head.resize(std::ifstream(path, std::ios::binary).read(head.data(), std::ssize(head)).gcount());
  return head;
}

void write_file_atomically(const fs::path& path, std::string_view contents, Durability durability) {
  std::error_code error;
  if (fs::is_other(fs::status(path, error))) {
    // A pipe or a device such as /dev/null must not be replaced by a file.
    error = write_whole(path, contents, Durability::cache);
  } else {
    // Following links keeps them links.
    const fs::path target = fs::weakly_canonical(fs::absolute(path), error);
    const fs::path temporary = fmt::format("{}.{:08x}.tmp", target.string(), std::random_device{}());
    if (!error) fs::create_directories(target.parent_path(), error);
    if (!error) error = write_whole(temporary, contents, durability);
    if (!error) fs::rename(temporary, target, error);
    std::error_code ignored;
    if (error) fs::remove(temporary, ignored);
  }
  if (error) {
    throw InputError("{}: cannot write it: {}. Choose a writable place with free space.", path.string(),
                     error.message());
  }
}

fs::path default_cache_dir() {
  const char* chosen = std::getenv("ARCHTUNE_CACHE_DIR");
  return chosen != nullptr && *chosen != '\0' ? fs::path(chosen) : user_cache_dir() / "archtune";
}

}  // namespace archtune
