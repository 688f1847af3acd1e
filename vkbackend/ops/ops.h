// The ops of a ComputeGraph. Each checks its arguments, adds nodes or makes a view, and returns the result.
// Negative axes count from the end. Arithmetic is in fp32 whatever the tensors' types.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string_view>
#include <variant>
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

// Element-wise ops. They broadcast, and fuse into the node that makes their input. See also `copy`.

/// A number, a Size or a constant of one element takes the type of the tensors beside it.
using Operand = std::variant<Tensor, double, Size>;

/// By name, with ONNX's meaning. Operands are x, or as shown; comparisons give booleans.
///  floats:   ceil floor round reciprocal sqrt rsqrt exp log sin cos tan asin acos atan sinh cosh tanh asinh
///            acosh atanh erf sigmoid silu gelu gelu_tanh softplus softsign mish hard_swish is_nan is_inf
///            leaky_relu(x, alpha) elu(x, alpha) celu(x, alpha) selu(x, alpha, gamma)
///            hard_sigmoid(x, alpha, beta) thresholded_relu(x, alpha) shrink(x, lambda, bias)
///  numbers:  abs neg sign relu clip(x, low, high), and of two: add sub mul div pow min max mod fmod
///            equal not_equal less less_equal greater greater_equal
///  integers: bit_not, and of two: bit_and bit_or bit_xor shift_left shift_right
///  booleans: not, and of two: and or xor equal not_equal
///  any type: where(condition, a, b)
/// Floats and integers do not mix, so `cast` first; f16 with f32 gives f32. Integer `div` rounds toward zero,
/// `mod` has the divisor's sign and `fmod` the dividend's; all three give 0 for an integer divisor of 0.
Tensor elementwise(ComputeGraph& graph, std::string_view name, std::vector<Operand> operands);
std::vector<std::string_view> elementwise_names();

inline Tensor add(ComputeGraph& graph, const Operand& a, const Operand& b) {
  return elementwise(graph, "add", {a, b});
}
inline Tensor sub(ComputeGraph& graph, const Operand& a, const Operand& b) {
  return elementwise(graph, "sub", {a, b});
}
inline Tensor mul(ComputeGraph& graph, const Operand& a, const Operand& b) {
  return elementwise(graph, "mul", {a, b});
}
inline Tensor div(ComputeGraph& graph, const Operand& a, const Operand& b) {
  return elementwise(graph, "div", {a, b});
}
inline Tensor relu(ComputeGraph& graph, const Tensor& x) { return elementwise(graph, "relu", {x}); }
inline Tensor silu(ComputeGraph& graph, const Tensor& x) { return elementwise(graph, "silu", {x}); }

/// `x` itself if it has that type. Floats round toward zero and saturate, and NaN becomes 0.
Tensor cast(ComputeGraph& graph, const Tensor& x, DType dtype);
/// Every element is `value`. With a Size and no shape, this is how a SymInt becomes a tensor.
Tensor full(ComputeGraph& graph, DType dtype, const Shape& shape, const Operand& value);
/// The int32 values from 0 to `count` - 1.
Tensor iota(ComputeGraph& graph, const Size& count);

// Views. They share x's memory, so a write through one shows in all. See also `broadcast_to`.

inline Tensor virtual_clone(const Tensor& x) { return x; }
/// The result's axis i is x's axis `order[i]`.
Tensor permute(const Tensor& x, const std::vector<int64_t>& order);
Tensor transpose(const Tensor& x, int64_t a = -2, int64_t b = -1);
/// As Python's x[begin:end:step] along one axis: negative bounds count from the end, and both are clamped.
/// A symbolic bound must not change sign. With a negative step, end = INT32_MIN runs through element 0.
Tensor slice(const Tensor& x, int64_t axis, const Size& begin, const Size& end, int64_t step = 1);
Tensor squeeze(const Tensor& x, int64_t axis);
/// `axis` counts the result's axes.
Tensor unsqueeze(const Tensor& x, int64_t axis);
/// Nothing where strides cannot express it. One size may be -1, for whatever is left.
std::optional<Tensor> reshaped_view(const Tensor& x, const Shape& shape);
/// `reshaped_view`, or failing that a copy.
Tensor reshape(ComputeGraph& graph, const Tensor& x, const Shape& shape);

// Moving elements.

/// Writes all of `destination`, which may be any view, and nothing beside it. `source` is broadcast and
/// cast to fit, and may overlap it.
void copy_into(ComputeGraph& graph, const Tensor& source, const Tensor& destination);
/// Copies a box of that shape. Offsets are its first coordinates in each tensor. A box that sticks out of
/// either is an InputError; where that depends on SymInts, the part that sticks out is left out.
void copy_offset(ComputeGraph& graph, const Tensor& source, const Tensor& destination, const Shape& box,
                 const Shape& source_offset, const Shape& destination_offset);
