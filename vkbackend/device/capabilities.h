#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace archtune {

enum class MatrixType { f16, f32, s8, s32 };

/// A subgroup-wide product that the matrix units do: (m x k) times (k x n).
struct MatrixShape {
  int m = 0, n = 0, k = 0;
  MatrixType operand = MatrixType::f16;
  MatrixType accumulator = MatrixType::f32;
  bool operator==(const MatrixShape&) const = default;
};

/// The one description of what a device can do; everything obeys it.
/// The defaults are what Vulkan 1.1 guarantees.
struct Capabilities {
  int64_t max_group_threads = 128;
  std::array<int64_t, 3> max_group_size{128, 128, 64};
  std::array<int64_t, 3> max_group_count{65535, 65535, 65535};
  int64_t max_shared_bytes = 16384;
  int64_t max_push_constant_bytes = 128;
  int64_t max_storage_buffer_bytes = 1 << 27;
  int64_t max_uniform_buffer_bytes = 16384;
  int64_t max_allocation_bytes = 1 << 30;
  int64_t max_storage_buffers = 4;
  int64_t max_storage_images = 4;
  int64_t max_sampled_images = 16;
  int64_t max_image_2d = 4096;
  int64_t max_image_3d = 256;
  /// For the offset of a storage or uniform buffer binding.
  int64_t buffer_alignment = 256;
  /// The largest device-local heap.
  int64_t memory_bytes = 1 << 30;

  /// As the driver states it. Some state 0; the subgroup features are then off.
  int64_t subgroup_size = 1;
  bool subgroup_arithmetic = false;
  bool subgroup_shuffle = false;
  bool subgroup_ballot = false;
  /// ShaderSpec::full_subgroups can be honoured.
  bool full_subgroups = false;

  bool fp16 = false;
  bool storage16 = false;
  bool fp64 = false;
  bool int8_dot = false;
  bool pipeline_statistics = false;
  std::vector<MatrixShape> matrix_shapes;
  /// The GPU has matrix units, but this build's glslang or Vulkan headers are too old for them.
  bool matrix_needs_newer_build = false;

  /// Zero where the queue has no usable timestamps.
  int64_t timestamp_bits = 0;
  double timestamp_seconds = 0;

  /// Hides a feature, and those that rest on it. Throws InputError, listing the names.
  void disable(std::string_view feature);
  /// Keeps within `other` too. The subgroup size and the clock stay this device's.
  void restrict_to(const Capabilities& other);
  bool fits_group(const std::array<int64_t, 3>& size) const;
  /// As files record it.
  std::map<std::string, int64_t> as_map() const;
};

}  // namespace archtune
