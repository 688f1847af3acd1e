// The one way in and out for JSON. Readers need only this header; writers add <nlohmann/json.hpp>.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/results.h"
#include "support/numbers.h"

namespace archtune {

using Json = nlohmann::json;

constexpr int kMaxJsonDepth = 64;
/// Of every file that archtune writes.
constexpr int64_t kFormatVersion = 1;

struct JsonOptions {
  /// Allows `//` and `/* */`, for files that people write.
  bool comments = false;
  uint64_t max_bytes = 64 * kMiB;
};

/// A value in a parsed file, which it keeps alive. Whatever is not as the caller asks throws an InputError
/// that names the file, the key, the cause and the next step.
class JsonView {
 public:
  /// `name` is for messages. A byte-order mark is skipped.
  static JsonView parse(std::string_view text, std::string name, const JsonOptions& options = {});
  static JsonView load(const std::filesystem::path& path, const JsonOptions& options = {});

  /// A member that must be there.
  JsonView operator[](std::string_view key) const;
  /// A member that may be absent or null.
  std::optional<JsonView> find(std::string_view key) const;
  /// Sorted by key.
  std::vector<std::pair<std::string, JsonView>> members() const;
  std::vector<JsonView> items() const;
  /// The same of an optional member; empty if it is absent.
  std::vector<std::pair<std::string, JsonView>> members(std::string_view key) const;
  std::vector<JsonView> items(std::string_view key) const;

  bool is_object() const;
  bool is_array() const;
  bool is_number() const;
  bool is_text() const;
  bool is_boolean() const;

  double number() const;
  /// Also takes a whole number that is written as 4.0 or 1e6.
  int64_t integer(int64_t min = std::numeric_limits<int64_t>::min(),
                  int64_t max = std::numeric_limits<int64_t>::max()) const;
  bool boolean() const;
  std::string text() const;
  std::vector<double> numbers() const;
  /// The index of this text in `names`.
  size_t one_of(const std::vector<std::string_view>& names) const;

  double number_or(std::string_view key, double otherwise) const;
  int64_t integer_or(std::string_view key, int64_t otherwise) const;
  bool boolean_or(std::string_view key, bool otherwise) const;
  std::string text_or(std::string_view key, std::string_view otherwise) const;

  /// For files that people write, where an unknown key is most likely a typing mistake.
  void allow_only(const std::vector<std::string_view>& keys) const;
  /// Checks `format`, and that `version` is one that this build reads.
  void require_format(std::string_view format) const;
  /// Throws "FILE: KEY: cause. Next step." Give both without a full stop.
  [[noreturn]] void fail(std::string_view cause,
                         std::string_view next_step = "Correct it, or make the file again") const;

  const std::string& file_name() const;
  const Json& json() const { return *value_; }

 private:
  struct File;
  JsonView(std::shared_ptr<const File> file, const Json& value) : file_(std::move(file)), value_(&value) {}
  void expect(bool holds, std::string_view wanted) const;

  std::shared_ptr<const File> file_;
  const Json* value_;
};

/// An object with `format` and `version`, to be filled in.
Json new_document(std::string_view format);
/// Strict JSON, one record a line, so that stored files diff well. `format` and `version` come first, whole
/// numbers are written as integers, and a NaN or an infinity becomes null.
std::string json_text(const Json& document);
/// One JSON string, for files too large to build in memory first. Bytes that are not UTF-8 are replaced.
std::string json_quoted(std::string_view text);

// The records of our own files. nlohmann finds each to_json: `Json json = choice;`.
void to_json(Json& json, const DeviceInfo& device);
void to_json(Json& json, const Metric& metric);
void to_json(Json& json, const KernelChoice& kernel);
void to_json(Json& json, const GraphChoice& choice);

DeviceInfo read_device(const JsonView& json);
Metric read_metric(const JsonView& json);
Setting read_setting(const JsonView& json);
KernelChoice read_kernel_choice(const JsonView& json);
GraphChoice read_graph_choice(const JsonView& json);

Profile read_profile(const JsonView& document);
Plan read_plan(const JsonView& document);
Results read_results(const JsonView& document);

}  // namespace archtune
