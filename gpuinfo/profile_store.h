#pragma once

#include <optional>

#include "formats/profile.h"
#include "probe/probes.h"
#include "vkbackend/device/device.h"

namespace archtune {

/// Empty if the device keeps nothing on disk.
std::filesystem::path stored_profile_path(const Device& device);
/// Nothing if the file is missing or damaged.
std::optional<Profile> load_stored_profile(const Device& device);
std::optional<Profile> load_stored_profile(const std::filesystem::path& cache_dir, const DeviceInfo& device);

/// Puts what a run found over what was known. A skipped metric replaces nothing, and the cache levels that
/// `finished` probes no longer find are dropped.
void merge_findings(Profile& known, const Profile& findings, const std::vector<const Probe*>& finished);

}  // namespace archtune
