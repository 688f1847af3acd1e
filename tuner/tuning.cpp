#include "tuner/tuning.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

namespace archtune {
namespace {

/// Text that cannot end a `//` comment, or join it to the next line.
std::string comment_text(std::string text) {
  std::ranges::replace_if(
      text, [](char letter) { return letter < ' ' || letter > '~' || letter == '\\'; }, '_');
  return text;
}

/// Kernel Tuner's names for what went wrong.
const char* kernel_tuner_failure(TrialStatus status) {
  return status == TrialStatus::rejected ? "CompilationFailedConfig" : "RuntimeFailedConfig";
}

}  // namespace

std::string header_text(const KernelReport& kernel, const DeviceInfo& device) {
  const Verdict& verdict = kernel.verdict;
  std::string text = "// Chosen by archtune for " + comment_text(kernel.name) + ", kernel " +
                     comment_text(verdict.winner.variant) + ",\n// on " +
                     comment_text(device.name + " (" + device.driver + ")") + ".\n";
  std::map<std::string, std::string> defines = kernel.defines;
  for (const auto& [name, value] : verdict.winner.parameters) defines[name] = std::to_string(value);
  for (const auto& [name, value] : defines)
    text.append("#define ").append(name).append(" ").append(value).append("\n");
  return text;
}

std::string kernel_tuner_cache_text(const KernelReport& kernel, const DeviceInfo& device) {
  using Ordered = nlohmann::ordered_json;
  std::set<std::string> variants, names;
  for (const Trial& trial : kernel.trials) {
    variants.insert(trial.choice.variant);
    for (const auto& [name, value] : trial.choice.parameters) names.insert(name);
  }
  std::map<std::string, std::set<Ordered>> values;
  std::string entries;
  const auto dump = [](const Ordered& json) {
    return json.dump(-1, ' ', true, Ordered::error_handler_t::replace);
  };
  for (const Trial& trial : kernel.trials) {
    // Every entry has every parameter, so one that belongs to another variant is 0.
    std::map<std::string, Ordered> entry;
    for (const std::string& name : names) entry[name] = 0;
    for (const auto& [name, value] : trial.choice.parameters) entry[name] = value;
    if (variants.size() > 1 || names.empty()) entry["variant"] = trial.choice.variant;
    std::string key;
    for (const auto& [name, value] : entry) {
      key += (key.empty() ? "" : ",") + (value.is_string() ? value.get<std::string>() : value.dump());
      values[name].insert(value);
    }
    entry["time"] = trial.status == TrialStatus::timed ? Ordered(trial.seconds * 1e3)
                                                       : Ordered(kernel_tuner_failure(trial.status));
    entries += (entries.empty() ? "\n" : ",\n") + dump(key) + ": " + dump(entry);
  }
  Ordered keys = Ordered::array();
  for (const auto& [name, list] : values) keys.push_back(name);
  std::string text = dump({{"device_name", device.name},
                           {"kernel_name", kernel.name},
                           {"problem_size", {1}},
                           {"tune_params_keys", keys},
                           {"tune_params", values},
                           {"objective", "time"}});
  // Kernel Tuner appends to a cache by cutting off these very braces, so `cache` comes last.
  text.pop_back();
  return text + ",\n\"cache\": {" + entries + "}\n}";
}

}  // namespace archtune
