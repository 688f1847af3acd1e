#include "tests/harness/scratch.h"

#include <fmt/core.h>

#include <cstdlib>
#include <random>

#include "support/files.h"

namespace archtune::testing {
namespace fs = std::filesystem;

ScratchDir::ScratchDir()
    : path_(fs::temp_directory_path() / fmt::format("archtune-test-{:08x}", std::random_device{}())) {
  fs::create_directories(path_);
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchDir::write(std::string_view name, std::string_view contents) const {
  write_file_atomically(path_ / name, contents, Durability::cache);
  return path_ / name;
}

fs::path source_path(std::string_view relative) { return fs::path(ARCHTUNE_SOURCE_DIR) / relative; }

std::optional<fs::path> test_data(std::string_view relative) {
  const char* folder = std::getenv("ARCHTUNE_TEST_DATA");
  if (folder == nullptr || *folder == '\0') return std::nullopt;
  return fs::path(folder) / relative;
}

}  // namespace archtune::testing
