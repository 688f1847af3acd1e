#include "probe/settings.h"

#include <algorithm>

#include "formats/json_file.h"
#include "probe/probes.h"
#include "support/error.h"

namespace archtune {
namespace {

ProbeSettings read_probe_settings(const std::string& name, const JsonView& json) {
  std::vector<const Probe*> probes;
  try {
    probes = probes_named(name);
  } catch (const InputError& error) {
    throw InputError("{}: {}", json.file_name(), error.what());
  }
  json.allow_only({"enabled", "min", "max", "repeats"});
  ProbeSettings settings{.enabled = json.boolean_or("enabled", true)};
  if (const auto min = json.find("min")) settings.min = min->integer(1, kGiB);
  if (const auto max = json.find("max")) settings.max = max->integer(settings.min.value_or(1), kGiB);
  if (const auto repeats = json.find("repeats"))
    settings.repeats = static_cast<int>(repeats->integer(1, 1000));
  const auto other_range = [&](const Probe* probe) { return probe->range != probes[0]->range; };
  if ((settings.min || settings.max) &&
      (probes[0]->range.empty() || std::ranges::any_of(probes, other_range))) {
    json.fail("it has no one range to set", "Remove min and max, or see `archtune probe --list`");
  }
  return settings;
}

}  // namespace

ProbeConfig load_probe_config(const std::filesystem::path& path) {
  ProbeConfig config;
  for (const auto& [name, json] : JsonView::load(path, {.comments = true, .max_bytes = kMiB}).members()) {
    config[name] = read_probe_settings(name, json);
  }
  return config;
}

}  // namespace archtune
