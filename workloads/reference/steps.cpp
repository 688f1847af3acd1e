#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "support/error.h"
#include "workloads/reference/formula.h"

namespace archtune::reference {
namespace {

using In = const Arguments&;

int64_t whole(double value) { return static_cast<int64_t>(value); }
double wrapped(int64_t value) { return static_cast<int32_t>(value); }
double truth(bool value) { return value ? 1 : 0; }
double logistic(double x) { return 1 / (1 + std::exp(-x)); }
double soft_plus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }
double between_0_and_1(double x) { return std::clamp(x, 0.0, 1.0); }

double power(In a) {
  if (is_float(a.dtype)) return std::pow(a.x, a.y);
  if (a.y < 0) return std::abs(a.x) == 1 ? std::pow(a.x, a.y) : 0;
  uint32_t result = 1;
  for (int bit = 30; bit >= 0; --bit)
    result *= result * ((whole(a.y) >> bit & 1) != 0 ? static_cast<uint32_t>(whole(a.x)) : 1);
  return wrapped(result);
}

double remainder_toward_zero(In a) { return !is_float(a.dtype) && a.y == 0 ? 0 : std::fmod(a.x, a.y); }

double converted(In a) {
  if (a.dtype == DType::boolean) return truth(a.x != 0);
  if (a.dtype == DType::f16) return float_from_half(half_from_float(static_cast<float>(a.x)));
  if (a.dtype == DType::f32) return a.x;
  return std::isnan(a.x) ? 0 : std::clamp(std::trunc(a.x), -0x1p31, 0x1p31 - 1);
}

const std::map<std::string_view, StepFunction> kStepFunctions{
    {"copy", [](In a) { return a.x; }},
    {"cast", converted},
    {"iota", [](In a) { return static_cast<double>(a.first_coordinate); }},
    {"where", [](In a) { return a.x != 0 ? a.y : a.z; }},
    {"ceil", [](In a) { return std::ceil(a.x); }},
    {"floor", [](In a) { return std::floor(a.x); }},
    {"round", [](In a) { return std::nearbyint(a.x); }},
    {"reciprocal", [](In a) { return 1 / a.x; }},
    {"sqrt", [](In a) { return std::sqrt(a.x); }},
    {"rsqrt", [](In a) { return 1 / std::sqrt(a.x); }},
    {"exp", [](In a) { return std::exp(a.x); }},
    {"log", [](In a) { return std::log(a.x); }},
    {"sin", [](In a) { return std::sin(a.x); }},
    {"cos", [](In a) { return std::cos(a.x); }},
    {"tan", [](In a) { return std::tan(a.x); }},
    {"asin", [](In a) { return std::asin(a.x); }},
    {"acos", [](In a) { return std::acos(a.x); }},
    {"atan", [](In a) { return std::atan(a.x); }},
    {"sinh", [](In a) { return std::sinh(a.x); }},
    {"cosh", [](In a) { return std::cosh(a.x); }},
    {"tanh", [](In a) { return std::tanh(a.x); }},
    {"asinh", [](In a) { return std::asinh(a.x); }},
    {"acosh", [](In a) { return std::acosh(a.x); }},
    {"atanh", [](In a) { return std::atanh(a.x); }},
    {"erf", [](In a) { return std::erf(a.x); }},
    {"sigmoid", [](In a) { return logistic(a.x); }},
    {"silu", [](In a) { return a.x * logistic(a.x); }},
    {"gelu", [](In a) { return a.x / 2 * (1 + std::erf(a.x / std::numbers::sqrt2)); }},
    {"gelu_tanh",
     [](In a) {
       return a.x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (a.x + 0.044715 * a.x * a.x * a.x)));
     }},
    {"softplus", [](In a) { return soft_plus(a.x); }},
    {"softsign", [](In a) { return a.x / (1 + std::abs(a.x)); }},
    {"mish", [](In a) { return a.x * std::tanh(soft_plus(a.x)); }},
    {"hard_swish", [](In a) { return a.x * between_0_and_1(a.x / 6 + 0.5); }},
    {"is_nan", [](In a) { return truth(std::isnan(a.x)); }},
    {"is_inf", [](In a) { return truth(std::isinf(a.x)); }},
    {"leaky_relu", [](In a) { return a.x < 0 ? a.y * a.x : a.x; }},
    {"elu", [](In a) { return a.x < 0 ? a.y * std::expm1(a.x) : a.x; }},
    {"celu", [](In a) { return a.x < 0 ? a.y * std::expm1(a.x / a.y) : a.x; }},
    {"selu", [](In a) { return a.z * (a.x < 0 ? a.y * std::expm1(a.x) : a.x); }},
    {"hard_sigmoid", [](In a) { return between_0_and_1(a.y * a.x + a.z); }},
    {"thresholded_relu", [](In a) { return a.x > a.y ? a.x : 0; }},
    {"shrink", [](In a) { return a.x < -a.y ? a.x + a.z : (a.x > a.y ? a.x - a.z : 0); }},
    {"abs", [](In a) { return is_float(a.dtype) ? std::abs(a.x) : wrapped(whole(std::abs(a.x))); }},
    {"neg", [](In a) { return is_float(a.dtype) ? -a.x : wrapped(-whole(a.x)); }},
    {"sign", [](In a) { return truth(a.x > 0) - truth(a.x < 0); }},
    {"relu", [](In a) { return std::max(a.x, 0.0); }},
    {"clip", [](In a) { return std::min(std::max(a.x, a.y), a.z); }},
    {"add", [](In a) { return is_float(a.dtype) ? a.x + a.y : wrapped(whole(a.x) + whole(a.y)); }},
    {"sub", [](In a) { return is_float(a.dtype) ? a.x - a.y : wrapped(whole(a.x) - whole(a.y)); }},
    {"mul", [](In a) { return is_float(a.dtype) ? a.x * a.y : wrapped(whole(a.x) * whole(a.y)); }},
    {"div",
     [](In a) { return is_float(a.dtype) ? a.x / a.y : wrapped(a.y == 0 ? 0 : whole(a.x) / whole(a.y)); }},
    {"pow", power},
    {"min", [](In a) { return std::min(a.x, a.y); }},
    {"max", [](In a) { return std::max(a.x, a.y); }},
    {"fmod", remainder_toward_zero},
    {"mod",
     [](In a) {
       const double rest = remainder_toward_zero(a);
       return rest != 0 && (rest < 0) != (a.y < 0) ? rest + a.y : rest;
     }},
    {"equal", [](In a) { return truth(a.x == a.y); }},
    {"not_equal", [](In a) { return truth(a.x != a.y); }},
    {"less", [](In a) { return truth(a.x < a.y); }},
    {"less_equal", [](In a) { return truth(a.x <= a.y); }},
    {"greater", [](In a) { return truth(a.x > a.y); }},
    {"greater_equal", [](In a) { return truth(a.x >= a.y); }},
    {"bit_not", [](In a) { return -a.x - 1; }},
    {"bit_and", [](In a) { return wrapped(whole(a.x) & whole(a.y)); }},
    {"bit_or", [](In a) { return wrapped(whole(a.x) | whole(a.y)); }},
    {"bit_xor", [](In a) { return wrapped(whole(a.x) ^ whole(a.y)); }},
    {"shift_left", [](In a) { return a.y < 0 || a.y > 31 ? 0 : wrapped(whole(a.x) << whole(a.y)); }},
    {"shift_right", [](In a) { return wrapped(whole(a.x) >> (a.y < 0 || a.y > 31 ? 31 : whole(a.y))); }},
    {"not", [](In a) { return truth(a.x == 0); }},
    {"and", [](In a) { return truth(a.x != 0 && a.y != 0); }},
    {"or", [](In a) { return truth(a.x != 0 || a.y != 0); }},
    {"xor", [](In a) { return truth(a.x != a.y); }},
};

}  // namespace

StepFunction step_function(const std::string& name) {
  const auto found = kStepFunctions.find(name);
  if (found == kStepFunctions.end())
    throw InputError("The CPU reference has no element-wise op '{}'. Check this graph another way.", name);
  return found->second;
}

}  // namespace archtune::reference
