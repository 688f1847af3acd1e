// Convolutions, pooling and resizing. The graph's ops are 2D; 1D and 3D ones are composed from them.
#include <algorithm>
#include <cmath>

#include "workloads/onnx/weighted.h"

namespace archtune::onnx {
namespace {

/// How a window slides along one spatial axis.
struct Slide {
  int64_t size = 1, stride = 1, dilation = 1, before = 0, after = 0;

  int64_t span() const { return (size - 1) * dilation + 1; }
  void share_padding(int64_t total, bool more_after) {
    // Rounding down, since a transposed convolution's total may be negative.
    before = more_after ? total >> 1 : total - (total >> 1);
    after = total - before;
  }
};

ops::Window window_of(const Slide& down, const Slide& across) {
  return {{down.size, across.size},
          {down.stride, across.stride},
          {down.dilation, across.dilation},
          {down.before, across.before},
          {down.after, across.after}};
}

std::vector<int64_t> for_each_spatial_axis(const Call& call, std::string_view attribute, size_t count,
                                           int64_t least) {
  std::vector<int64_t> values = call.integers(attribute, std::vector(count, least));
  if (values.size() != count || std::ranges::min(values) < least) {
    throw InputError("Its {} are {}. It needs {} values of at least {}; export the model again.", attribute,
                     shape_text(values), count, least);
  }
  return values;
}

/// With the explicit padding only.
std::vector<Slide> read_slides(const Call& call, const Extents& kernel) {
  const size_t count = kernel.size();
  if (count == 0 || std::ssize(kernel) + 2 != call.input(0).rank() || std::ranges::min(kernel) < 1) {
    throw InputError("A kernel of {} does not fit an input of {}. Export the model again.",
                     shape_text(kernel), describe(call.input(0).shape()));
  }
  if (count > 3) throw Unsupported("{} spatial axes", count);
  const Extents strides = for_each_spatial_axis(call, "strides", count, 1);
  const Extents dilations = for_each_spatial_axis(call, "dilations", count, 1);
  const Extents pads = for_each_spatial_axis(call, "pads", 2 * count, 0);
  std::vector<Slide> slides(count);
  for (size_t i = 0; i < count; ++i)
    slides[i] = {kernel[i], strides[i], dilations[i], pads[i], pads[count + i]};
  return slides;
}

std::vector<Slide> padded_slides(const Call& call, const Extents& kernel) {
  std::vector<Slide> slides = read_slides(call, kernel);
  const std::string mode = call.text("auto_pad", "NOTSET");
  for (size_t i = 0; mode.starts_with("SAME") && i < slides.size(); ++i) {
    const Size& length = call.input(0).shape()[i + 2];
    const Size covered = round_up(length, slides[i].stride) - slides[i].stride + slides[i].span();
    slides[i].share_padding(fixed(larger(covered - length, 0)), mode == "SAME_UPPER");
  }
  return slides;
}

Extents kernel_of(const Array& weights) {
  return {weights.shape().begin() + std::min<ptrdiff_t>(2, std::ssize(weights.shape())),
          weights.shape().end()};
}

Value convolve(Builder& build, const Value& x, const Value& weights, const std::vector<Slide>& slides,
               int64_t groups, const Affine& affine);

/// The sum of one 2D convolution for each layer of the kernel, with the depth in the batch.
Value convolve_volume(Builder& build, const Value& x, const Value& weights, const std::vector<Slide>& slides,
                      int64_t groups, Affine affine) {
  const Slide& deep = slides[0];
  const Value padded = build.permute(build.pad(x, 2, deep.before, deep.after), {0, 2, 1, 3, 4});
  const Size depth = window_of(deep, {}).positions(0, x.length(2));
  std::optional<Value> sum;
  for (int64_t layer = 0; layer < deep.size; ++layer) {
    const Size first = layer * deep.dilation;
    const Value planes = build.slice(padded, 1, first, first + (depth - 1) * deep.stride + 1, deep.stride);
    const Value part =
        convolve(build, build.merge_axes(planes, 0, 2), build.gather(weights, Value::size(layer), 2),
                 {slides[1], slides[2]}, groups, affine);
    sum = sum ? build.apply("add", {*sum, part}) : part;
    std::ranges::fill(affine.bias, 0);
  }
  const Value y = build.reshape(*sum, {x.length(0), depth, sum->length(1), sum->length(2), sum->length(3)});
  return build.permute(y, {0, 2, 1, 3, 4});
}

Value convolve(Builder& build, const Value& x, const Value& weights, const std::vector<Slide>& slides,
               int64_t groups, const Affine& affine) {
  if (slides.size() == 3) return convolve_volume(build, x, weights, slides, groups, affine);
  if (slides.size() == 1) {
    const Value y = convolve(build, build.merge_axes(x, 2, 2), build.merge_axes(weights, 2, 2),
                             {{}, slides[0]}, groups, affine);
    return build.merge_axes(y, 2, 4);
  }
  const ops::Window window = window_of(slides[0], slides[1]);
  auto [input, scaled] = weigh(build, x, *weights.known(), affine.scale);
  return {x.type(), ops::conv2d(build.graph, input, std::move(scaled),
                                {window.stride, window.dilation, window.pad_before, window.pad_after, groups,
                                 affine.nonzero_bias(), build.math})};
}

Value convolution_layer(Call& call, const Value& x, const Value& weights, const std::vector<Slide>& slides) {
  Affine affine(weights.length(0).min(), call.has_input(2) ? &call.known(2) : nullptr);
  affine.absorb_readers(call, 1, x.rank());
  return convolve(call.build, x, weights, slides, call.integer("group", 1), affine);
}

Value convert_conv(Call& call) {
  return convolution_layer(call, call.input(0), call.known(1), padded_slides(call, kernel_of(call.known(1))));
}

/// A plain convolution, with the kernel mirrored, over the input spread out by zeros.
Value convert_conv_transpose(Call& call) {
  Builder& build = call.build;
  std::vector<Slide> slides = read_slides(call, kernel_of(call.known(1)));
  const Extents extra = for_each_spatial_axis(call, "output_padding", slides.size(), 0);
  const Extents wanted = for_each_spatial_axis(call, "output_shape", slides.size(), 1);
  const std::string mode = call.text("auto_pad", "NOTSET");
  Value x = call.input(0), weights = call.known(1);
  for (int i = 0; i < std::ssize(slides); ++i) {
    Slide& slide = slides[i];
    const int axis = i + 2;
    if (call.has("output_shape") || mode.starts_with("SAME")) {
      const Size full = (x.length(axis) - 1) * slide.stride + extra[i] + slide.span();
      const int64_t total =
          fixed(full - (call.has("output_shape") ? wanted[i] : x.length(axis) * slide.stride));
      slide.share_padding(std::max<int64_t>(total, 0), mode == "SAME_UPPER");
      slide.after += std::min<int64_t>(total, 0);
    }
    const Value spread = build.pad(build.merge_axes(x, axis + 1, axis + 1), axis + 1, 0, slide.stride - 1);
    const int64_t before = slide.span() - 1 - slide.before,
                  after = slide.span() - slide.stride - slide.after + extra[i];
    x = build.pad(build.merge_axes(spread, axis, axis + 2), axis, std::min<int64_t>(before, 0),
                  std::min<int64_t>(after, 0));
    slide = {slide.size, 1, slide.dilation, std::max<int64_t>(before, 0), std::max<int64_t>(after, 0)};
    weights = build.slice(weights, axis, -1, INT32_MIN, -1);
  }
  Shape grouped = weights.shape();
  const Size groups = call.integer("group", 1);
  grouped[0] = grouped[0] / groups;
  grouped.insert(grouped.begin(), groups);
  std::vector<int64_t> order = axes_between(0, std::ssize(grouped));
  std::swap(order[1], order[2]);
  return convolution_layer(
      call, x, build.merge_axes(build.permute(build.reshape(weights, grouped), order), 0, 2), slides);
}

Value convert_pool(Call& call) {
  Builder& build = call.build;
  const std::vector<Slide> slides = padded_slides(call, call.integers("kernel_shape"));
  const ops::PoolOptions options{
      .ceil_mode = call.integer("ceil_mode", 0) != 0 && call.text("auto_pad", "NOTSET") == "NOTSET",
      .count_padding = call.integer("count_include_pad", 0) != 0};
  const auto pool = [&](const Value& image, const Slide& down, const Slide& across) {
    const auto op = call.op() == "MaxPool" ? ops::max_pool : ops::average_pool;
    const Value real = is_real(image.type()) ? image : build.cast(image, Type::f32);
    return build.cast({real.type(), op(build.graph, build.tensor(real), window_of(down, across), options)},
                      image.type());
  };
  const Value& x = call.input(0);
  if (slides.size() == 1) return build.merge_axes(pool(build.merge_axes(x, 2, 2), {}, slides[0]), 2, 4);
  if (slides.size() == 2) return pool(x, slides[0], slides[1]);
  const Value planes = pool(build.merge_axes(x, 1, 3), slides[1], slides[2]);
  const Size &height = planes.length(2), &width = planes.length(3);
  const Value y =
      pool(build.reshape(planes, {x.length(0), x.length(1), x.length(2), height * width}), slides[0], {});
  return build.reshape(y, {x.length(0), x.length(1), y.length(2), height, width});
}

Value convert_global_pool(Call& call) {
  const auto op = call.op() == "GlobalMaxPool" ? ops::global_max_pool : ops::global_average_pool;
  return {call.input(0).type(), op(call.build.graph, call.tensor(0))};
}

/// The mean square over neighbouring channels is an average pool with the channels as rows.
Value convert_lrn(Call& call) {
  Builder& build = call.build;
  const Value& x = call.input(0);
  Slide channels{.size = call.integer("size")};
  channels.share_padding(channels.size - 1, true);
  const Value squares = build.reshape(build.apply("mul", {x, x}), {x.length(0), 1, x.length(1), -1});
  const Value mean(x.type(), ops::average_pool(build.graph, build.tensor(squares), window_of(channels, {}),
                                               {.count_padding = true}));
  const Value scaled = build.apply("mul", {build.reshape(mean, x.shape()), call.real("alpha", 1e-4)});
  const Value base = build.apply("add", {scaled, call.real("bias", 1)});
  return build.apply("div", {x, build.apply("pow", {base, call.real("beta", 0.75)})});
}

Size scaled_length(const Size& length, double scale) {
  if (!(scale > 0 && scale <= kMaxElements))
    throw InputError("It has a scale of {}. Export the model again.", scale);
  // In single precision, as ONNX's shape inference has it.
  if (length.is_constant())
    return static_cast<int64_t>(static_cast<float>(length.min()) * static_cast<float>(scale));
  for (int64_t divisor = 1; divisor <= 64; divisor *= 2) {
    const double multiple = scale * static_cast<double>(divisor);
    if (multiple == std::floor(multiple)) return length * static_cast<int64_t>(multiple) / divisor;
  }
  throw Unsupported("a scale of {:.4} on a named dimension", scale);
}

ops::ResizeOptions resize_options(const Call& call) {
  using Options = ops::ResizeOptions;
  Options options{.mode = call.choice<Options::Mode>("mode", {"nearest", "linear", "cubic"})};
  if (call.opset() < 11) {
    options.coordinates = Options::Coordinates::asymmetric;
    options.rounding = Options::Rounding::floor;
    return options;
  }
  options.coordinates = call.choice<Options::Coordinates>(
      "coordinate_transformation_mode",
      {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"});
  options.rounding = call.choice<Options::Rounding>(
      "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  options.cubic_a = call.real("cubic_coeff_a", -0.75);
  options.exclude_outside = call.integer("exclude_outside", 0) != 0;
  return options;
}

Value convert_resize(Call& call) {
  const Value& x = call.input(0);
  ops::ResizeOptions options = resize_options(call);
  const bool by_sizes = call.has_input(3) && call.known(3).count() > 0;
  const Array& targets = call.has("scales") ? call.array("scales")
                                            : call.known(by_sizes            ? 3
                                                         : call.opset() < 11 ? 1
                                                                             : 2);
  const std::vector<int64_t> axes = call.integers("axes", axes_between(0, x.rank()));
  if (targets.count() != std::ssize(axes))
    throw InputError("It has {} scales or sizes for {} axes. Export the model again.", targets.count(),
                     axes.size());
  Shape shape = x.shape();
  if (!by_sizes) options.scales.assign(x.rank(), 1);
  for (int64_t i = 0; i < targets.count(); ++i) {
    const int axis = x.axis(axes[i]);
    if (!by_sizes) options.scales[axis] = targets.real(i);
    shape[axis] = by_sizes ? targets.size(i) : scaled_length(shape[axis], targets.real(i));
  }
  if (call.opset() < 11 && options.mode == ops::ResizeOptions::Mode::nearest &&
      std::ranges::any_of(options.scales, [](double scale) { return scale < 1; })) {
    throw Unsupported("shrinking by nearest neighbour before opset 11");
  }
  return {x.type(), ops::resize(call.build.graph, call.tensor(0), shape, options)};
}

}  // namespace

std::vector<Converter> image_converters() {
  const std::string window =
      "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations kernel_shape pads strides";
  return {{"Conv", convert_conv, "vkk", window + " group"},
          {"ConvTranspose", convert_conv_transpose, "vkk", window + " group output_padding output_shape"},
          {"MaxPool", convert_pool, "v", window + " ceil_mode storage_order"},
          {"AveragePool", convert_pool, "v", window + " ceil_mode count_include_pad"},
          {"GlobalMaxPool", convert_global_pool},
          {"GlobalAveragePool", convert_global_pool},
          {"LRN", convert_lrn, "v", "alpha beta bias size"},
          {"Upsample", convert_resize, "vk", "mode=nearest|linear scales", 7},
          {"Resize", convert_resize, "vkkk",
           "mode=nearest|linear|cubic nearest_mode=round_prefer_floor|round_prefer_ceil|floor|ceil "
           "coordinate_transformation_mode=half_pixel|pytorch_half_pixel|align_corners|asymmetric|tf_half_"
           "pixel_for_nn "
           "antialias=0 axes cubic_coeff_a exclude_outside extrapolation_value "
           "keep_aspect_ratio_policy=stretch"}};
}

}  // namespace archtune::onnx
