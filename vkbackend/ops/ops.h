// The ops of a ComputeGraph. Each checks its arguments, adds nodes or makes a view, and returns the result.
// Negative axes count from the end. Arithmetic is in fp32 whatever the tensors' types.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "vkbackend/graph/compute_graph.h"
#include "vkbackend/graph/elementwise.h"
#include "vkbackend/ops/weights.h"

namespace archtune::ops {

// Products.

/// `f16` lets an f32 op round its operands and weights to fp16, for the matrix units. Sums stay fp32.
enum class Math { exact, f16 };

struct LinearOptions {
  /// Empty, or one for each of the n outputs.
  std::vector<float> bias;
  Math math = Math::exact;
};

/// x is [..., k] and the weights are n by k. Weights passed by pointer are not copied.
Tensor linear(ComputeGraph& graph, const Tensor& x, HostTensor weights, LinearOptions options = {});
Tensor linear_q4(ComputeGraph& graph, const Tensor& x, Q4Weights weights, LinearOptions options = {});
Tensor linear_q4(ComputeGraph& graph, const Tensor& x, std::shared_ptr<const Q4Weights> weights,
                 LinearOptions options = {});
/// As in NumPy: [..., m, k] times [..., k, n], with batch axes broadcast and vectors promoted.
Tensor matmul(ComputeGraph& graph, const Tensor& a, const Tensor& b, Math math = Math::exact);

/// How a window slides over the last two axes of an NCHW image. Pairs are (height, width).
struct Window {
  std::array<int64_t, 2> size{1, 1}, stride{1, 1}, dilation{1, 1}, pad_before{0, 0}, pad_after{0, 0};

  /// How many whole windows fit along one of the two axes. Throws InputError for a window that makes no
  /// sense.
  Size positions(int axis, const Size& length) const;
  std::string text() const;
};

struct ConvOptions {
  std::array<int64_t, 2> stride{1, 1}, dilation{1, 1}, pad_before{0, 0}, pad_after{0, 0};
  int64_t groups = 1;
  std::vector<float> bias;
  Math math = Math::exact;
};

/// x is NCHW, best packed along C, and the weights are [cout, cin / groups, height, width].
Tensor conv2d(ComputeGraph& graph, const Tensor& x, HostTensor weights, ConvOptions options = {});

}  // namespace archtune::ops
