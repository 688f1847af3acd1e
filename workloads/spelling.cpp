// The text of workloads: lists, keys and sizes.
#include "workloads/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <ranges>

#include "support/error.h"
#include "support/files.h"
#include "support/numbers.h"

namespace archtune {
namespace {

std::string_view without_blanks(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r";
  text.remove_prefix(std::min(text.find_first_not_of(kBlanks), text.size()));
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::vector<std::string> fields_of(std::string_view text, char separator) {
  std::vector<std::string> fields;
  for (const auto field : std::views::split(text, separator))
    fields.emplace_back(without_blanks({field.begin(), field.end()}));
  return fields;
}

std::optional<int64_t> whole_number(std::string_view text, int64_t least) {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  const bool valid =
      error == std::errc() && end == text.data() + text.size() && value >= least && value <= kMaxElements;
  return valid ? std::optional(value) : std::nullopt;
}

std::optional<SizeRange> size_range(std::string_view text) {
  const auto ends = fields_of(text, ':');
  if (ends.empty() || ends.size() > 2) return std::nullopt;
  const auto min = whole_number(ends.front(), 1);
  const auto max = whole_number(ends.back(), min.value_or(1));
  return min && max ? std::optional(SizeRange{*min, *max}) : std::nullopt;
}

std::string range_text(SizeRange range) {
  return range.min == range.max ? std::to_string(range.min) : fmt::format("{}:{}", range.min, range.max);
}

void append_list(const std::filesystem::path& path, std::vector<std::string>& workloads) {
  std::string text = read_file(path, kMiB);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.find('\0') != std::string::npos)
    throw InputError("{}: it is not UTF-8 text. Save it as UTF-8.", path.string());
  std::ranges::replace(text, '\r', '\n');
  const size_t before = workloads.size();
  for (const std::string& line : fields_of(text, '\n')) {
    const std::string workload(without_blanks(std::string_view(line).substr(0, line.find('#'))));
    if (workload.starts_with('@'))
      throw InputError("{}: a list cannot name another, '{}'. Pass both lists.", path.string(), workload);
    const bool is_file = kind_of_workload(workload) != WorkloadKind::op;
    if (!workload.empty()) workloads.push_back(is_file ? (path.parent_path() / workload).string() : workload);
  }
  if (workloads.size() == before)
    throw InputError("{}: it lists no workloads. Put one on each line.", path.string());
}

}  // namespace

WorkloadKind kind_of_workload(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text.ends_with(".onnx")   ? WorkloadKind::model
         : text.ends_with(".json") ? WorkloadKind::kernel
                                   : WorkloadKind::op;
}

std::vector<std::string> expand_workload_lists(const std::vector<std::string>& arguments) {
  std::vector<std::string> workloads;
  for (const std::string& argument : arguments) {
    if (argument.starts_with('@')) {
      append_list(argument.substr(1), workloads);
    } else {
      workloads.push_back(argument);
    }
  }
  return workloads;
}

std::map<std::string, SizeRange> parse_dims(const std::vector<std::string>& arguments) {
  std::map<std::string, SizeRange> dims;
  for (const std::string& argument : arguments) {
    const size_t equals = argument.rfind('=');
    const auto range = equals == std::string::npos ? std::nullopt : size_range(argument.substr(equals + 1));
    if (!range)
      throw InputError("--dim {}: that is not a size. Write NAME=N or NAME=MIN:MAX, from 1 to {}.", argument,
                       kMaxElements);
    dims[argument.substr(0, equals)] = *range;
  }
  return dims;
}

ops::Math math_named(std::string_view name) {
  if (name != "f16" && name != "f32") throw InputError("'{}' is not a kind of math. Use f32 or f16.", name);
  return name == "f16" ? ops::Math::f16 : ops::Math::exact;
}

Spelling::Spelling(std::string text, const WorkloadOptions& options)
    : text_(std::move(text)), options_(options) {
  const size_t colon = text_.find(':');
  op_ = without_blanks(std::string_view(text_).substr(0, colon));
  if (colon == std::string::npos) return;
  for (const std::string& pair : fields_of(std::string_view(text_).substr(colon + 1), ',')) {
    if (pair.empty()) continue;
    const auto halves = fields_of(pair, '=');
    if (halves.size() != 2)
      fail(fmt::format("'{}' is not KEY=VALUE. Separate such pairs with commas, and a shape's sizes with x.",
                       pair));
    if (!given_.emplace(halves[0], halves[1]).second)
      fail(fmt::format("'{}' is given twice. Keep one.", halves[0]));
  }
}

void Spelling::fail(std::string_view cause) const { throw InputError("{}: {}", text_, cause); }

std::string Spelling::take(const std::string& key, const std::optional<std::string>& fallback) {
  keys_.push_back(key);
  const auto found = given_.find(key);
  if (found == given_.end() && !fallback)
    fail(fmt::format("'{0}' is missing. Add {0}=...; `archtune run --help` lists the keys.", key));
  return found != given_.end() ? found->second : *fallback;
}

int64_t Spelling::number(const std::string& key, std::optional<int64_t> fallback, int64_t least) {
  const std::string text = take(key, fallback ? std::optional(std::to_string(*fallback)) : std::nullopt);
  const auto value = whole_number(text, least);
  if (!value)
    fail(fmt::format("{} cannot be '{}'. Use a whole number from {} to {}.", key, text, least, kMaxElements));
  canonical_.push_back(fmt::format("{}={}", key, *value));
  return *value;
}

SizeRange Spelling::range(const std::string& key, std::optional<int64_t> fallback) {
  const auto dim = options_.dims.find(key);
  const bool has_dim = dim != options_.dims.end();
  if (has_dim) fallback = dim->second.max;
  const std::string text = take(key, fallback ? std::optional(std::to_string(*fallback)) : std::nullopt);
  auto range = size_range(text);
  if (!range)
    fail(fmt::format("{} cannot be '{}'. Use a whole number from 1 to {}, or MIN:MAX.", key, text,
                     kMaxElements));
  // One size picks a point in a spelled range, so that the plan for that range still applies.
  if (has_dim && (range->min == range->max || dim->second.min != dim->second.max)) range = dim->second;
  canonical_.push_back(fmt::format("{}={}", key, range_text(*range)));
  return *range;
}

Extents Spelling::extents(const std::string& key, const std::optional<Extents>& fallback, int64_t least) {
  const std::string text = take(key, fallback ? std::optional(shape_text(*fallback)) : std::nullopt);
  Extents sizes;
  for (const std::string& field : fields_of(text, 'x'))
    sizes.push_back(whole_number(field, least).value_or(-1));
  if (sizes.empty() || sizes.size() > kMaxRank || std::ranges::min(sizes) < 0) {
    fail(fmt::format("{} cannot be '{}'. Write up to {} sizes from {} to {}, as in 8x4096.", key, text,
                     kMaxRank, least, kMaxElements));
  }
  canonical_.push_back(fmt::format("{}={}", key, shape_text(sizes)));
  return sizes;
}

DType Spelling::dtype() {
  const std::string text = take("dtype", std::string(name_of(options_.dtype.value_or(DType::f32))));
  if (text != "f32" && text != "f16") fail(fmt::format("dtype cannot be '{}'. Use f32 or f16.", text));
  canonical_.push_back("dtype=" + text);
  return dtype_named(text);
}

ops::Math Spelling::math() {
  std::string text = take("math", options_.math == ops::Math::f16 ? "f16" : "f32");
  if (text != "f32" && text != "f16") fail(fmt::format("math cannot be '{}'. Use f32 or f16.", text));
  if (std::ranges::count(canonical_, "dtype=f16") > 0) text = "f16";
  canonical_.push_back("math=" + text);
  return math_named(text);
}

std::optional<int64_t> Spelling::given_size(const std::string& input, size_t axis) const {
  const auto found = options_.inputs.find(input);
  if (found == options_.inputs.end() || axis >= found->second.shape.size()) return std::nullopt;
  return found->second.shape[axis];
}

void Spelling::check_elements(std::string_view what, const Extents& shape, int64_t limit) const {
  double count = 1;
  for (const int64_t size : shape) count *= static_cast<double>(size);
  if (count > static_cast<double>(limit)) {
    fail(fmt::format("{} would have {:.0f} elements, and the limit is {}. Use smaller sizes.", what, count,
                     limit));
  }
}

std::string Spelling::finish() const {
  for (const auto& [key, value] : given_) {
    if (std::ranges::count(keys_, key) == 0)
      fail(fmt::format("{} has no key '{}'. Use {}.", op_, key, fmt::join(keys_, ", ")));
  }
  return fmt::format("{}:{}", op_, fmt::join(canonical_, ","));
}

}  // namespace archtune
