#include "vkbackend/device/blob_cache.h"

#include "support/error.h"
#include "support/files.h"
#include "support/hash.h"
#include "support/numbers.h"

namespace archtune {

// A file is the blob's fingerprint and then the blob: handing a driver a damaged cache can crash it.
std::optional<std::string> BlobCache::load(const std::string& key) const {
  std::error_code ignored;
  if (folder_.empty() || !std::filesystem::exists(folder_ / key, ignored)) return std::nullopt;
  try {
    const std::string file = read_file(folder_ / key, 256 * kMiB);
    std::string blob = file.substr(std::min(file.size(), fingerprint("").size()));
    return file.starts_with(fingerprint(blob)) ? std::optional(std::move(blob)) : std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void BlobCache::store(const std::string& key, std::string_view blob) const {
  if (folder_.empty()) return;
  try {
    write_file_atomically(folder_ / key, fingerprint(blob).append(blob), Durability::cache);
  } catch (const InputError&) {
    return;
  }
}

}  // namespace archtune
