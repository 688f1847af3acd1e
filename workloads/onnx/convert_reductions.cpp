// Reductions, softmax and the norms.
#include <algorithm>

#include "workloads/onnx/call.h"

namespace archtune::onnx {
namespace {

using ops::Reduction;

template <Reduction kReduction>
Value convert_reduce(Call& call) {
  Value x = call.input(0);
  const std::vector<int64_t> axes = call.axes("axes", 1, x.rank());
  if (axes.empty() && call.integer("noop_with_empty_axes", 0) != 0) {
    // Each element is reduced by itself, which for some ops still squares it or takes its logarithm.
    return call.build.reduce(call.build.merge_axes(x, x.rank(), x.rank()), kReduction, {-1}, false);
  }
  if (x.type() == Type::boolean) x = call.build.cast(x, Type::i32);
  return call.build.cast(call.build.reduce(x, kReduction, axes, call.integer("keepdims", 1) != 0),
                         call.input(0).type());
}

Value convert_arg(Call& call) {
  const ops::ArgOptions options{.keep_axis = call.integer("keepdims", 1) != 0,
                                .last = call.integer("select_last_index", 0) != 0};
  const auto op = call.op() == "ArgMax" ? ops::argmax : ops::argmin;
  return {Type::i64, op(call.build.graph, call.tensor(0), call.integer("axis", 0), options)};
}

/// Undoes the widening of a softmax's or norm's input, since their results are small again.
Value in_usual_storage(Builder& build, Type type, const Tensor& y) {
  return {type, ops::cast(build.graph, y, build.storage_of(type))};
}

Value convert_softmax(Call& call) {
  Builder& build = call.build;
  const Value& x = call.input(0);
  // Before opset 13, a row is everything from the axis on.
  const bool merges = call.opset() < 13;
  const int axis = x.axis(call.integer("axis", merges ? 1 : -1));
  const Tensor rows = build.tensor(merges ? build.merge_axes(x, axis, x.rank()) : x);
  return build.reshape(call.op() == "Softmax"
                           ? in_usual_storage(build, x.type(), ops::softmax(build.graph, rows, axis))
                           : Value(x.type(), ops::log_softmax(build.graph, rows, axis)),
                       x.shape());
}

Value normalized(Builder& build, const Value& x, bool centred, int64_t axis, double epsilon) {
  const auto norm = centred ? ops::layer_norm : ops::rms_norm;
  return in_usual_storage(build, x.type(),
                          norm(build.graph, build.tensor(x), {.axis = axis, .epsilon = epsilon}));
}

/// The scale and bias fuse into the norm's kernel.
Value scaled_and_shifted(Call& call, Value y, size_t scale, size_t bias) {
  if (call.has_input(scale)) y = call.build.apply("mul", {y, call.input(scale)});
  return call.has_input(bias) ? call.build.apply("add", {y, call.input(bias)}) : y;
}

Value convert_layer_norm(Call& call) {
  Builder& build = call.build;
  const Value& x = call.input(0);
  const int axis = x.axis(call.integer("axis", -1));
  const double epsilon = call.real("epsilon", 1e-5);
  if (call.wants_output(1) || call.wants_output(2)) {
    const std::vector<int64_t> axes = axes_between(axis, x.rank());
    const Value wide = build.cast(x, Type::f32), mean = build.reduce(wide, Reduction::mean, axes, true);
    const Value deviation = build.apply("sub", {wide, mean});
    const Value variance =
        build.reduce(build.apply("mul", {deviation, deviation}), Reduction::mean, axes, true);
    call.set_output(1, mean);
    call.set_output(2, build.apply("rsqrt", {build.apply("add", {variance, epsilon})}));
  }
  return scaled_and_shifted(call, normalized(build, x, call.op() == "LayerNormalization", axis, epsilon), 1,
                            2);
}

/// ONNX Runtime's: the inputs are x, skip, scale, [beta,] bias, and the fourth output is their sum.
Value convert_skip_norm(Call& call) {
  if (call.wants_output(1) || call.wants_output(2)) throw Unsupported("outputs 2 and 3");
  const bool centred = call.op().ends_with("SkipLayerNormalization");
  const size_t bias = centred ? 4 : 3;
  Value sum = call.build.apply("add", {call.input(0), call.input(1)});
  if (call.has_input(bias)) sum = call.build.apply("add", {sum, call.input(bias)});
  call.set_output(3, sum);
  return scaled_and_shifted(call, normalized(call.build, sum, centred, -1, call.real("epsilon", 1e-12)), 2,
                            centred ? 3 : SIZE_MAX);
}

Value per_channel(Builder& build, const Value& x, const Value& scale, const Value& bias) {
  const int axis = std::min(1, x.rank() - 1);
  const Value scaled = build.apply("mul", {x, build.along_axis(scale, axis, x.rank())});
  return build.apply("add", {scaled, build.along_axis(bias, axis, x.rank())});
}

Value convert_batch_norm(Call& call) {
  const auto [scale, bias] = batch_norm_affine(call);
  const Type type = call.input(0).type();
  return per_channel(call.build, call.input(0), call.build.cast(scale, type), call.build.cast(bias, type));
}

/// An instance norm is a group norm with a group for each channel.
Value convert_group_norm(Call& call) {
  Builder& build = call.build;
  const Value& x = call.input(0);
  const Size groups = call.has("num_groups") ? call.integer("num_groups") : x.length(1);
  const Value grouped = build.reshape(
      x, {x.length(0), groups, x.length(1) / groups, product_of(std::span(x.shape()).subspan(2))});
  const Value y = build.reshape(normalized(build, grouped, true, 2, call.real("epsilon", 1e-5)), x.shape());
  return per_channel(build, y, call.input(1), call.input(2));
}

Value convert_lp_norm(Call& call) {
  const Reduction norm = call.integer("p", 2) == 1 ? Reduction::l1 : Reduction::l2;
  const Value length = call.build.reduce(call.input(0), norm, {call.integer("axis", -1)}, true);
  const Value divisor = call.build.apply("where", {call.build.apply("equal", {length, 0.0}), 1.0, length});
  return call.build.apply("div", {call.input(0), divisor});
}

Value convert_mean_variance_norm(Call& call) {
  Builder& build = call.build;
  const std::vector<int64_t> axes = call.integers("axes", {0, 2, 3});
  const Value deviation =
      build.apply("sub", {call.input(0), build.reduce(call.input(0), Reduction::mean, axes, true)});
  const Value variance =
      build.reduce(build.apply("mul", {deviation, deviation}), Reduction::mean, axes, true);
  return build.apply("div", {deviation, build.apply("add", {build.apply("sqrt", {variance}), 1e-9})});
}

/// The first axis of a ReduceMean that keeps its axes and runs over all from there to the last.
std::optional<int64_t> first_of_trailing_axes(const Call& mean) {
  const int rank = mean.input(0).rank();
  std::vector<int64_t> axes = mean.axes("axes", 1, rank);
  std::ranges::sort(axes);
  if (axes.empty() || axes != axes_between(axes[0], rank) || mean.integer("keepdims", 1) == 0)
    return std::nullopt;
  return axes[0];
}

bool input_equals(const Call& call, size_t index, double value) {
  const Array* array = call.constant(index);
  return array != nullptr && array->count() == 1 && array->shape().size() <= 1 && array->real(0) == value;
}

/// The Sqrt that the call divides its first input by, directly or as a product with its reciprocal.
std::optional<Call> dividing_root(const Call& call) {
  if (call.op() == "Div") return call.producer(1, "Sqrt");
  if (call.op() != "Mul") return std::nullopt;
  if (const auto inverse = call.producer(1, "Reciprocal")) return inverse->producer(0, "Sqrt");
  const auto quotient = call.producer(1, "Div");
  return quotient && input_equals(*quotient, 0, 1) ? quotient->producer(1, "Sqrt") : std::nullopt;
}

bool averages_square_of(const Call& mean, const Call& call) {
  if (const auto power = mean.producer(0, "Pow"))
    return power->same_input(0, call, 0) && input_equals(*power, 1, 2);
  const auto product = mean.producer(0, "Mul");
  return product && product->same_input(0, call, 0) && product->same_input(1, call, 0);
}

}  // namespace

// The nodes that it replaces were added to the graph, which drops them unless something else reads them.
std::optional<Value> spelled_out_norm(Call& call) {
  const auto root = dividing_root(call);
  const auto sum = root ? root->producer(0, "Add") : std::nullopt;
  const auto variance = sum ? sum->producer(0, "ReduceMean") : std::nullopt;
  if (!variance || call.input(0).known() != nullptr || !averages_square_of(*variance, call))
    return std::nullopt;
  const Array* epsilon = sum->constant(1);
  const auto axis = first_of_trailing_axes(*variance);
  if (!axis || epsilon == nullptr || epsilon->count() != 1 || call.input(1).rank() != call.input(0).rank())
    return std::nullopt;
  const auto deviation = call.producer(0, "Sub");
  const auto mean = deviation ? deviation->producer(1, "ReduceMean") : std::nullopt;
  const bool centred = mean && mean->same_input(0, *deviation, 0) && first_of_trailing_axes(*mean) == axis;
  return normalized(call.build, centred ? mean->input(0) : call.input(0), centred, *axis, epsilon->real(0));
}

std::pair<Value, Value> batch_norm_affine(const Call& call) {
  Builder& build = call.build;
  const auto wide = [&](size_t index) { return build.cast(call.input(index), Type::f32); };
  const Value deviation = build.apply("sqrt", {build.apply("add", {wide(4), call.real("epsilon", 1e-5)})});
  const Value scale = build.apply("div", {wide(1), deviation});
  return {scale, build.apply("sub", {wide(2), build.apply("mul", {wide(3), scale})})};
}

std::vector<Converter> reduction_converters() {
  const std::string reduce = "axes keepdims noop_with_empty_axes", norm = "axis epsilon stash_type";
  return {{"ReduceSum", convert_reduce<Reduction::sum>, "vk", reduce},
          {"ReduceMean", convert_reduce<Reduction::mean>, "vk", reduce},
          {"ReduceMax", convert_reduce<Reduction::max>, "vk", reduce},
          {"ReduceMin", convert_reduce<Reduction::min>, "vk", reduce},
          {"ReduceProd", convert_reduce<Reduction::product>, "vk", reduce},
          {"ReduceSumSquare", convert_reduce<Reduction::sum_of_squares>, "vk", reduce},
          {"ReduceL1", convert_reduce<Reduction::l1>, "vk", reduce},
          {"ReduceL2", convert_reduce<Reduction::l2>, "vk", reduce},
          {"ReduceLogSum", convert_reduce<Reduction::log_sum>, "vk", reduce},
          {"ReduceLogSumExp", convert_reduce<Reduction::log_sum_exp>, "vk", reduce},
          {"ArgMax", convert_arg, "v", "axis keepdims select_last_index"},
          {"ArgMin", convert_arg, "v", "axis keepdims select_last_index"},
          {"Softmax", convert_softmax, "v", "axis"},
          {"LogSoftmax", convert_softmax, "v", "axis"},
          {"LayerNormalization", convert_layer_norm, "vvv", norm, 1, 3},
          {"RMSNormalization", convert_layer_norm, "vv", norm},
          {"SimplifiedLayerNormalization", convert_layer_norm, "vv", norm},
          {"com.microsoft.SkipLayerNormalization", convert_skip_norm, "vvvvv", "epsilon", 1, 4},
          {"com.microsoft.SkipSimplifiedLayerNormalization", convert_skip_norm, "vvvv", "epsilon", 1, 4},
          {"BatchNormalization", convert_batch_norm, "vvvvv",
           "epsilon momentum spatial=1 is_test=1 training_mode=0"},
          {"InstanceNormalization", convert_group_norm, "vvv", "epsilon"},
          {"GroupNormalization", convert_group_norm, "vvv", "epsilon num_groups stash_type", 21},
          {"LpNormalization", convert_lp_norm, "v", "axis p=1|2"},
          {"MeanVarianceNormalization", convert_mean_variance_norm, "v", "axes"}};
}

}  // namespace archtune::onnx
