#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

namespace archtune {

/// What a user may change about one probe.
struct ProbeSettings {
  bool enabled = true;
  /// The ends of the probe's main sweep, in the unit that `Probe::range` names.
  std::optional<int64_t> min, max;
  /// Timing samples for each point, at least.
  std::optional<int> repeats;
};

/// By probe name, or by one part of a dotted name, such as `cache` or `texture3d`.
using ProbeConfig = std::map<std::string, ProbeSettings>;

/// Reads JSON with comments. Throws InputError, naming the file, the key and what is allowed.
ProbeConfig load_probe_config(const std::filesystem::path& path);

}  // namespace archtune
