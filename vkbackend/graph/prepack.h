#pragma once

#include "vkbackend/device/staging.h"

namespace archtune {

/// Brings one constant to the device, in the layout that its kernels want.
struct PrepackNode {
  /// One for each rotated copy, all of a size.
  std::vector<Resource> targets;
  /// Fills zeroed memory.
  ByteWriter pack;
};

/// Packs across the CPU's cores, straight into staging memory, in few submissions.
void run_prepack(const Device& device, std::span<const PrepackNode> nodes);

}  // namespace archtune
