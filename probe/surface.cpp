#include "probe/surface.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace archtune {

int64_t SurfaceKind::max_side(const Capabilities& can) const {
  return std::bit_floor<uint64_t>(
      std::min<int64_t>(dimensions == 2 ? can.max_image_2d : can.max_image_3d, 1 << 15));
}

int64_t SurfaceKind::max_bytes(const Experiment& experiment) const {
  const Capabilities& can = experiment.can();
  const int64_t addressable =
      dimensions == 1 ? INT64_MAX : element_bytes() * std::llround(std::pow(max_side(can), dimensions));
  // All storages get the same size, and an image takes more memory than its texels.
  return std::bit_floor<uint64_t>(std::min(
      {addressable, can.max_storage_buffer_bytes, experiment.memory_share(), can.max_allocation_bytes / 2}));
}

ShaderSpec SurfaceKind::shader(ShaderSpec spec, bool writes) const {
  spec.defines.merge(numbers_as_defines({{"DIMENSIONS", dimensions}, {"WORDS", words}}));
  if (writes) spec.defines["WRITES"] = "1";
  spec.bindings = {dimensions == 1 ? BindingKind::storage_buffer
                   : writes        ? BindingKind::storage_image
                                   : BindingKind::sampled_image};
  return spec;
}

Resource SurfaceKind::allocate(const Device& device, const Box& extent) const {
  if (dimensions == 1) return Buffer(device, volume_of(extent) * element_bytes());
  return Image(device, {dimensions, words == 4 ? TexelFormat::rgba32i : TexelFormat::r32i, extent});
}

uint32_t SurfaceKind::pattern_sum(const Box& place) const {
  constexpr std::array<uint32_t, 4> kWordFactors{0x2C1B3C6D, 0x297A2D39, 0x27D4EB2F, 0x165667B1};
  const auto mixed =
      static_cast<uint32_t>(place[0] * 0x9E3779B1 + place[1] * 0x85EBCA77 + place[2] * 0xC2B2AE3D);
  uint32_t sum = 0;
  for (int64_t word = 0; word < words; ++word) sum += (mixed ^ (mixed >> 15)) * kWordFactors.at(word);
  return sum;
}

Box compact_grid(int dimensions, int64_t count, const Box& block) {
  Box grid{1, 1, 1};
  while (volume_of(grid) < count) {
    const Box extent = scaled(grid, block);
    grid.at(std::min_element(extent.begin(), extent.begin() + dimensions) - extent.begin()) *= 2;
  }
  int64_t& outermost = grid.at(dimensions - 1);
  outermost = ceil_div(count, volume_of(grid) / outermost);
  return grid;
}

Box scaled(const Box& grid, const Box& block) {
  return {grid[0] * block[0], grid[1] * block[1], grid[2] * block[2]};
}

}  // namespace archtune
