// A buffer, a 2D texture or a 3D texture, handled alike. The other half is shaders/probes/surface.glsl.
#pragma once

#include "probe/experiment.h"

namespace archtune {

/// Elements, or the place of one, along x, y and z.
using Box = std::array<int64_t, 3>;
constexpr int64_t volume_of(const Box& box) { return box[0] * box[1] * box[2]; }

/// Of an element of four words, which all but the vector-width probe use.
constexpr int64_t kElementBytes = 16;
constexpr std::string_view kAxisNames = "xyz";

struct SurfaceKind {
  std::string_view storage;
  int dimensions = 1;
  int64_t words = 4;

  /// "buffer.latency" from "latency".
  std::string name(std::string_view part) const { return fmt::format("{}.{}", storage, part); }
  int64_t element_bytes() const { return 4 * words; }
  /// Of a texture: a power of two.
  int64_t max_side(const Capabilities& can) const;
  /// The largest power of two that the device's limits and the probe's share of memory allow.
  int64_t max_bytes(const Experiment& experiment) const;

  /// Adds the surface's defines and binding to `spec`.
  ShaderSpec shader(ShaderSpec spec, bool writes) const;
  Resource allocate(const Device& device, const Box& extent) const;
  /// The sum of the words that a filled surface has at this place.
  uint32_t pattern_sum(const Box& place) const;
};

constexpr std::array<SurfaceKind, 3> kSurfaceKinds{{{"buffer", 1}, {"texture2d", 2}, {"texture3d", 3}}};

/// A grid of at least `count` blocks that is near a square or a cube in elements, and hardly larger than
/// needed: every side but the outermost is a power of two.
Box compact_grid(int dimensions, int64_t count, const Box& block = {1, 1, 1});
Box scaled(const Box& grid, const Box& block);

}  // namespace archtune
