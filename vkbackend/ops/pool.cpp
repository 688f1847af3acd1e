#include <numeric>

#include "support/error.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"

namespace archtune {
namespace {

Tensor add_pool(ComputeGraph& graph, const Tensor& x, const ops::Window& window,
                const ops::PoolOptions& options, bool average) {
  PoolOp op;
  op.average = average;
  op.count_padding = options.count_padding;
  op.window = window;
  require_floats(op.name(), x);
  if (x.rank() != 4)
    throw InputError("{} was given the shape {}. Give it NCHW.", op.name(), describe(x.shape));
  Shape shape = x.shape;
  for (int axis = 0; axis < 2; ++axis) {
    const Size& length = x.shape[2 + axis];
    const int64_t stride = window.stride[axis];
    shape[2 + axis] = options.ceil_mode
                          ? smaller(window.positions(axis, length + stride - 1),
                                    ceil_div(length + window.pad_before[axis], std::max<int64_t>(stride, 1)))
                          : window.positions(axis, length);
  }
  return add_op(graph, op, {ops::packed_along(graph, x, 1)}, x.dtype, shape, 1);
}

Tensor pool_globally(ComputeGraph& graph, const Tensor& x, ops::Reduction reduction) {
  if (x.rank() < 3)
    throw InputError("Global pooling was given the shape {}. Give it N, C and more axes.", describe(x.shape));
  std::vector<int64_t> axes(x.rank() - 2);
  std::iota(axes.begin(), axes.end(), 2);
  return ops::reduce(graph, x, reduction, axes, true);
}

}  // namespace

std::string PoolOp::attributes() const { return window.text() + (count_padding ? ",count_padding" : ""); }

double PoolOp::operations(const Node& node, SymValues sizes) const {
  return Op::operations(node, sizes) * reads_per_output();
}

std::vector<Variant> PoolOp::variants(const OpContext& context) const {
  const auto declare = [this, &context](Kernel& kernel) {
    define_window(read_x(kernel, context.node), window)
        .define("AVERAGE", average ? 1 : 0)
        .define("COUNT_PADDING", count_padding ? 1 : 0);
  };
  const auto taps = reads_per_output();
  return {coordinates_variant(context, true, {"ops/pool.comp", declare, taps, 14 * taps})};
}

Tensor ops::max_pool(ComputeGraph& graph, const Tensor& x, const Window& window, const PoolOptions& options) {
  return add_pool(graph, x, window, options, false);
}
Tensor ops::average_pool(ComputeGraph& graph, const Tensor& x, const Window& window,
                         const PoolOptions& options) {
  return add_pool(graph, x, window, options, true);
}
Tensor ops::global_average_pool(ComputeGraph& graph, const Tensor& x) {
  return pool_globally(graph, x, Reduction::mean);
}
Tensor ops::global_max_pool(ComputeGraph& graph, const Tensor& x) {
  return pool_globally(graph, x, Reduction::max);
}

}  // namespace archtune
