// Matrix products: linear, linear_q4, matmul, and conv2d with one group, which all share three kernels.
#pragma once

#include "vkbackend/graph/op.h"
#include "vkbackend/ops/ops.h"

namespace archtune {

/// y[..., i, j] = bias[j] + the sum over l of x[..., i, l] * w[j, l].
///
/// With `window`, x and y are NCHW, `dense` is [cout, cin, height, width], and the sum is a convolution.
/// With neither `quantized` nor `dense`, the second input is the transpose of w, [..., k, n], and both
/// inputs have the output's batch axes.
class ProductOp : public Op {
 public:
  std::shared_ptr<const Q4Weights> quantized;
  /// Whether fp16 holds every scale of `quantized` exactly.
  bool scales_are_halves = false;
  std::shared_ptr<const HostTensor> dense;
  /// Empty, or one for each column of y.
  std::vector<float> bias;
  std::optional<ops::Window> window;
  ops::Math math = ops::Math::exact;
  /// A like product of the same x, such as a gate's. The kernels see one product, whose quads of columns
  /// come from the two in turns.
  std::shared_ptr<const ProductOp> twin;

  std::string name() const override;
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
  std::shared_ptr<const Op> with_twin(const Op& other) const override;
  int own_bindings() const override { return quantized || dense ? 1 : 0; }
  int64_t constant_bytes() const override;
  double operations(const Node& node, SymValues sizes) const override;
};

/// For `ops::conv2d`, which has checked the shapes and has more than one group.
Tensor grouped_conv2d(ComputeGraph& graph, const Tensor& x, HostTensor weights,
                      const ops::ConvOptions& options, const ops::Window& window);

}  // namespace archtune
