#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "vkbackend/device/device.h"

namespace archtune {

/// What OpenCL says of a device. A figure that it does not give is 0.
struct OpenClDevice {
  std::string name;
  bool is_gpu = false, is_cpu = false;
  uint32_t vendor_id = 0;
  std::optional<std::array<uint8_t, 16>> uuid;
  std::optional<std::array<uint8_t, 8>> luid;
  std::optional<PciAddress> pci;
  int64_t compute_units = 0, cache_bytes = 0, max_group_threads = 0;
};

/// Of every platform. Empty if there is no OpenCL library or driver.
std::vector<OpenClDevice> list_opencl_devices();

}  // namespace archtune
