#include <algorithm>
#include <numeric>

#include "support/error.h"
#include "vkbackend/ops/coordinates.h"

namespace archtune::ops {
namespace {

/// A bound of a slice, counted from the start.
Size slice_bound(Size bound, const Size& length) {
  if (bound.is_constant()) bound = std::clamp<int64_t>(bound.min(), INT32_MIN, INT32_MAX);
  if (bound.min() < 0 && bound.max() >= 0)
    throw InputError("A slice's bound, {}, can have either sign. Narrow the range of its SymInts.",
                     bound.text());
  return bound.min() < 0 ? bound + length : bound;
}

/// With its -1 filled in.
Shape complete_shape(const Tensor& x, Shape shape) {
  const Shape asked = shape;
  const auto open = std::ranges::find(shape, Size(-1));
  if (open != shape.end()) *open = 1;
  const bool negative = std::ranges::any_of(shape, [](const Size& size) { return size.max() < 0; });
  if (open != shape.end() && !negative) *open = x.count() / product_of(shape);
  const Size left_over = x.count() - product_of(shape);
  // A symbolic quotient is taken on trust, since nothing can show it to be whole.
  if (negative || shape.size() > kMaxRank ||
      (left_over != 0 && (open == shape.end() || left_over.is_constant()))) {
    throw InputError("Shape {} cannot become {}. Keep the number of elements, in up to {} dimensions.",
                     describe(x.shape), describe(asked), kMaxRank);
  }
  return shape;
}

class ReshapeOp : public Op {
 public:
  std::string name() const override { return "reshape"; }
  std::vector<Variant> variants(const OpContext& context) const override {
    const Tensor& x = context.node.inputs[0];
    const Shape& shape = context.node.output.shape;
    const bool whole_quads =
        x.packed_along(x.rank() - 1) && x.shape.back().divisible_by(4) && shape.back().divisible_by(4);
    const auto declare = [&x, &shape](Kernel& kernel) {
      Shape row_major;
      for (size_t axis = 1; axis <= shape.size(); ++axis)
        row_major.push_back(product_of(std::span(shape).subspan(axis)));
      kernel.read("x", x)
          .address_function("x_address", x.shape, x.strides, x.offset)
          .define_list("ROW_MAJOR", row_major)
          .define("X_COUNT", larger(x.count(), 1));
    };
    return {coordinates_variant(context, whole_quads, {"ops/reshape.comp", declare, 1, 6.0 * x.rank()})};
  }
};

}  // namespace

Tensor permute(const Tensor& x, const std::vector<int64_t>& order) {
  require_one_each("A permutation", order.size(), x);
  Tensor view = x;
  std::vector<bool> taken(order.size());
  for (size_t i = 0; i < order.size(); ++i) {
    const int axis = x.axis(order[i]);
    if (taken[axis]) throw InputError("A permutation has axis {} twice. Name each axis once.", axis);
    taken[axis] = true;
    view.shape[i] = x.shape[axis];
    view.strides[i] = x.strides[axis];
  }
  return view;
}

Tensor transpose(const Tensor& x, int64_t a, int64_t b) {
  std::vector<int64_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.axis(a)], order[x.axis(b)]);
  return permute(x, order);
}

Tensor slice(const Tensor& x, int64_t axis, const Size& begin, const Size& end, int64_t step) {
  if (step == 0) throw InputError("A slice has a step of 0. Use a positive or a negative one.");
  step = std::clamp(step, -kMaxElements, kMaxElements);
  const int along = x.axis(axis);
  const Size& length = x.shape[along];
  const Size from = slice_bound(begin, length);
  const Size to = slice_bound(end, length);
  // Each bound is clamped only where that changes the count, so x[1:] and x[:-1] get the same formula.
  const Size first = step > 0 ? larger(from, 0) : smaller(from, length - 1);
  const Size covered = step > 0 ? smaller(to, length) - first : first - larger(to, -1);
  Tensor view = x;
  view.shape[along] = larger(ceil_div(covered, std::abs(step)), 0);
  if (view.shape[along] != 0) view.offset = x.offset + first * x.strides[along];
  if (view.shape[along].max() > 1) view.strides[along] = x.strides[along] * step;
  return view;
}

Tensor squeeze(const Tensor& x, int64_t axis) {
  const int along = x.axis(axis);
  if (x.shape[along] != 1)
    throw InputError("Axis {} of shape {} cannot be squeezed. Pick one of size 1.", axis, describe(x.shape));
  Tensor view = x;
  view.shape.erase(view.shape.begin() + along);
  view.strides.erase(view.strides.begin() + along);
  return view;
}

Tensor unsqueeze(const Tensor& x, int64_t axis) {
  if (x.rank() == kMaxRank)
    throw InputError("Shape {} cannot gain an axis. Use up to {} dimensions.", describe(x.shape), kMaxRank);
  const int along = Tensor{.shape = Shape(x.rank() + 1, 1)}.axis(axis);
  Tensor view = x;
  view.shape.insert(view.shape.begin() + along, 1);
  view.strides.insert(view.strides.begin() + along, 0);
  return view;
}

std::optional<Tensor> reshaped_view(const Tensor& x, const Shape& shape) {
  Tensor view = x;
  view.shape = complete_shape(x, shape);
  if (view.shape == x.shape) return x;
  view.strides.assign(shape.size(), 0);
  if (x.count().max() == 0) return view;
  // Each evenly spaced run of x must be covered by whole axes of the new shape.
  int axis = view.rank();
  for (const auto& [length, stride] : strided_runs(x.shape, x.strides)) {
    for (Size covered = 1; covered != length; covered = covered * view.shape[axis]) {
      if (axis-- == 0) return std::nullopt;
      view.strides[axis] = stride * covered;
    }
  }
  if (product_of(view.shape) != x.count()) return std::nullopt;
  return view;
}

Tensor reshape(ComputeGraph& graph, const Tensor& x, const Shape& shape) {
  if (auto view = reshaped_view(x, shape)) return std::move(*view);
  return add_op(graph, ReshapeOp{}, {x}, x.dtype, complete_shape(x, shape), -1);
}

}  // namespace archtune::ops
