#pragma once

#include <filesystem>
#include <string>

#include "vkbackend/device/capabilities.h"

namespace archtune {

/// For DeviceOptions::limits and DeviceOptions::limits_name.
struct LimitsReport {
  std::string device_name;
  Capabilities capabilities;
};

/// Reads a device report of vulkan.gpuinfo.org. A feature that it does not list counts as absent.
/// Throws InputError.
LimitsReport load_limits_report(const std::filesystem::path& path);

}  // namespace archtune
