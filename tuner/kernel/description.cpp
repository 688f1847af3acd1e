#include "tuner/kernel/description.h"

#include <algorithm>
#include <sstream>

#include "formats/json_file.h"
#include "formats/npy.h"
#include "support/error.h"
#include "support/files.h"

namespace archtune {
namespace {
namespace fs = std::filesystem;

constexpr int64_t kMaxSourceBytes = 4 * kMiB;
constexpr size_t kMaxIncludes = 256;

std::string read_shader_text(const fs::path& path) {
  std::string text = read_file(path, kMaxSourceBytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  if (text.empty()) throw InputError("{}: it is empty. Put the shader's GLSL in it.", path.string());
  return text;
}

/// Adds the files that `text` includes. One that is absent may be built in, or in a branch not taken.
void gather_includes(const std::string& text, const fs::path& folder,
                     std::map<std::string, std::string>& includes) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    char hash = 0;
    std::string directive, name;
    words >> hash >> std::ws;
    if (hash != '#' || !std::getline(words, directive, '"') || !directive.starts_with("include")) continue;
    std::getline(words, name, '"');
    std::error_code ignored;
    if (!fs::is_regular_file(folder / name, ignored)) continue;
    if (includes.contains(name)) {
      if (includes[name] == read_shader_text(folder / name)) continue;
      throw InputError("{}: another file is included under the same name. Rename one.",
                       (folder / name).string());
    }
    if (includes.size() == kMaxIncludes) {
      throw InputError("{}: a kernel includes at most {} files. Merge some.", (folder / name).string(),
                       kMaxIncludes);
    }
    gather_includes(includes[name] = read_shader_text(folder / name), (folder / name).parent_path(),
                    includes);
  }
}

Expression read_expression(const JsonView& json) {
  return json.is_number() ? fmt::format("{}", json.number()) : json.text();
}

std::vector<Expression> read_expressions(const JsonView& json) {
  if (!json.is_array()) return {read_expression(json)};
  std::vector<Expression> expressions;
  for (const JsonView& item : json.items()) expressions.push_back(read_expression(item));
  return expressions;
}

int64_t read_parameter_value(const JsonView& json) {
  if (json.is_text() && json.text().find_first_of("0123456789") == 0)
    json.fail("it is a number in quotes", "Remove the quotes");
  if (json.is_text()) return static_cast<int64_t>(json.one_of({"buffer", "texture2d", "texture3d"}));
  return json.is_boolean() ? static_cast<int64_t>(json.boolean()) : json.integer(INT32_MIN, UINT32_MAX);
}

Setting read_parameter_values(const JsonView& json, std::string_view key) {
  Setting setting;
  for (const auto& [name, value] : json.members(key)) setting[name] = read_parameter_value(value);
  return setting;
}

KernelParameter read_parameter(const std::string& name, const JsonView& json) {
  KernelParameter parameter{.name = name};
  if (json.is_object()) {
    json.allow_only({"values", "constant_id"});
    if (const auto id = json.find("constant_id")) parameter.constant_id = id->integer(0, INT32_MAX);
  }
  const std::vector<JsonView> values = (json.is_object() ? json["values"] : json).items();
  if (values.empty()) json.fail("it has no values", "List at least one");
  parameter.is_storage = values[0].is_text();
  for (const JsonView& value : values) {
    if (value.is_text() != parameter.is_storage)
      value.fail("storages and numbers are mixed", "List one kind");
    parameter.values.push_back(read_parameter_value(value));
  }
  return parameter;
}

KernelBinding read_binding(const JsonView& json, const fs::path& folder) {
  json.allow_only({"name", "storage", "access", "type", "shape", "channels", "contents", "expected"});
  KernelBinding binding{
      .name = json["name"].text(),
      .storage = json.text_or("storage", "buffer"),
      .access = static_cast<KernelAccess>(json["access"].one_of({"read", "write", "update"})),
      .shape = read_expressions(json["shape"]),
      .channels = json.integer_or("channels", 1)};
  if (const auto type = json.find("type")) {
    binding.element = static_cast<Element>(type->one_of({"f32", "f16", "i32", "u8"}));
  }
  const std::string contents = json.text_or("contents", "random");
  binding.zeros = contents == "zeros";
  if (contents != "random" && !binding.zeros) binding.contents = load_npy(folder / contents);
  if (const auto expected = json.find("expected")) binding.expected = load_npy(folder / expected->text());
  if (json.find("contents") && binding.access == KernelAccess::write) {
    json.fail("an output that is only written has no contents",
              "Make its access \"update\", or leave them out");
  }
  return binding;
}

PushConstant read_push_constant(const JsonView& json) {
  json.allow_only({"int", "uint", "float"});
  const auto members = json.members();
  if (members.size() != 1) json.fail("it needs one type and its value", R"(Write it as {"int": "WIDTH"})");
  return {read_expression(members[0].second), members[0].first == "float"};
}

}  // namespace

KernelDescription load_kernel(const fs::path& path) {
  const JsonView json = JsonView::load(path, {.comments = true, .max_bytes = kMiB});
  json.require_format("archtune-kernel");
  json.allow_only({"$schema", "format", "version", "name", "source", "sizes", "parameters", "constraints",
                   "group", "grid", "bindings", "push_constants", "default", "reference", "tolerance"});
  const fs::path source = path.parent_path() / json["source"].text();
  KernelDescription kernel{.name = json.text_or("name", source.filename().string()),
                           .source = read_shader_text(source),
                           .group = read_expressions(json["group"]),
                           .grid = read_expressions(json["grid"]),
                           .default_setting = read_parameter_values(json, "default"),
                           .reference_setting = read_parameter_values(json, "reference"),
                           .file = path};
  gather_includes(kernel.source, source.parent_path(), kernel.includes);
  for (const auto& [name, size] : json.members("sizes"))
    kernel.sizes[name] = size.integer(INT32_MIN, UINT32_MAX);
  for (const auto& [name, values] : json["parameters"].members())
    kernel.parameters.push_back(read_parameter(name, values));
  for (const JsonView& constraint : json.items("constraints"))
    kernel.constraints.push_back(constraint.text());
  for (const JsonView& binding : json["bindings"].items())
    kernel.bindings.push_back(read_binding(binding, path.parent_path()));
  for (const JsonView& constant : json.items("push_constants"))
    kernel.push_constants.push_back(read_push_constant(constant));
  const bool rounds = std::ranges::any_of(kernel.bindings, [](const KernelBinding& binding) {
    return binding.element == Element::f16 && binding.access != KernelAccess::read;
  });
  kernel.tolerance = json.number_or("tolerance", rounds ? 2e-3 : kernel.tolerance);
  if (kernel.tolerance < 0)
    json["tolerance"].fail("it is negative", "Give a share of the largest output, such as 1e-5");
  return kernel;
}

}  // namespace archtune
