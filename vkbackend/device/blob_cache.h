#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace archtune {

/// Files that can be rebuilt, one a key. A damaged one reads as absent, and a failed write costs only speed.
class BlobCache {
 public:
  /// An empty `root` keeps nothing.
  BlobCache(const std::filesystem::path& root, std::string_view folder)
      : folder_(root.empty() ? root : root / folder) {}

  std::optional<std::string> load(const std::string& key) const;
  void store(const std::string& key, std::string_view blob) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace archtune
