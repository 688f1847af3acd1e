#include <algorithm>

#include "support/error.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"

namespace archtune {

std::string ConcatOp::attributes() const { return fmt::format("axis={}", axis); }

std::vector<Variant> ConcatOp::variants(const OpContext& context) const {
  const std::vector<Tensor>& parts = context.node.inputs;
  const int packed = context.output_block().packed_axis;
  const bool whole_quads = std::ranges::all_of(parts, [&](const Tensor& part) {
    return part.packed_along(packed) &&
           (packed != axis || &part == &parts.back() || part.shape[axis].divisible_by(4));
  });
  const auto declare = [this, &parts](Kernel& kernel) {
    Shape ends;
    Shape offsets;
    std::string each;
    for (const Tensor& part : parts) {
      const size_t index = ends.size();
      const Size start = ends.empty() ? 0 : ends.back();
      ends.push_back(start + part.shape[axis]);
      offsets.push_back(part.offset - start * part.strides[axis]);
      each += fmt::format("PART({}) ", index);
      kernel.read(fmt::format("part{}", index), part)
          .define_list(fmt::format("STRIDES{}", index), part.strides);
    }
    kernel.define("AXIS", axis)
        .define_list("ENDS", ends)
        .define_list("OFFSETS", offsets)
        .define_text("PARTS", each);
  };
  return {coordinates_variant(context, whole_quads, {"ops/concat.comp", declare, 1, 2.0 * parts.size()})};
}

Tensor ops::concat(ComputeGraph& graph, const std::vector<Tensor>& parts, int64_t axis) {
  if (parts.empty()) throw InputError("concat was given no tensors. Give it one or more.");
  const Tensor& first = parts.front();
  ConcatOp op;
  op.axis = first.axis(axis);
  Shape shape = first.shape;
  Size length = 0;
  for (const Tensor& part : parts) {
    if (part.rank() == first.rank()) shape[op.axis] = part.shape[op.axis];
    if (part.dtype != first.dtype || part.shape != shape) {
      throw InputError(
          "concat cannot join {} {} and {} {} along axis {}. Make their types and other sizes equal.",
          name_of(first.dtype), describe(first.shape), name_of(part.dtype), describe(part.shape), axis);
    }
    length = length + shape[op.axis];
  }
  shape[op.axis] = length;

  const auto most = std::min(graph.device().capabilities().max_storage_buffers, kMaxNodeBindings) - 1;
  if (std::ssize(parts) <= most) return add_op(graph, op, parts, first.dtype, shape);
  std::vector<Tensor> joined;
  for (auto part = parts.begin(); part != parts.end();) {
    const auto end = part + std::min(most, parts.end() - part);
    joined.push_back(end - part == 1 ? *part : concat(graph, {part, end}, axis));
    part = end;
  }
  return concat(graph, joined, axis);
}

}  // namespace archtune
