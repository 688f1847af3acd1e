#include "vkbackend/graph/elementwise.h"

#include "support/error.h"
#include "vkbackend/graph/quads.h"
#include "vkbackend/graph/transpose.h"

namespace archtune {
namespace {

/// It computes nothing itself: the node's tail does, so the op has no name.
class ElementwiseOp : public Op {
 public:
  std::string name() const override { return ""; }
  std::vector<Variant> variants(const OpContext& context) const override {
    return {quads_variant(context, {.shader = "ops/elementwise.comp"})};
  }
};

/// The axis along which the operand with the most elements is packed.
std::optional<int> inherited_axis(const Step& step) {
  std::optional<int> best;
  int64_t most = 0;
  for (const Step::Operand& operand : step.operands) {
    const auto* tensor = std::get_if<Tensor>(&operand);
    if (tensor == nullptr) continue;
    int64_t distinct = 1;
    for (int axis = 0; axis < tensor->rank(); ++axis) {
      if (tensor->strides[axis] != 0) distinct *= tensor->shape[axis].max();
    }
    if (distinct > most) best = tensor->packed_axis();
    most = std::max(most, distinct);
  }
  return best;
}

}  // namespace

Node elementwise_node(Step step, const Tensor& output) {
  static const auto op = std::make_shared<const ElementwiseOp>();
  return {.op = op, .output = output, .tail = {std::move(step)}};
}

namespace ops {

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (broadcast_shapes(x.shape, shape) != shape) {
    throw InputError("Shape {} does not broadcast to {}. Only sizes of 1 can grow.", describe(x.shape),
                     describe(shape));
  }
  Tensor view = x;
  view.shape = shape;
  view.strides.insert(view.strides.begin(), shape.size() - x.shape.size(), 0);
  for (size_t axis = 0; axis < x.shape.size(); ++axis) {
    const size_t target = axis + shape.size() - x.shape.size();
    if (x.shape[axis] != shape[target]) view.strides[target] = 0;
  }
  return view;
}

Tensor apply(ComputeGraph& graph, Step step, const Shape& at_least, const TensorOptions& options) {
  Shape shape = at_least;
  for (const Step::Operand& operand : step.operands) {
    if (const auto* tensor = std::get_if<Tensor>(&operand)) shape = broadcast_shapes(shape, tensor->shape);
  }
  for (Step::Operand& operand : step.operands) {
    auto* tensor = std::get_if<Tensor>(&operand);
    if (tensor == nullptr) continue;
    *tensor = broadcast_to(*tensor, shape);
    // A constant of one element needs no binding.
    const auto& data = graph.block_of(*tensor).data;
    if (data != nullptr && data->count() == 1) operand = Step::Scalar{data->dtype, data->at(0)};
  }
  const Tensor output = graph.add_tensor(
      step.dtype, shape, {options.storage, options.packed_axis ? options.packed_axis : inherited_axis(step)});
  return graph.add_node(elementwise_node(std::move(step), output));
}

Tensor copy(ComputeGraph& graph, const Tensor& x, const TensorOptions& options) {
  const TensorOptions packed{options.storage, options.packed_axis.value_or(-1)};
  const std::optional<int> from = x.packed_axis();
  if (from && x.shape[*from] != 1 && *from != x.axis(*packed.packed_axis))
    return graph.add_node(transpose_node(x, graph.add_tensor(x.dtype, x.shape, packed)));
  return apply(graph, {"copy", "{0}", x.dtype, {x}}, {}, packed);
}

Tensor packed_along(ComputeGraph& graph, const Tensor& x, int axis) {
  return x.packed_along(x.axis(axis)) ? x : copy(graph, x, {.packed_axis = axis});
}

}  // namespace ops
}  // namespace archtune
