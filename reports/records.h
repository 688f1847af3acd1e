#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace archtune::reports {

/// Flat rows as CSV or as a JSON list of objects, so that the two carry the same figures.
class RecordWriter {
 public:
  /// Empty text, and a number that is absent or not finite, are an empty cell or an absent key.
  using Field = std::variant<std::string_view, std::optional<double>>;

  RecordWriter(bool json, std::vector<std::string_view> columns);
  /// Spares a fleet's hundreds of megabytes from being copied as they grow.
  void expect_rows(size_t rows);
  /// Columns past the last field are empty.
  void add(std::initializer_list<Field> fields);
  std::string finish() &&;

 private:
  bool json_;
  std::vector<std::string_view> columns_;
  std::string out_;
};

/// Our JSON envelope around `members`, which are keys with values that are JSON already, and then around
/// `records`, which grows into the document.
std::string json_document(std::string_view format,
                          const std::vector<std::pair<std::string_view, std::string_view>>& members,
                          std::string_view records_key, std::string records);
std::string json_list(const std::vector<std::string>& texts);

}  // namespace archtune::reports
