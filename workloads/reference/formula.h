// What the reference's families of ops have in common: each gives one output element from its coordinates.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <utility>

#include "vkbackend/graph/op.h"
#include "vkbackend/ops/ops.h"

namespace archtune::reference {

using Coordinates = std::array<int64_t, kMaxRank>;

/// The value of a block, row-major: as the device has it, or as the reference worked it out.
struct BlockValue {
  const HostTensor* stored = nullptr;
  std::vector<double> exact;
};

/// A tensor at the current sizes.
class View {
 public:
  View(const Tensor& tensor, const Block& block, SymValues sizes, const BlockValue& value);

  int rank() const { return static_cast<int>(shape.size()); }
  /// Of the element in its block's row-major value.
  int64_t index(const Coordinates& at) const;
  double operator[](const Coordinates& at) const {
    return value_->stored != nullptr ? value_->stored->at(index(at)) : value_->exact[index(at)];
  }

  Extents shape;

 private:
  const BlockValue* value_;
  Extents strides_;
  /// The block's size along its packed axis, that padded, and the elements of the axes after it.
  int64_t offset_, length_ = 1, pitch_ = 4, inner_ = 1;
};

struct Call {
  const Node& node;
  SymValues sizes;
  std::vector<View> inputs;
  Extents shape;
};

/// It may remember work, so each thread takes a copy. It refers to its Call.
struct Formula {
  std::function<double(const Coordinates&)> element;
  /// Elements are asked for a line at a time, along this axis; by default the last.
  std::optional<int> line_axis;
  /// Rough costs, in reads of a View: of an element, and once for each line and each position along lines.
  double element_cost = 1, line_cost = 0, position_cost = 0;
  /// For an op that has a twin.
  std::function<double(const Coordinates&)> twin_element;
};

/// Each gives nothing for an op of another family.
std::optional<Formula> product_formula(const Call& call);
std::optional<Formula> row_formula(const Call& call);
std::optional<Formula> window_formula(const Call& call);
std::optional<Formula> movement_formula(const Call& call);

/// Where along an image's height (axis 0) or width a tap of an output's window falls.
inline int64_t tap_position(const ops::Window& window, int axis, int64_t output, int64_t tap) {
  return output * window.stride[axis] - window.pad_before[axis] + tap * window.dilation[axis];
}

/// The operands of an element-wise step.
struct Arguments {
  double x = 0, y = 0, z = 0;
  /// The step's result.
  DType dtype = DType::f32;
  int64_t first_coordinate = 0;
};
using StepFunction = double (*)(const Arguments&);
/// Throws InputError for a name that it does not know.
StepFunction step_function(const std::string& name);

}  // namespace archtune::reference
