#include "reports/records.h"

#include <fmt/format.h>

#include <cmath>

#include "formats/json_file.h"
#include "reports/escape.h"

namespace archtune::reports {

RecordWriter::RecordWriter(bool json, std::vector<std::string_view> columns)
    : json_(json),
      columns_(std::move(columns)),
      out_(json ? "[" : fmt::format("{}\n", fmt::join(columns_, ","))) {}

void RecordWriter::expect_rows(size_t rows) {
  constexpr size_t kAmpleRowBytes = 400;
  out_.reserve(rows * kAmpleRowBytes);
}

void RecordWriter::add(std::initializer_list<Field> fields) {
  if (json_) out_ += out_.size() == 1 ? "\n    {" : ",\n    {";
  for (size_t column = 0; column < columns_.size(); ++column) {
    const Field field = column < fields.size() ? fields.begin()[column] : Field();
    std::string value;
    if (const auto* text = std::get_if<std::string_view>(&field)) {
      if (!text->empty()) value = json_ ? json_quoted(*text) : csv_escaped(*text);
    } else if (const auto number = std::get<1>(field); number && std::isfinite(*number)) {
      value = fmt::to_string(*number);
    }
    if (!json_) {
      out_.append(column == 0 ? "" : ",").append(value);
    } else if (!value.empty()) {
      out_.append(out_.back() == '{' ? "\"" : ", \"").append(columns_[column]).append("\": ").append(value);
    }
  }
  out_ += json_ ? '}' : '\n';
}

std::string RecordWriter::finish() && { return std::move(out_ += json_ ? "\n  ]" : ""); }

std::string json_document(std::string_view format,
                          const std::vector<std::pair<std::string_view, std::string_view>>& members,
                          std::string_view records_key, std::string records) {
  std::string out = fmt::format("{{\n  \"format\": \"{}\",\n  \"version\": {}", format, kFormatVersion);
  for (const auto& [key, value] : members) out.append(",\n  \"").append(key).append("\": ").append(value);
  records.insert(0, fmt::format("{},\n  \"{}\": ", out, records_key)).append("\n}\n");
  return records;
}

std::string json_list(const std::vector<std::string>& texts) {
  std::string out;
  for (const std::string& text : texts) out += (out.empty() ? "\n    " : ",\n    ") + json_quoted(text);
  return out.empty() ? "[]" : "[" + out + "\n  ]";
}

}  // namespace archtune::reports
