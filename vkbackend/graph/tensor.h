// A tensor is a strided view of a block: a run of elements that any storage can hold. Blocks are read
// and written in quads of four elements, one texel each in a texture.
#pragma once

#include "vkbackend/graph/size.h"

namespace archtune {

constexpr int kMaxRank = 6;
/// Of one block, padding included, so that a shader's 32-bit addresses cannot overflow.
constexpr int64_t kMaxElements = int64_t{1} << 30;

/// A boolean is a 32-bit 0 or 1 on the device.
constexpr int64_t device_size_of(DType dtype) { return dtype == DType::f16 ? 2 : 4; }

/// A value of the graph that made it. A copy is another view of the same elements.
struct Tensor {
  DType dtype = DType::f32;
  Shape shape;
  /// An element's address in the block is `offset` plus each coordinate times its stride.
  Shape strides;
  Size offset;
  int block = -1;

  /// The layout of a new block. `packed_axis` runs fastest, and is padded to whole quads with lanes
  /// that may hold anything, NaN too; the other axes keep their order.
  static Tensor dense(DType dtype, Shape shape, int packed_axis);

  int rank() const { return static_cast<int>(shape.size()); }
  Size count() const { return product_of(shape); }
  /// Counts a negative axis from the end. Throws InputError if there is no such axis.
  int axis(int64_t index) const;
  /// Whether every run along `axis` is contiguous and starts on a quad.
  bool packed_along(int axis) const;
  /// The axis that has a stride of 1 and is packed, if any.
  std::optional<int> packed_axis() const;
  bool operator==(const Tensor&) const = default;
};

/// The axes of a dense tensor from the slowest to the fastest.
std::vector<int> memory_order(int rank, int packed_axis);

/// The length and stride of each axis, fastest first, with axes that run on from each other merged.
std::vector<std::pair<Size, Size>> strided_runs(const Shape& sizes, const Shape& strides);

/// The shape that both broadcast to, as in NumPy. Throws InputError.
Shape broadcast_shapes(const Shape& a, const Shape& b);

}  // namespace archtune
