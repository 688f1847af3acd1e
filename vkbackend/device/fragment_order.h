#pragma once

#include <optional>
#include <vector>

#include "vkbackend/device/device.h"

namespace archtune {

/// Which elements of an fp16 A operand each lane of a subgroup holds. Vulkan leaves that to the driver.
struct FragmentOrder {
  int rows = 0, columns = 0;
  int lanes = 0, elements_per_lane = 0;
  /// Row-major indices into the matrix, lane by lane.
  std::vector<int> indices;

  int row(int lane, int element) const { return indices[lane * elements_per_lane + element] / columns; }
  int column(int lane, int element) const { return indices[lane * elements_per_lane + element] % columns; }
};

/// Found and verified on the live device, once. Nothing without matrix units that sum fp16 in fp32, or if
/// the check fails.
const std::optional<FragmentOrder>& fragment_order(const Device& device);

}  // namespace archtune
