#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <optional>
#include <string_view>

namespace archtune::testing {

/// A temporary folder that is removed with this object.
class ScratchDir {
 public:
  ScratchDir();
  ~ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }
  std::filesystem::path write(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

/// A file of the repository.
std::filesystem::path source_path(std::string_view relative);
/// A file of other people's public data, if ARCHTUNE_TEST_DATA names the folder. Skip the test without it.
std::optional<std::filesystem::path> test_data(std::string_view relative);

template <typename Exception>
auto throws_with(const std::string& part) {
  return ::testing::ThrowsMessage<Exception>(::testing::HasSubstr(part));
}

}  // namespace archtune::testing
