// The `query.*` metrics: what the drivers and the user state, as against what is measured.
#pragma once

#include <span>

#include "gpuinfo/opencl.h"

namespace archtune {

struct OpenClMatch {
  const OpenClDevice* device = nullptr;
  /// No identifier joins the two; it is only that each API lists one such device.
  bool guessed = false;
};

/// The OpenCL device that is the same hardware as `vulkan`, or none if there is any doubt between two.
/// `all_vulkan` is every Vulkan device, `vulkan` included.
OpenClMatch match_device(const DeviceDescription& vulkan, std::span<const DeviceDescription> all_vulkan,
                         std::span<const OpenClDevice> candidates);

/// `sm_count` stands over OpenCL's figure, and that over Vulkan's.
std::map<std::string, Metric> stated_metrics(const DeviceDescription& vulkan, const OpenClMatch& match,
                                             std::optional<int64_t> sm_count);

}  // namespace archtune
