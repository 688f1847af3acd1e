#include "vkbackend/ops/product.h"

#include <algorithm>

#include "support/error.h"
#include "vkbackend/ops/product/problem.h"

namespace archtune {

std::string ProductOp::name() const {
  return window ? "conv2d" : quantized ? "linear_q4" : dense ? "linear" : "matmul";
}

std::string ProductOp::attributes() const {
  std::string text = window ? window->text() + "," : "";
  if (quantized)
    text += fmt::format("group={},{}{}", quantized->group, quantized->zero_points.empty() ? "" : "zeros,",
                        scales_are_halves ? "" : "f32_scales,");
  if (twin) text += "twins,";
  return text + (bias.empty() ? "" : "bias,") + (math == ops::Math::f16 ? "math=f16" : "math=exact");
}

std::vector<Variant> ProductOp::variants(const OpContext& context) const {
  const auto problem = std::make_shared<const product::Problem>(*this, context);
  std::vector<Variant> all{product::vector_variant(problem), product::tiled_variant(problem)};
  constexpr int64_t kFewRows = 2;
  if (auto matrix = product::matrix_variant(problem))
    all.insert(all.begin() + (problem->now.m <= kFewRows ? 1 : 0), std::move(*matrix));
  return all;
}

std::shared_ptr<const Op> ProductOp::with_twin(const Op& other) const {
  if (twin || (!quantized && !dense) || other.name() != name() || other.attributes() != attributes())
    return nullptr;
  const auto both = std::make_shared<ProductOp>(*this);
  both->twin = std::make_shared<const ProductOp>(dynamic_cast<const ProductOp&>(other));
  return both;
}

int64_t ProductOp::constant_bytes() const {
  const int64_t weights = dense       ? dense->count() * (math == ops::Math::f16 ? 2 : 4)
                          : quantized ? std::ssize(quantized->nibbles) + std::ssize(quantized->zero_points) +
                                            std::ssize(quantized->scales) * (scales_are_halves ? 2 : 4)
                                      : 0;
  return weights + 4 * std::ssize(bias) + (twin ? twin->constant_bytes() : 0);
}

double ProductOp::operations(const Node& node, SymValues sizes) const {
  const int64_t k = window ? dense->count() / dense->shape[0] : node.inputs[0].shape.back().at(sizes);
  return (twin ? 4.0 : 2.0) * k * node.output.count().at(sizes);
}

namespace ops {
namespace {

void check_floats(std::string_view op, DType dtype) {
  if (!is_float(dtype)) throw InputError("{} cannot take {}. Cast to f32 or f16 first.", op, name_of(dtype));
}

void check_bias(std::string_view op, const std::vector<float>& bias, int64_t outputs) {
  if (!bias.empty() && std::ssize(bias) != outputs) {
    throw InputError("{} has {} outputs and a bias of {}. Give one value an output, or none.", op, outputs,
                     bias.size());
  }
}

Tensor add_product(ComputeGraph& graph, ProductOp op, std::vector<Tensor> inputs, Shape shape) {
  const DType dtype = inputs[0].dtype;
  if (dtype == DType::f16) op.math = Math::f16;
  const Tensor y = graph.add_tensor(dtype, std::move(shape), {.packed_axis = op.window ? 1 : -1});
  return graph.add_node(
      {.op = std::make_shared<const ProductOp>(std::move(op)), .inputs = std::move(inputs), .output = y});
}

Tensor add_linear(ComputeGraph& graph, const Tensor& x, ProductOp op, int64_t n, int64_t k,
                  LinearOptions options) {
  check_floats(op.name(), x.dtype);
  check_bias(op.name(), options.bias, n);
  if (x.rank() == 0 || x.shape.back() != k) {
    throw InputError("{}: x has the shape {}, and the weights are {} by {}. Make x's last size {}.",
                     op.name(), describe(x.shape), n, k, k);
  }
  op.bias = std::move(options.bias);
  op.math = options.math;
  Shape shape = x.shape;
  shape.back() = n;
  return add_product(graph, std::move(op), {packed_along(graph, x, -1)}, std::move(shape));
}

void check_dense(std::string_view op, const HostTensor& weights, size_t rank) {
  check_floats(op, weights.dtype);
  if (weights.shape.size() != rank || weights.count() == 0) {
    throw InputError("{} cannot take weights of shape {}. Give {} dimensions, none empty.", op,
                     shape_text(weights.shape), rank);
  }
}

}  // namespace

Tensor linear(ComputeGraph& graph, const Tensor& x, HostTensor weights, LinearOptions options) {
  check_dense("linear", weights, 2);
  ProductOp op;
  op.dense = std::make_shared<const HostTensor>(std::move(weights));
  const Extents shape = op.dense->shape;
  return add_linear(graph, x, std::move(op), shape[0], shape[1], std::move(options));
}

Tensor linear_q4(ComputeGraph& graph, const Tensor& x, Q4Weights weights, LinearOptions options) {
  return linear_q4(graph, x, std::make_shared<const Q4Weights>(std::move(weights)), std::move(options));
}

Tensor linear_q4(ComputeGraph& graph, const Tensor& x, std::shared_ptr<const Q4Weights> weights,
                 LinearOptions options) {
  weights->validate();
  ProductOp op;
  const int64_t n = weights->n;
  const int64_t k = weights->k;
  op.scales_are_halves = std::ranges::all_of(
      weights->scales, [](float scale) { return float_from_half(half_from_float(scale)) == scale; });
  op.quantized = std::move(weights);
  return add_linear(graph, x, std::move(op), n, k, std::move(options));
}

Tensor matmul(ComputeGraph& graph, const Tensor& a, const Tensor& b, Math math) {
  check_floats("matmul", a.dtype);
  check_floats("matmul", b.dtype);
  if (a.rank() == 1 && b.rank() > 0)
    return squeeze(matmul(graph, unsqueeze(a, 0), b, math), b.rank() == 1 ? -1 : -2);
  if (b.rank() == 1 && a.rank() > 0) return squeeze(matmul(graph, a, unsqueeze(b, 1), math), -1);
  if (a.rank() == 0 || b.rank() == 0 || a.shape.back() != b.shape[b.rank() - 2]) {
    throw InputError("matmul cannot multiply {} by {}. Give [..., m, k] and [..., k, n].", describe(a.shape),
                     describe(b.shape));
  }
  const Shape batch =
      broadcast_shapes({a.shape.begin(), a.shape.end() - 2}, {b.shape.begin(), b.shape.end() - 2});
  const auto batch_of = [&](const Size& rows, const Size& columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const Size& m = a.shape[a.rank() - 2];
  const Size& k = a.shape.back();
  const Size& n = b.shape.back();
  const Tensor left = broadcast_to(packed_along(graph, a, -1), batch_of(m, k));
  const Tensor right =
      broadcast_to(b.packed_along(b.rank() - 2) ? b : packed_along(graph, b, -1), batch_of(k, n));
  ProductOp op;
  op.math = math;
  return add_product(graph, std::move(op), {left, right}, batch_of(m, n));
}

Tensor conv2d(ComputeGraph& graph, const Tensor& x, HostTensor weights, ConvOptions options) {
  check_floats("conv2d", x.dtype);
  check_dense("conv2d", weights, 4);
  const Extents shape = weights.shape;
  check_bias("conv2d", options.bias, shape[0]);
  if (x.rank() != 4 || options.groups < 1 || shape[0] % options.groups != 0 ||
      x.shape[1] != shape[1] * options.groups) {
    throw InputError(
        "conv2d: x of shape {} does not match weights of shape {} in {} groups. Give NCHW and [cout, cin / "
        "groups, height, width].",
        describe(x.shape), shape_text(shape), options.groups);
  }
  const Window window{
      {shape[2], shape[3]}, options.stride, options.dilation, options.pad_before, options.pad_after};
  if (options.groups > 1) return grouped_conv2d(graph, x, std::move(weights), options, window);
  ProductOp op;
  op.dense = std::make_shared<const HostTensor>(std::move(weights));
  op.bias = std::move(options.bias);
  op.math = options.math;
  op.window = window;
  Shape y{x.shape[0], shape[0], window.positions(0, x.shape[2]), window.positions(1, x.shape[3])};
  return add_product(graph, std::move(op), {packed_along(graph, x, 1)}, std::move(y));
}

}  // namespace ops
}  // namespace archtune
