// Arithmetic, activations, casts and quantization.
#include <algorithm>
#include <cmath>

#include "workloads/onnx/call.h"

namespace archtune::onnx {
namespace {

/// An op that is one of `ops::elementwise`'s: on its inputs, then on these attributes.
struct DirectOp {
  std::string_view op, name, inputs = "v";
  std::vector<std::pair<std::string_view, double>> parameters;
};

const std::vector<DirectOp>& direct_ops() {
  static const std::vector<DirectOp> table{
      {"Abs", "abs"},
      {"Acos", "acos"},
      {"Acosh", "acosh"},
      {"Asin", "asin"},
      {"Asinh", "asinh"},
      {"Atan", "atan"},
      {"Atanh", "atanh"},
      {"BitwiseNot", "bit_not"},
      {"Ceil", "ceil"},
      {"Cos", "cos"},
      {"Cosh", "cosh"},
      {"Erf", "erf"},
      {"Exp", "exp"},
      {"Floor", "floor"},
      {"HardSwish", "hard_swish"},
      {"IsNaN", "is_nan"},
      {"Log", "log"},
      {"Mish", "mish"},
      {"Neg", "neg"},
      {"Not", "not"},
      {"Reciprocal", "reciprocal"},
      {"Relu", "relu"},
      {"Round", "round"},
      {"Sigmoid", "sigmoid"},
      {"Sign", "sign"},
      {"Sin", "sin"},
      {"Sinh", "sinh"},
      {"Softplus", "softplus"},
      {"Softsign", "softsign"},
      {"Sqrt", "sqrt"},
      {"Tan", "tan"},
      {"Tanh", "tanh"},
      {"com.microsoft.Gelu", "gelu"},
      {"Add", "add", "vv"},
      {"And", "and", "vv"},
      {"BitwiseAnd", "bit_and", "vv"},
      {"BitwiseOr", "bit_or", "vv"},
      {"BitwiseXor", "bit_xor", "vv"},
      {"Div", "div", "vv"},
      {"Equal", "equal", "vv"},
      {"Greater", "greater", "vv"},
      {"GreaterOrEqual", "greater_equal", "vv"},
      {"Less", "less", "vv"},
      {"LessOrEqual", "less_equal", "vv"},
      {"Mul", "mul", "vv"},
      {"Or", "or", "vv"},
      {"Sub", "sub", "vv"},
      {"Xor", "xor", "vv"},
      {"Where", "where", "vvv"},
      {"Celu", "celu", "v", {{"alpha", 1}}},
      {"Elu", "elu", "v", {{"alpha", 1}}},
      {"HardSigmoid", "hard_sigmoid", "v", {{"alpha", 0.2}, {"beta", 0.5}}},
      {"LeakyRelu", "leaky_relu", "v", {{"alpha", 0.01}}},
      {"Selu", "selu", "v", {{"alpha", 1.6732632423543772}, {"gamma", 1.0507009873554805}}},
      {"Shrink", "shrink", "v", {{"lambd", 0.5}, {"bias", 0}}},
      {"ThresholdedRelu", "thresholded_relu", "v", {{"alpha", 1}}}};
  return table;
}

Value convert_direct(Call& call) {
  if (auto norm = spelled_out_norm(call)) return *std::move(norm);
  const DirectOp& direct = *std::ranges::find(direct_ops(), call.op(), &DirectOp::op);
  std::vector<Builder::Operand> operands;
  operands.reserve(direct.inputs.size() + direct.parameters.size());
  for (size_t index = 0; index < direct.inputs.size(); ++index) operands.emplace_back(call.input(index));
  for (const auto& [attribute, fallback] : direct.parameters)
    operands.emplace_back(call.real(attribute, fallback));
  return call.build.apply(direct.name, operands);
}

Value convert_variadic(Call& call) {
  const std::vector<Value> values = call.inputs();
  const char* name = call.op() == "Max" ? "max" : call.op() == "Min" ? "min" : "add";
  Value result = values[0];
  for (size_t index = 1; index < values.size(); ++index)
    result = call.build.apply(name, {result, values[index]});
  return call.op() == "Mean" ? call.build.apply("div", {result, static_cast<double>(values.size())}) : result;
}

Value convert_pow(Call& call) {
  const Value &base = call.input(0), &exponent = call.input(1);
  if (is_real(base.type()) || !is_real(exponent.type()))
    return call.build.apply("pow", {base, call.build.cast(exponent, base.type())});
  // A whole exponent goes the integer way, since the device's float power may fall just short of an integer.
  Builder& build = call.build;
  const Value power = build.apply("pow", {build.cast(base, exponent.type()), exponent});
  const Value whole = build.apply("equal", {build.apply("floor", {exponent}), exponent});
  return build.apply("where", {whole, build.apply("pow", {base, build.cast(exponent, base.type())}),
                               build.cast(power, base.type())});
}

Value convert_clip(Call& call) {
  std::vector<Builder::Operand> operands{call.input(0)};
  std::string_view name;
  for (const size_t index : {1, 2}) {
    const char* bound = index == 1 ? "min" : "max";
    if (call.has_input(index)) {
      operands.emplace_back(call.input(index));
    } else if (call.has(bound)) {
      operands.emplace_back(call.real(bound, 0));
    } else {
      continue;
    }
    name = !name.empty() ? "clip" : index == 1 ? "max" : "min";
  }
  return name.empty() ? call.input(0) : call.build.apply(name, operands);
}

Value convert_is_inf(Call& call) {
  const Value& x = call.input(0);
  const Value infinite = call.build.apply("is_inf", {x});
  const bool negative = call.integer("detect_negative", 1) != 0,
             positive = call.integer("detect_positive", 1) != 0;
  if (negative == positive) return call.build.apply("and", {infinite, positive ? 1.0 : 0.0});
  return call.build.apply("and", {infinite, call.build.apply(negative ? "less" : "greater", {x, 0.0})});
}

Value convert_dropout(Call& call) {
  if (call.has_input(2) && call.scalar(2) != 0) throw Unsupported("training_mode");
  if (call.wants_output(1))
    call.set_output(1, call.build.expand(Value::number(Type::boolean, 1), call.input(0).shape()));
  return call.input(0);
}

Value convert_swish(Call& call) {
  const Value scaled =
      call.build.apply("mul", {call.input(0), call.real("alpha", call.op() == "Swish" ? 1 : 1.702)});
  return call.build.apply("mul", {call.input(0), call.build.apply("sigmoid", {scaled})});
}

Value convert_biased_gelu(Call& call) {
  const Value x = call.has_input(1) ? call.build.apply("add", {call.input(0), call.input(1)}) : call.input(0);
  return call.build.apply(call.op().ends_with("FastGelu") ? "gelu_tanh" : "gelu", {x});
}

/// A scale or zero point, for the whole tensor or along an axis, as a float that broadcasts.
Value quantization_parameter(Call& call, size_t index) {
  if (!call.has_input(index)) return Value::number(call.input(1).type(), 0);
  const Value value = call.build.cast(call.input(index), call.input(1).type());
  if (product_of(value.shape()) == 1) return call.build.reshape(value, {});
  return call.build.along_axis(value, static_cast<int>(call.integer("axis", 1)), call.input(0).rank());
}

Value convert_dequantize(Call& call) {
  const Value x = call.build.cast(call.input(0), call.input(1).type());
  return call.build.apply("mul", {call.build.apply("sub", {x, quantization_parameter(call, 2)}),
                                  quantization_parameter(call, 1)});
}

Value convert_quantize(Call& call) {
  Builder& build = call.build;
  const Type type = call.has_input(2) ? call.input(2).type() : Type::u8;
  const auto [low, high] = info_of(type).range;
  const Value steps =
      build.apply("round", {build.apply("div", {call.input(0), quantization_parameter(call, 1)})});
  const Value shifted = build.apply("add", {steps, quantization_parameter(call, 2)});
  return build.cast(build.apply("clip", {shifted, static_cast<double>(low), static_cast<double>(high)}),
                    type);
}

}  // namespace

std::vector<Converter> elementwise_converters() {
  std::vector<Converter> converters{
      {"Max", convert_variadic, "*"},
      {"Min", convert_variadic, "*"},
      {"Sum", convert_variadic, "*"},
      {"Mean", convert_variadic, "*"},
      {"Pow", convert_pow, "vv", "broadcast"},
      {"Clip", convert_clip, "vvv", "min max"},
      {"IsInf", convert_is_inf, "v", "detect_negative detect_positive"},
      {"Dropout", convert_dropout, "vvk", "ratio seed", 7, 2},
      {"Identity", [](Call& call) { return call.input(0); }},
      {"Swish", convert_swish, "v", "alpha"},
      {"com.microsoft.QuickGelu", convert_swish, "v", "alpha"},
      {"com.microsoft.BiasGelu", convert_biased_gelu, "vv"},
      {"com.microsoft.FastGelu", convert_biased_gelu, "vv"},
      {"Gelu",
       [](Call& call) {
         return call.build.apply(call.text("approximate", "none") == "tanh" ? "gelu_tanh" : "gelu",
                                 {call.input(0)});
       },
       "v", "approximate=none|tanh"},
      {"PRelu",
       [](Call& call) {
         const Value& x = call.input(0);
         return call.build.apply(
             "where", {call.build.apply("less", {x, 0.0}), call.build.apply("mul", {x, call.input(1)}), x});
       },
       "vv", "", 7},
      {"Mod",
       [](Call& call) {
         return call.build.apply(call.integer("fmod", 0) != 0 ? "fmod" : "mod",
                                 {call.input(0), call.input(1)});
       },
       "vv", "fmod"},
      {"BitShift",
       [](Call& call) {
         return call.build.apply(call.text("direction", "") == "LEFT" ? "shift_left" : "shift_right",
                                 {call.input(0), call.input(1)});
       },
       "vv", "direction=LEFT|RIGHT"},
      {"Cast",
       [](Call& call) { return call.build.cast(call.input(0), static_cast<Type>(call.integer("to"))); }, "v",
       "to saturate round_mode", 6},
      {"CastLike", [](Call& call) { return call.build.cast(call.input(0), call.input(1).type()); }, "vv",
       "saturate round_mode"},
      {"DequantizeLinear", convert_dequantize, "vvv", "axis block_size=0 output_dtype=0"},
      {"QuantizeLinear", convert_quantize, "vvv", "axis block_size=0 output_dtype=0 precision=0 saturate"}};
  for (const DirectOp& direct : direct_ops()) {
    // Before opset 7, `broadcast` without `axis` meant what broadcasting means now.
    std::string attributes = "broadcast";
    for (const auto& [attribute, fallback] : direct.parameters) attributes += fmt::format(" {}", attribute);
    converters.push_back({direct.op, convert_direct, direct.inputs, attributes});
  }
  return converters;
}

}  // namespace archtune::onnx
