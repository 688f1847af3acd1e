// The element-wise ops. The functions that their formulas call are in shaders/common/functions.glsl.
#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "vkbackend/ops/ops.h"

namespace archtune::ops {
namespace {

enum Takes : unsigned {
  kFloats = 1,
  kIntegers = 2,
  kBooleans = 4,
  kNumbers = kFloats | kIntegers,
  kAnyType = 7
};

struct ElementwiseFormula {
  std::string_view name;
  Takes takes;
  std::string_view glsl;
  /// The GLSL gives a bvec4.
  bool compares = false;
};

constexpr ElementwiseFormula kFormulas[]{
    {"ceil", kFloats, "ceil({0})"},
    {"floor", kFloats, "floor({0})"},
    {"round", kFloats, "roundEven({0})"},
    {"reciprocal", kFloats, "1.0 / {0}"},
    {"sqrt", kFloats, "sqrt({0})"},
    {"rsqrt", kFloats, "inversesqrt({0})"},
    {"exp", kFloats, "exp({0})"},
    {"log", kFloats, "log({0})"},
    {"sin", kFloats, "turned_sine({0}, 0)"},
    {"cos", kFloats, "turned_sine({0}, 1)"},
    {"tan", kFloats, "turned_sine({0}, 0) / turned_sine({0}, 1)"},
    {"asin", kFloats, "exact_atan({0} / sqrt((1.0 - {0}) * (1.0 + {0})))"},
    {"acos", kFloats, "2.0 * exact_atan(sqrt((1.0 - {0}) / (1.0 + {0})))"},
    {"atan", kFloats, "exact_atan({0})"},
    {"sinh", kFloats, "exact_sinh({0})"},
    {"cosh", kFloats, "0.5 * (exp({0}) + exp(-{0}))"},
    {"tanh", kFloats, "exact_tanh({0})"},
    {"asinh", kFloats, "exact_asinh({0})"},
    {"acosh", kFloats, "exact_acosh({0})"},
    {"atanh", kFloats, "0.5 * (log1p({0}) - log1p(-{0}))"},
    {"erf", kFloats, "erf({0})"},
    {"sigmoid", kFloats, "sigmoid({0})"},
    {"silu", kFloats, "{0} * sigmoid({0})"},
    {"gelu", kFloats, "{0} * (0.5 + 0.5 * erf({0} * 0.70710678))"},
    {"gelu_tanh", kFloats, "{0} * sigmoid({0} * (1.59576912 + 0.07135482 * {0} * {0}))"},
    {"softplus", kFloats, "softplus({0})"},
    {"softsign", kFloats, "{0} / (1.0 + abs({0}))"},
    {"mish", kFloats, "{0} * exact_tanh(softplus({0}))"},
    {"hard_swish", kFloats, "{0} * clamp({0} * (1.0 / 6) + 0.5, 0.0, 1.0)"},
    {"is_nan", kFloats, "is_nan({0})", true},
    {"is_inf", kFloats, "is_inf({0})", true},
    {"leaky_relu", kFloats, "if_below({0}, 0.0, {1} * {0}, {0})"},
    {"elu", kFloats, "if_below({0}, 0.0, {1} * expm1({0}), {0})"},
    {"celu", kFloats, "if_below({0}, 0.0, {1} * expm1({0} / {1}), {0})"},
    {"selu", kFloats, "{2} * if_below({0}, 0.0, {1} * expm1({0}), {0})"},
    {"hard_sigmoid", kFloats, "clamp({1} * {0} + {2}, 0.0, 1.0)"},
    {"thresholded_relu", kFloats, "mix(vec4(0), {0}, greaterThan({0}, {1}))"},
    {"shrink", kFloats,
     "mix(mix(vec4(0), {0} - {2}, greaterThan({0}, {1})), {0} + {2}, lessThan({0}, -{1}))"},
    {"abs", kNumbers, "abs({0})"},
    {"neg", kNumbers, "-{0}"},
    {"sign", kNumbers, "sign({0})"},
    {"relu", kNumbers, "max({0}, 0)"},
    {"clip", kNumbers, "min(max({0}, {1}), {2})"},
    {"add", kNumbers, "{0} + {1}"},
    {"sub", kNumbers, "{0} - {1}"},
    {"mul", kNumbers, "{0} * {1}"},
    {"div", kNumbers, "quotient({0}, {1})"},
    {"pow", kNumbers, "power({0}, {1})"},
    {"min", kNumbers, "min({0}, {1})"},
    {"max", kNumbers, "max({0}, {1})"},
    {"mod", kNumbers, "modulo({0}, {1})"},
    {"fmod", kNumbers, "remainder({0}, {1})"},
    {"equal", kAnyType, "equal({0}, {1})", true},
    {"not_equal", kAnyType, "not(equal({0}, {1}))", true},
    {"less", kNumbers, "lessThan({0}, {1})", true},
    {"less_equal", kNumbers, "lessThanEqual({0}, {1})", true},
    {"greater", kNumbers, "greaterThan({0}, {1})", true},
    {"greater_equal", kNumbers, "greaterThanEqual({0}, {1})", true},
    {"bit_not", kIntegers, "~{0}"},
    {"bit_and", kIntegers, "{0} & {1}"},
    {"bit_or", kIntegers, "{0} | {1}"},
    {"bit_xor", kIntegers, "{0} ^ {1}"},
    {"shift_left", kIntegers, "mix(ivec4(0), {0} << ({1} & 31), lessThan(uvec4({1}), uvec4(32)))"},
    {"shift_right", kIntegers, "{0} >> min(uvec4({1}), 31u)"},
    {"not", kBooleans, "{0} ^ 1"},
    {"and", kBooleans, "{0} & {1}"},
    {"or", kBooleans, "{0} | {1}"},
    {"xor", kBooleans, "{0} ^ {1}"},
    {"where", kAnyType, "mix({2}, {1}, bvec4({0}))"},
};

/// These keep the scale of their operands, and have no jumps or poles.
constexpr std::string_view kSteadyFormulas[]{"add",       "sub",        "mul",        "neg",      "abs",
                                             "where",     "relu",       "leaky_relu", "silu",     "gelu",
                                             "gelu_tanh", "hard_swish", "mish",       "softplus", "elu"};

Takes kind_of(DType dtype) { return is_float(dtype) ? kFloats : dtype == DType::i32 ? kIntegers : kBooleans; }

/// The value of an operand that is one known number.
std::optional<double> number_in(const ComputeGraph& graph, const Operand& operand) {
  if (const auto* size = std::get_if<Size>(&operand))
    return size->is_constant() ? std::optional<double>(size->min()) : std::nullopt;
  const auto* tensor = std::get_if<Tensor>(&operand);
  if (tensor == nullptr) return std::get<double>(operand);
  const auto& data = graph.block_of(*tensor).data;
  return data != nullptr && data->count() == 1 ? std::optional(data->at(0)) : std::nullopt;
}

/// That of the tensors; or else of the constants, the numbers or the Sizes.
DType common_type(const ComputeGraph& graph, std::span<const Operand> operands) {
  std::pair<int, DType> best{-1, DType::f32};
  for (const Operand& operand : operands) {
    const auto* tensor = std::get_if<Tensor>(&operand);
    const bool number = std::holds_alternative<double>(operand);
    const int say = tensor == nullptr ? (number ? 1 : 0) : number_in(graph, operand) ? 2 : 3;
    const DType dtype = tensor != nullptr ? tensor->dtype : number ? DType::f32 : DType::i32;
    if (say > best.first || (say == best.first && dtype == DType::f32)) best = {say, dtype};
  }
  return best.second;
}

/// Appends an operand that the formula wants as `dtype`, and grows `shape` to hold it.
void add_operand(const ComputeGraph& graph, Step& step, Shape& shape, const Operand& operand, DType dtype) {
  const auto* tensor = std::get_if<Tensor>(&operand);
  if (tensor != nullptr) shape = broadcast_shapes(shape, tensor->shape);
  if (const auto number = number_in(graph, operand)) {
    const bool boolean = dtype == DType::boolean;
    if (!is_float(dtype) &&
        *number != std::clamp(std::trunc(*number), boolean ? 0 : -0x1p31, boolean ? 1 : 0x1p31 - 1))
      throw InputError("{} was given {}, which {} cannot hold. Cast the tensors first.", step.name, *number,
                       name_of(dtype));
    step.operands.emplace_back(Step::Scalar{dtype, *number});
    return;
  }
  const DType given = tensor != nullptr ? tensor->dtype : is_float(dtype) ? dtype : DType::i32;
  if (kind_of(given) != kind_of(dtype))
    throw InputError("{} was given {} where it needs {}. Cast it first.", step.name, name_of(given),
                     name_of(dtype));
  if (tensor != nullptr) {
    step.operands.emplace_back(*tensor);
    return;
  }
  const std::string slot = fmt::format("{{{}}}", step.operands.size());
  for (size_t at = step.formula.size(); is_float(dtype) && at-- > 0;) {
    if (step.formula.compare(at, slot.size(), slot) == 0)
      step.formula.replace(at, slot.size(), "vec4(" + slot + ")");
  }
  step.operands.emplace_back(std::get<Size>(operand));
}

}  // namespace

Tensor elementwise(ComputeGraph& graph, std::string_view name, std::vector<Operand> operands) {
  const auto* formula = std::ranges::find(kFormulas, name, &ElementwiseFormula::name);
  if (formula == std::end(kFormulas))
    throw InputError("There is no element-wise op '{}'. Use one from `elementwise_names`.", name);
  size_t needed = 1;
  while (formula->glsl.find(fmt::format("{{{}}}", needed)) != std::string_view::npos) ++needed;
  if (operands.size() != needed)
    throw InputError("{} was given {} operands. Give it {}.", name, operands.size(), needed);

  const size_t conditions = name == "where" ? 1 : 0;
  const DType dtype = common_type(graph, std::span(operands).subspan(conditions));
  if ((formula->takes & kind_of(dtype)) == 0)
    throw InputError("{} does not work on {}. Cast its operands first.", name, name_of(dtype));
  Step step{std::string(name),
            formula->compares ? fmt::format("ivec4({})", formula->glsl) : std::string(formula->glsl),
            formula->compares ? DType::boolean : dtype};
  Shape shape;
  for (size_t i = 0; i < needed; ++i)
    add_operand(graph, step, shape, operands[i], i < conditions ? DType::boolean : dtype);
  const bool scales = name == "div" && std::holds_alternative<Step::Scalar>(step.operands[1]);
  step.magnifies_error = is_float(dtype) && !scales && std::ranges::count(kSteadyFormulas, name) == 0;
  return apply(graph, std::move(step), shape);
}

std::vector<std::string_view> elementwise_names() {
  std::vector<std::string_view> names(std::size(kFormulas));
  std::ranges::transform(kFormulas, names.begin(), &ElementwiseFormula::name);
  return names;
}

Tensor cast(ComputeGraph& graph, const Tensor& x, DType dtype) {
  if (x.dtype == dtype) return x;
  const char* formula = dtype == DType::f32       ? "vec4({0})"
                        : dtype == DType::f16     ? "unpack_halves(pack_halves(saturate_half(vec4({0}))))"
                        : dtype == DType::boolean ? "ivec4(not(equal(vec4({0}), vec4(0))))"
                        : is_float(x.dtype)       ? "to_integer({0})"
                                                  : "{0}";
  return apply(graph, {"cast", formula, dtype, {x}, is_float(x.dtype) && !is_float(dtype)});
}

Tensor full(ComputeGraph& graph, DType dtype, const Shape& shape, const Operand& value) {
  Step step{"copy", "{0}", dtype};
  Shape grown = shape;
  add_operand(graph, step, grown, value, dtype);
  return apply(graph, std::move(step), grown);
}

Tensor iota(ComputeGraph& graph, const Size& count) {
  // It fuses only into nodes of its own shape, and with one axis an address is an index.
  return apply(graph, {"iota", "address + ivec4(0, 1, 2, 3)", DType::i32}, {count});
}

}  // namespace archtune::ops
