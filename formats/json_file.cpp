#include "formats/json_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "support/error.h"
#include "support/files.h"

namespace archtune {

struct JsonView::File {
  std::string name;
  Json root;
};

namespace {

// Checked on the text, since a file of nothing but "[" would take gigabytes to parse.
bool nests_too_deeply(std::string_view text) {
  int depth = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"') {
      for (++at; at < text.size() && text[at] != '"'; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (letter == '/') {
      const std::string_view end = text.substr(at, 2) == "/*" ? "*/" : "\n";
      at = std::min(text.find(end, at + 2), text.size()) + end.size() - 1;
    } else if (letter == '[' || letter == '{') {
      if (++depth > kMaxJsonDepth) return true;
    } else if (letter == ']' || letter == '}') {
      --depth;
    }
  }
  return false;
}

// Searched for only on failure, so that reading a good file builds no paths.
std::optional<std::string> key_path(const Json& from, const Json* target) {
  if (&from == target) return "";
  if (!from.is_structured()) return std::nullopt;
  for (const auto& member : from.items()) {
    if (const auto rest = key_path(member.value(), target)) return "/" + member.key() + *rest;
  }
  return std::nullopt;
}

std::string scalar_text(const Json& value) {
  if (!value.is_number_float()) return value.dump(-1, ' ', false, Json::error_handler_t::replace);
  // fmt writes whole numbers under 1e16 as integers.
  return std::isfinite(value.get<double>()) ? fmt::format("{}", value.get<double>()) : "null";
}

std::string shown(const Json& value) {
  if (value.is_structured()) return value.is_array() ? "a list" : "an object";
  const std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() > 60 ? text.substr(0, 60) + "..." : text;
}

bool fits_one_line(const Json& value) {
  if (value.is_array()) return std::ranges::none_of(value, &Json::is_structured);
  return value.size() <= 8 && std::ranges::all_of(value, [](const Json& member) {
           return member.is_primitive() || (member.is_array() && member.size() <= 3 && fits_one_line(member));
         });
}

void append_json(std::string& text, const Json& value, size_t depth) {
  if (value.is_primitive()) {
    text += scalar_text(value);
    return;
  }
  const bool one_line = value.empty() || (depth > 0 && fits_one_line(value));
  const std::string line_start = one_line ? "" : "\n" + std::string(2 * depth + 2, ' ');
  const char* separator = "";
  const auto append_member = [&](const std::string& key, const Json& member) {
    text.append(std::exchange(separator, one_line ? ", " : ",")).append(line_start);
    if (value.is_object()) text.append(scalar_text(key)).append(": ");
    append_json(text, member, depth + 1);
  };
  const std::array<std::string, 8> leading{"format", "version", "device", "metrics",
                                           "name",   "status",  "value",  "unit"};
  text += value.is_object() ? '{' : '[';
  for (const std::string& key : leading) {
    if (value.contains(key)) append_member(key, value[key]);
  }
  for (const auto& member : value.items()) {
    if (std::ranges::find(leading, member.key()) == leading.end())
      append_member(member.key(), member.value());
  }
  text.append(line_start, 0, 2 * depth + 1) += value.is_object() ? '}' : ']';
}

}  // namespace

JsonView JsonView::parse(std::string_view text, std::string name, const JsonOptions& options) {
  if (text.size() > options.max_bytes) {
    throw InputError(
        "{}: it has more than {} bytes, the limit for this kind of file. Check that it is the right file.",
        name, options.max_bytes);
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw InputError(
        "{}: it is UTF-16, and JSON is UTF-8. Save it as UTF-8; in PowerShell, write it with -o, not >.",
        name);
  }
  if (nests_too_deeply(text)) {
    throw InputError("{}: it nests more than {} levels deep. Check that it is the right file.", name,
                     kMaxJsonDepth);
  }
  try {
    Json root = Json::parse(text.data(), text.data() + text.size(), nullptr, true, options.comments);
    const auto file = std::make_shared<const File>(File{std::move(name), std::move(root)});
    return {file, file->root};
  } catch (const Json::exception& error) {
    if (text.substr(0, kKiB).find('\0') != std::string_view::npos)
      throw InputError("{}: it is not UTF-8 text, so not JSON. Check that it is the right file.", name);
    const auto* syntax = dynamic_cast<const Json::parse_error*>(&error);
    if (syntax != nullptr && syntax->byte > text.size()) {
      throw InputError("{}: it is {}. Copy the whole file, or make it again.", name,
                       text.empty() ? "empty" : "cut short: the JSON does not end");
    }
    const std::string_view cause = error.what();
    throw InputError("{}: it is not valid JSON: {}. Correct it there.", name,
                     cause.substr(cause.find("] ") + 2, 240));
  }
}

JsonView JsonView::load(const std::filesystem::path& path, const JsonOptions& options) {
  return parse(read_file(path, options.max_bytes), path.string(), options);
}

const std::string& JsonView::file_name() const { return file_->name; }

void JsonView::fail(std::string_view cause, std::string_view next_step) const {
  const std::string path = key_path(file_->root, value_).value_or("");
  throw InputError("{}: {}{}. {}.", file_->name, path.empty() ? "" : path.substr(1) + ": ", cause, next_step);
}

void JsonView::expect(bool holds, std::string_view wanted) const {
  if (!holds) fail(fmt::format("expected {}, found {}", wanted, shown(*value_)));
}

std::optional<JsonView> JsonView::find(std::string_view key) const {
  expect(is_object(), "an object");
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return JsonView(file_, *found);
}

JsonView JsonView::operator[](std::string_view key) const {
  auto found = find(key);
  if (!found) fail(fmt::format("\"{}\" is missing", key), "Add it, or make the file again");
  return *std::move(found);
}

std::vector<std::pair<std::string, JsonView>> JsonView::members() const {
  expect(is_object(), "an object");
  std::vector<std::pair<std::string, JsonView>> all;
  all.reserve(value_->size());
  for (const auto& [key, member] : value_->get_ref<const Json::object_t&>()) {
    all.emplace_back(key, JsonView(file_, member));
  }
  return all;
}

std::vector<JsonView> JsonView::items() const {
  expect(is_array(), "a list");
  std::vector<JsonView> all;
  all.reserve(value_->size());
  for (const Json& item : *value_) all.push_back({file_, item});
  return all;
}

std::vector<std::pair<std::string, JsonView>> JsonView::members(std::string_view key) const {
  const auto found = find(key);
  return found ? found->members() : decltype(members()){};
}

std::vector<JsonView> JsonView::items(std::string_view key) const {
  const auto found = find(key);
  return found ? found->items() : std::vector<JsonView>{};
}

bool JsonView::is_object() const { return value_->is_object(); }
bool JsonView::is_array() const { return value_->is_array(); }
bool JsonView::is_number() const { return value_->is_number(); }
bool JsonView::is_text() const { return value_->is_string(); }
bool JsonView::is_boolean() const { return value_->is_boolean(); }

double JsonView::number() const {
  expect(is_number(), "a number");
  return value_->get<double>();
}

int64_t JsonView::integer(int64_t min, int64_t max) const {
  expect(is_number() && number() == std::floor(number()), "a whole number");
  const bool fits = value_->is_number_unsigned() ? std::in_range<int64_t>(value_->get<uint64_t>())
                                                 : value_->is_number_integer() || std::abs(number()) < 0x1p63;
  const int64_t whole = fits ? value_->get<int64_t>() : 0;
  if (!fits || whole < min || whole > max) expect(false, fmt::format("a number from {} to {}", min, max));
  return whole;
}

bool JsonView::boolean() const {
  expect(is_boolean(), "true or false");
  return value_->get<bool>();
}

std::string JsonView::text() const {
  expect(is_text(), "text in quotes");
  return value_->get<std::string>();
}

std::vector<double> JsonView::numbers() const {
  expect(is_array(), "a list of numbers");
  std::vector<double> all;
  all.reserve(value_->size());
  for (const Json& item : *value_) {
    all.push_back(item.is_number() ? item.get<double>() : JsonView(file_, item).number());
  }
  return all;
}

size_t JsonView::one_of(const std::vector<std::string_view>& names) const {
  const auto found = std::ranges::find(names, text());
  if (found == names.end()) expect(false, fmt::format("one of {}", fmt::join(names, ", ")));
  return found - names.begin();
}

double JsonView::number_or(std::string_view key, double otherwise) const {
  const auto found = find(key);
  return found ? found->number() : otherwise;
}

int64_t JsonView::integer_or(std::string_view key, int64_t otherwise) const {
  const auto found = find(key);
  return found ? found->integer() : otherwise;
}

bool JsonView::boolean_or(std::string_view key, bool otherwise) const {
  const auto found = find(key);
  return found ? found->boolean() : otherwise;
}

std::string JsonView::text_or(std::string_view key, std::string_view otherwise) const {
  const auto found = find(key);
  return found ? found->text() : std::string(otherwise);
}

void JsonView::allow_only(const std::vector<std::string_view>& keys) const {
  for (const auto& [key, member] : members()) {
    if (std::ranges::find(keys, key) == keys.end()) {
      member.fail("this key is unknown", fmt::format("Use one of {}", fmt::join(keys, ", ")));
    }
  }
}

void JsonView::require_format(std::string_view format) const {
  const auto found = is_object() ? find("format") : std::nullopt;
  if (!found || !found->is_text() || found->text() != format) {
    fail(fmt::format("expected an {} file, but {}", format,
                     found ? "its format is " + shown(found->json()) : "it has no \"format\""),
         "Check that it is the right file");
  }
  const int64_t version = (*this)["version"].integer(1);
  if (version > kFormatVersion) {
    fail(fmt::format("it has version {}, and this archtune reads up to version {}", version, kFormatVersion),
         "Update archtune");
  }
}

Json new_document(std::string_view format) { return {{"format", format}, {"version", kFormatVersion}}; }

std::string json_quoted(std::string_view text) { return scalar_text(text); }

std::string json_text(const Json& document) {
  std::string text;
  append_json(text, document, 0);
  return text += '\n';
}

}  // namespace archtune