Tensor concat(ComputeGraph& graph, const std::vector<Tensor>& parts, int64_t axis);

enum class PadMode { constant, edge, reflect, wrap };
/// One amount for each axis; a negative one crops.
Tensor pad(ComputeGraph& graph, const Tensor& x, const Shape& before, const Shape& after,
           PadMode mode = PadMode::constant, double value = 0);

/// As ONNX's Gather and GatherElements. Negative indices count from the end, and the rest are clamped.
Tensor gather(ComputeGraph& graph, const Tensor& x, const Tensor& indices, int64_t axis = 0);
Tensor gather_elements(ComputeGraph& graph, const Tensor& x, const Tensor& indices, int64_t axis = 0);

/// The attributes of ONNX's Resize.
struct ResizeOptions {
  enum class Mode { nearest, linear, cubic };
  enum class Coordinates { half_pixel, pytorch_half_pixel, align_corners, asymmetric, tf_half_pixel_for_nn };
  enum class Rounding { round_prefer_floor, round_prefer_ceil, floor, ceil };
  Mode mode = Mode::nearest;
  Coordinates coordinates = Coordinates::half_pixel;
  Rounding rounding = Rounding::round_prefer_floor;
  /// One for each axis; or empty for the new size over the old.
  std::vector<double> scales;
  double cubic_a = -0.75;
  bool exclude_outside = false;
};
Tensor resize(ComputeGraph& graph, const Tensor& x, const Shape& shape, const ResizeOptions& options = {});

// Pooling, of NCHW images.

struct PoolOptions {
  /// Keeps a last window that hangs over the padding's end, if it starts before the image's.
  bool ceil_mode = false;
  /// An average divides by the padding that it covers too.
  bool count_padding = false;
};
Tensor max_pool(ComputeGraph& graph, const Tensor& x, const Window& window, const PoolOptions& options = {});
Tensor average_pool(ComputeGraph& graph, const Tensor& x, const Window& window,
                    const PoolOptions& options = {});
/// Over every axis after the second, which all stay with size 1.
Tensor global_average_pool(ComputeGraph& graph, const Tensor& x);
Tensor global_max_pool(ComputeGraph& graph, const Tensor& x);

// Rows and reductions.

Tensor softmax(ComputeGraph& graph, const Tensor& x, int64_t axis = -1);
Tensor log_softmax(ComputeGraph& graph, const Tensor& x, int64_t axis = -1);

struct NormOptions {
  /// The first of the axes, up to the last, that are normalized together.
  int64_t axis = -1;
  double epsilon = 1e-5;
  /// They broadcast to x.
  std::optional<Tensor> scale, bias;
};
Tensor layer_norm(ComputeGraph& graph, const Tensor& x, const NormOptions& options = {});
Tensor rms_norm(ComputeGraph& graph, const Tensor& x, const NormOptions& options = {});

enum class Reduction { sum, mean, max, min, product, sum_of_squares, l1, l2, log_sum, log_sum_exp };
/// No axes means all of them.
Tensor reduce(ComputeGraph& graph, const Tensor& x, Reduction reduction,
              const std::vector<int64_t>& axes = {}, bool keep_axes = false);

struct ArgOptions {
  bool keep_axis = false;
  /// Which of equal values wins.
  bool last = false;
};
/// The result is int32.
Tensor argmax(ComputeGraph& graph, const Tensor& x, int64_t axis, const ArgOptions& options = {});
Tensor argmin(ComputeGraph& graph, const Tensor& x, int64_t axis, const ArgOptions& options = {});

// A user's own GLSL.

/// `source` starts with `#version 450` and `#include "kernel.glsl"`; see docs/ops.md.
struct CustomShader {
  std::string name, source;
  /// Tensors and ParamsBuffers. Each gets `load_NAME(address)` for a quad, `at_NAME(address)` for an element,
  /// and `address_NAME(index)` for the address of its index-th element, row-major.
  std::map<std::string, Tensor> inputs;
  /// SymInts or any Size, each an int of that name.
  std::map<std::string, Size> sizes;
  int64_t group_threads = 64;
  Size groups = 1;
};
/// The shader changes `y` with `put_y(address, quad)`, and has what an input has for it too. One thread owns
/// each quad. `y` is from `add_tensor`, `add_state` or `add_params`, and is returned.
Tensor custom(ComputeGraph& graph, CustomShader shader, const Tensor& y);

}  // namespace archtune::ops
