#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace archtune {

/// A cache file that only grows, one checksummed record a line. A killed writer, a second writer or a
/// full disk costs at most the line being written, and a folder that cannot be written costs the memory.
class Journal {
 public:
  using Record = std::vector<std::string>;

  /// An empty path keeps nothing.
  explicit Journal(std::filesystem::path path) : path_(std::move(path)) {}

  /// The intact records, oldest first.
  std::vector<Record> read() const;
  /// Tabs and line ends in a field become spaces.
  void append(const Record& record) const;

 private:
  std::filesystem::path path_;
};

}  // namespace archtune
