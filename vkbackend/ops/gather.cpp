#include "support/error.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"

namespace archtune {
namespace {

/// `values` with `inserted` in place of its entry at `axis`.
Shape spliced(Shape values, int axis, const Shape& inserted) {
  values.insert(values.erase(values.begin() + axis), inserted.begin(), inserted.end());
  return values;
}

GatherOp gather_op(const Tensor& x, const Tensor& indices, int64_t axis, bool elements) {
  if (indices.dtype != DType::i32)
    throw InputError("gather was given {} indices. Cast them to i32.", name_of(indices.dtype));
  GatherOp op;
  op.axis = x.axis(axis);
  op.elements = elements;
  return op;
}

}  // namespace

std::string GatherOp::attributes() const { return fmt::format("axis={}", axis); }

std::vector<Variant> GatherOp::variants(const OpContext& context) const {
  const Tensor& x = context.node.inputs[0];
  const Tensor& indices = context.node.inputs[1];
  const Shape x_strides = spliced(x.strides, axis, Shape(elements ? 1 : indices.rank(), 0));
  const Shape index_strides = elements ? indices.strides : spliced(Shape(x.rank(), 0), axis, indices.strides);
  const std::optional<int> packed = x.packed_axis();
  const auto declare = [=, this](Kernel& kernel) {
    kernel.read("x", x)
        .read("indices", indices)
        .define("LENGTH", x.shape[axis])
        .define("STEP", x.strides[axis])
        .define("X_OFFSET", x.offset)
        .define_list("X_STRIDES", x_strides)
        .define("INDICES_OFFSET", indices.offset)
        .define_list("INDICES_STRIDES", index_strides);
  };
  return {coordinates_variant(context, !elements && packed && packed != axis,
                              {"ops/gather.comp", declare, 2, 10})};
}

Tensor ops::gather(ComputeGraph& graph, const Tensor& x, const Tensor& indices, int64_t axis) {
  const GatherOp op = gather_op(x, indices, axis, false);
  const int packed = x.packed_axis().value_or(op.axis);
  return add_op(graph, op, {x, indices}, x.dtype, spliced(x.shape, op.axis, indices.shape),
                packed < op.axis   ? packed
                : packed > op.axis ? packed + indices.rank() - 1
                                   : -1);
}

Tensor ops::gather_elements(ComputeGraph& graph, const Tensor& x, const Tensor& indices, int64_t axis) {
  const GatherOp op = gather_op(x, indices, axis, true);
  bool fits = indices.rank() == x.rank();
  for (int other = 0; fits && other < x.rank(); ++other)
    fits = other == op.axis || (x.shape[other] - indices.shape[other]).min() >= 0;
  if (!fits) {
    throw InputError(
        "gather_elements has indices of shape {} for a tensor of shape {}. Give them its rank, and "
        "no larger sizes off the axis.",
        describe(indices.shape), describe(x.shape));
  }
  return add_op(graph, op, {x, indices}, x.dtype, indices.shape, -1);
}

}  // namespace archtune
