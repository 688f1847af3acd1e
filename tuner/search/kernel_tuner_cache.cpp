#include "tuner/search/kernel_tuner_cache.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <istream>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>

#include "formats/json_file.h"
#include "support/error.h"

namespace archtune {
namespace {

constexpr int64_t kMaxCacheBytes = 8 * kGiB;
/// Of one key or value, which the parser holds whole.
constexpr int64_t kMaxTokenBytes = kMiB;
/// Older versions of Kernel Tuner give a failed setting this time.
constexpr double kFailureMilliseconds = 1e20;

/// Collects the keys of `cache`, which list a setting's values, and each one's `time`.
class CacheReader : public nlohmann::json_sax<Json>, std::streambuf {
 public:
  explicit CacheReader(const std::filesystem::path& path)
      : name_(path.string()), file_(gzopen(name_.c_str(), "rb"), gzclose) {
    if (!file_) throw InputError("{}: cannot read it: {}. Check the path.", name_, std::strerror(errno));
  }

  MeasuredSpace read() {
    std::istream stream(this);
    Json::sax_parse(stream, this);
    if (names_.empty()) fail("it has no tune_params_keys");
    if (names_.size() != values_.size()) fail("its cache has no entries that match tune_params_keys");
    if (std::ranges::none_of(result_.seconds, &std::optional<double>::has_value)) fail("no entry has a time");
    std::vector<Axis> axes;
    axes.reserve(names_.size());
    for (size_t axis = 0; axis < names_.size(); ++axis) axes.push_back(sorted_axis(axis));
    result_.space = SearchSpace(std::move(axes), std::move(levels_));
    return std::move(result_);
  }

  bool null() override { return token(); }
  bool boolean(bool) override { return token(); }
  bool binary(binary_t&) override { return token(); }
  bool number_integer(number_integer_t value) override { return number(static_cast<double>(value)); }
  bool number_unsigned(number_unsigned_t value) override { return number(static_cast<double>(value)); }
  bool number_float(number_float_t value, const string_t&) override { return number(value); }
  bool start_object(size_t) override { return enter(); }
  bool start_array(size_t) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool string(string_t& text) override {
    if (depth_ == 1 && section_ == "device_name") result_.device = text;
    if (depth_ == 1 && section_ == "kernel_name") result_.kernel = text;
    if (depth_ == 2 && section_ == "tune_params_keys") names_.push_back(text);
    return token();
  }

  bool key(string_t& text) override {
    if (depth_ == 1) section_ = text;
    if (depth_ == 2 && section_ == "cache") add_setting(text);
    at_time_ = depth_ == 3 && section_ == "cache" && text == "time" && !result_.seconds.empty();
    return token();
  }

  bool parse_error(size_t, const std::string&, const nlohmann::detail::exception& error) override {
    // Kernel Tuner closes the braces only when it finishes, and reads the file without them.
    if (depth_ == 2 && section_ == "cache" && ended_) return false;
    const std::string_view what = error.what();
    fail(fmt::format("it is not JSON, or is cut short ({:.200})", what.substr(what.find(']') + 2)));
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw InputError("{}: {}. Give a cache file that Kernel Tuner or --export-cache wrote.", name_, cause);
  }

  int underflow() override {
    const int count = gzread(file_.get(), buffer_.data(), buffer_.size());
    int status = Z_OK;
    gzerror(file_.get(), &status);
    if (status != Z_OK)
      fail(status == Z_ERRNO ? std::strerror(errno) : "its compression is damaged or cut short");
    bytes_ += count;
    if (bytes_ > kMaxCacheBytes) fail("it unpacks to more than the limit of 8 GiB");
    if (bytes_ - bytes_at_token_ > kMaxTokenBytes) fail("one value is longer than the limit of 1 MiB");
    setg(buffer_.data(), buffer_.data(), buffer_.data() + count);
    ended_ = count == 0;
    return ended_ ? traits_type::eof() : traits_type::to_int_type(buffer_[0]);
  }

  bool token() {
    bytes_at_token_ = bytes_;
    return true;
  }
  bool enter() {
    if (++depth_ > kMaxJsonDepth) fail(fmt::format("it nests deeper than the limit of {}", kMaxJsonDepth));
    at_time_ = false;
    return token();
  }
  bool leave() {
    --depth_;
    at_time_ = false;
    return token();
  }
  bool number(double milliseconds) {
    if (at_time_ && milliseconds > 0 && milliseconds < kFailureMilliseconds) {
      result_.seconds.back() = milliseconds / 1e3;
    }
    return token();
  }

  void add_setting(std::string_view key) {
    const size_t count = std::ranges::count(key, ',') + 1;
    if (values_.empty()) values_.resize(count);
    if (count != values_.size())
      fail(fmt::format("the entry '{:.80}' does not have {} values", key, values_.size()));
    if (std::ssize(result_.seconds) == kMaxSpaceSize) {
      fail(fmt::format("it has more than the limit of {} entries", kMaxSpaceSize));
    }
    for (auto& values : values_) {
      const std::string_view value = key.substr(0, key.find(','));
      key.remove_prefix(std::min(value.size() + 1, key.size()));
      levels_.push_back(values.try_emplace(std::string(value), values.size()).first->second);
      if (values.size() > kMaxAxisValues)
        fail(fmt::format("a parameter has more than {} values", kMaxAxisValues));
    }
    result_.seconds.emplace_back();
  }

  /// Renumbers an axis's levels from the order of first sight to ascending.
  Axis sorted_axis(size_t index) {
    Axis axis{.name = names_[index]};
    std::vector<std::pair<double, std::string>> sorted;
    for (const auto& [text, level] : values_[index]) {
      const Json value = Json::parse(text, nullptr, false);
      if (!value.is_number()) axis.kind = AxisKind::name;
      sorted.emplace_back(value.is_number() ? value.get<double>() : 0, text);
    }
    std::sort(sorted.begin(), sorted.end());
    std::vector<SearchSpace::Level> renumbered(sorted.size());
    std::vector<std::string>& spellings = result_.spellings.emplace_back();
    for (const auto& [value, text] : sorted) {
      renumbered[values_[index][text]] = axis.values.size();
      axis.values.push_back(value);
      spellings.push_back(text);
    }
    for (size_t at = index; at < levels_.size(); at += names_.size()) levels_[at] = renumbered[levels_[at]];
    return axis;
  }

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::array<char, 1 << 16> buffer_{};
  int64_t bytes_ = 0, bytes_at_token_ = 0;
  bool ended_ = false;

  int depth_ = 0;
  std::string section_;
  bool at_time_ = false;
  std::vector<std::string> names_;
  std::vector<std::map<std::string, SearchSpace::Level>> values_;
  std::vector<SearchSpace::Level> levels_;
  MeasuredSpace result_;
};

}  // namespace

MeasuredSpace load_kernel_tuner_cache(const std::filesystem::path& path) { return CacheReader(path).read(); }

}  // namespace archtune
