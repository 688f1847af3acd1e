#include "vkbackend/graph/tensor.h"

#include "support/error.h"

namespace archtune {

std::vector<int> memory_order(int rank, int packed_axis) {
  std::vector<int> order;
  for (int axis = 0; axis < rank; ++axis) {
    if (axis != packed_axis) order.push_back(axis);
  }
  if (rank > 0) order.push_back(packed_axis);
  return order;
}

Tensor Tensor::dense(DType dtype, Shape shape, int packed_axis) {
  Tensor tensor{.dtype = dtype, .shape = std::move(shape)};
  tensor.strides.resize(tensor.shape.size());
  const std::vector<int> order = memory_order(tensor.rank(), packed_axis);
  Size stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
    tensor.strides[*axis] = stride;
    stride = stride * (*axis == packed_axis ? round_up(tensor.shape[*axis], 4) : tensor.shape[*axis]);
  }
  return tensor;
}

int Tensor::axis(int64_t index) const {
  if (index < -rank() || index >= rank()) {
    throw InputError("A tensor of shape {} has no axis {}. Use one from {} to {}.", describe(shape), index,
                     -rank(), rank() - 1);
  }
  return static_cast<int>(index < 0 ? index + rank() : index);
}

bool Tensor::packed_along(int axis) const {
  for (int other = 0; other < rank(); ++other) {
    if (shape[other] != 1 && !(other == axis ? strides[other] == 1 : strides[other].divisible_by(4)))
      return false;
  }
  return offset.divisible_by(4);
}

std::optional<int> Tensor::packed_axis() const {
  std::optional<int> found;
  for (int axis = 0; axis < rank(); ++axis) {
    if (strides[axis] == 1 && packed_along(axis) && (!found || shape[axis] != 1)) found = axis;
  }
  return found;
}

std::vector<std::pair<Size, Size>> strided_runs(const Shape& sizes, const Shape& strides) {
  std::vector<std::pair<Size, Size>> runs;
  for (size_t axis = sizes.size(); axis-- > 0;) {
    if (sizes[axis] == 1) continue;
    if (!runs.empty() && runs.back().first * runs.back().second == strides[axis]) {
      runs.back().first = runs.back().first * sizes[axis];
    } else {
      runs.emplace_back(sizes[axis], strides[axis]);
    }
  }
  return runs;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = a.size() >= b.size() ? a : b;
  const Shape& shorter = a.size() >= b.size() ? b : a;
  for (size_t i = 0; i < shorter.size(); ++i) {
    Size& size = result[result.size() - shorter.size() + i];
    if (size == 1) {
      size = shorter[i];
    } else if (shorter[i] != 1 && shorter[i] != size) {
      throw InputError("Shapes {} and {} do not broadcast. Make each pair of sizes equal, or one of them 1.",
                       describe(a), describe(b));
    }
  }
  return result;
}

}  // namespace archtune
