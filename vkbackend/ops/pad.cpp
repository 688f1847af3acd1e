#include "support/error.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"

namespace archtune {

std::string PadOp::attributes() const {
  constexpr std::array kModes{"constant", "edge", "reflect", "wrap"};
  return fmt::format("{},before={}", kModes[static_cast<size_t>(mode)], describe(before));
}

std::vector<Variant> PadOp::variants(const OpContext& context) const {
  const Tensor& x = context.node.inputs[0];
  Shape padded;
  for (int axis = 0; axis < x.rank(); ++axis)
    padded.emplace_back(x.shape[axis] == context.node.output.shape[axis] ? 0 : 1);
  const int packed = context.output_block().packed_axis;
  const bool pads_whole_quads =
      mode == ops::PadMode::constant && before[packed].divisible_by(4) && x.shape[packed].divisible_by(4);
  const auto declare = [this, &context, padded](Kernel& kernel) {
    read_x(kernel, context.node)
        .define("MODE", static_cast<int>(mode))
        .define_list("BEFORE", before)
        .define_list("PADDED", padded)
        .define_text("VALUE", scalar_quad({context.node.result_dtype, value}));
  };
  return {coordinates_variant(context, x.packed_along(packed) && (padded[packed] == 0 || pads_whole_quads),
                              {"ops/pad.comp", declare, 1, 4.0 * x.rank()})};
}

Tensor ops::pad(ComputeGraph& graph, const Tensor& x, const Shape& before, const Shape& after, PadMode mode,
                double value) {
  require_one_each("pad's `before`", before.size(), x);
  require_one_each("pad's `after`", after.size(), x);
  HostTensor typed = HostTensor::zeros(x.dtype, {});
  typed.set(0, value);
  PadOp op;
  op.mode = mode;
  op.value = typed.at(0);
  Tensor cropped = x;
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const Size skipped = larger(0 - before[axis], 0);
    const Size kept = x.shape[axis] - skipped - larger(0 - after[axis], 0);
    if (kept.max() < 0)
      throw InputError("pad crops more than there is of shape {}. Crop less.", describe(x.shape));
    cropped.offset = cropped.offset + skipped * x.strides[axis];
    cropped.shape[axis] = larger(kept, 0);
    op.before.push_back(larger(before[axis], 0));
    shape.push_back(op.before.back() + cropped.shape[axis] + larger(after[axis], 0));
  }
  return shape == cropped.shape ? cropped : add_op(graph, op, {cropped}, x.dtype, shape);
}

}  // namespace archtune
