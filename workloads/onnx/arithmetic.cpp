// The half of Builder that computes element by element.
#include <algorithm>
#include <cmath>

#include "workloads/onnx/builder.h"
#include "workloads/onnx/unsupported.h"

namespace archtune::onnx {
namespace {

using Reals = const std::array<double, 3>&;
using Sizes = const std::array<Size, 3>&;

Size is_positive(const Size& value) { return larger(0, smaller(1, value)); }
Size is_nonzero(const Size& value) { return is_positive(value) + is_positive(0 - value); }

struct Folding {
  std::string_view name;
  double (*reals)(Reals);
  /// For values that depend on named dimensions. Ranges decide most comparisons.
  Size (*sizes)(Sizes) = nullptr;
};

/// What exporters compute shapes and weights with. Other ops on constants run on the device.
constexpr std::array<Folding, 25> kFoldings{{
    {"add", [](Reals x) { return x[0] + x[1]; }, [](Sizes x) { return x[0] + x[1]; }},
    {"sub", [](Reals x) { return x[0] - x[1]; }, [](Sizes x) { return x[0] - x[1]; }},
    {"mul", [](Reals x) { return x[0] * x[1]; }, [](Sizes x) { return x[0] * x[1]; }},
    {"div", [](Reals x) { return x[0] / x[1]; },
     [](Sizes x) { return larger(x[0], 0) / x[1] - larger(0 - x[0], 0) / x[1]; }},
    {"mod", [](Reals x) { return x[0] - std::floor(x[0] / x[1]) * x[1]; },
     [](Sizes x) { return x[0] - x[0] / x[1] * x[1]; }},
    {"min", [](Reals x) { return x[0] < x[1] || std::isnan(x[0]) ? x[0] : x[1]; },
     [](Sizes x) { return smaller(x[0], x[1]); }},
    {"max", [](Reals x) { return x[0] > x[1] || std::isnan(x[0]) ? x[0] : x[1]; },
     [](Sizes x) { return larger(x[0], x[1]); }},
    {"neg", [](Reals x) { return -x[0]; }, [](Sizes x) { return 0 - x[0]; }},
    {"abs", [](Reals x) { return std::abs(x[0]); }, [](Sizes x) { return larger(x[0], 0 - x[0]); }},
    {"floor", [](Reals x) { return std::floor(x[0]); }, [](Sizes x) { return x[0]; }},
    {"ceil", [](Reals x) { return std::ceil(x[0]); }, [](Sizes x) { return x[0]; }},
    {"equal", [](Reals x) -> double { return x[0] == x[1]; },
     [](Sizes x) { return 1 - is_nonzero(x[0] - x[1]); }},
    {"less", [](Reals x) -> double { return x[0] < x[1]; }, [](Sizes x) { return is_positive(x[1] - x[0]); }},
    {"greater", [](Reals x) -> double { return x[0] > x[1]; },
     [](Sizes x) { return is_positive(x[0] - x[1]); }},
    {"less_equal", [](Reals x) -> double { return x[0] <= x[1]; },
     [](Sizes x) { return is_positive(x[1] - x[0] + 1); }},
    {"greater_equal", [](Reals x) -> double { return x[0] >= x[1]; },
     [](Sizes x) { return is_positive(x[0] - x[1] + 1); }},
    {"not", [](Reals x) { return 1 - x[0]; }, [](Sizes x) { return 1 - x[0]; }},
    {"and", [](Reals x) { return x[0] * x[1]; }, [](Sizes x) { return x[0] * x[1]; }},
    {"or", [](Reals x) { return x[0] + x[1]; }, [](Sizes x) { return larger(x[0], x[1]); }},
    {"where", [](Reals x) { return x[0] != 0 ? x[1] : x[2]; },
     [](Sizes x) { return x[0] * x[1] + (1 - x[0]) * x[2]; }},
    {"clip", [](Reals x) { return std::min(std::max(x[0], x[1]), x[2]); },
     [](Sizes x) { return smaller(larger(x[0], x[1]), x[2]); }},
    {"round", [](Reals x) { return std::nearbyint(x[0]); }},
    {"sqrt", [](Reals x) { return std::sqrt(x[0]); }},
    {"reciprocal", [](Reals x) { return 1 / x[0]; }},
    {"pow", [](Reals x) { return std::pow(x[0], x[1]); }},
}};

bool is_predicate(std::string_view name) {
  return name.ends_with("equal") || name.starts_with("is_") || name == "less" || name == "greater";
}

/// Whether Size arithmetic gives what the op would: it knows only integers, and positive divisors.
bool works_on_sizes(std::string_view name, const std::vector<Array>& operands) {
  const auto positive = [](const Size& size) { return size.min() > 0; };
  if (name == "div" || name == "mod")
    return !is_real(operands[0].type()) && std::ranges::all_of(operands[1].sizes(), positive);
  return std::ranges::all_of(operands, [](const Array& array) {
    return array.symbolic() || std::ranges::all_of(array.reals(), [](double x) {
             return x == std::trunc(x) && std::abs(x) < 0x1p60;
           });
  });
}

template <typename Element, typename Get>
std::vector<Element> map_elements(const std::vector<Array>& operands, Get get,
                                  Element (*function)(const std::array<Element, 3>&)) {
  std::vector<Element> results(operands[0].count());
  std::array<Element, 3> arguments{};
  for (int64_t i = 0; i < std::ssize(results); ++i) {
    for (size_t operand = 0; operand < operands.size(); ++operand)
      arguments.at(operand) = (operands[operand].*get)(i);
    results[i] = function(arguments);
  }
  return results;
}

std::optional<Array> fold_elementwise(std::string_view name, Type type, const std::vector<Value>& values) {
  const auto* folding = std::ranges::find(kFoldings, name, &Folding::name);
  if (folding == kFoldings.end() || !std::ranges::all_of(values, &Value::known)) return std::nullopt;
  Shape shape;
  int64_t limit = kMaxFoldedElements;
  for (const Value& value : values) {
    shape = broadcast_shapes(shape, value.shape());
    limit = std::max(limit, value.known()->count());
  }
  if (product_of(shape).max() > limit) return std::nullopt;
  std::vector<Array> operands;
  operands.reserve(values.size());
  for (const Value& value : values)
    operands.push_back(value.known()->viewed(ops::broadcast_to(value.known()->layout(), shape)));
  if (std::ranges::none_of(operands, &Array::symbolic))
    return Array::of_reals(type, operands[0].shape(), map_elements(operands, &Array::real, folding->reals));
  if (folding->sizes == nullptr || !works_on_sizes(name, operands)) return std::nullopt;
  return Array::of_sizes(type, operands[0].shape(), map_elements(operands, &Array::size, folding->sizes));
}

/// Such as a mask's -3e38, or an epsilon of 1e-12.
bool is_number_outside_half(const Value& value) {
  const Array* array = value.constant();
  if (array == nullptr || array->count() != 1 || !is_real(value.type())) return false;
  return !array->fits_half() || (array->real(0) != 0 && std::abs(array->real(0)) < 0x1p-14);
}

}  // namespace

Value Builder::apply(std::string_view name, const std::vector<Operand>& operands) {
  Type type = Type::f32;
  for (const Operand& operand : operands) {
    if (const auto* value = std::get_if<Value>(&operand);
        value && (name != "where" || &operand != operands.data()))
      type = value->type();
  }
  std::vector<Value> values;
  for (const Operand& operand : operands) {
    const auto* value = std::get_if<Value>(&operand);
    values.push_back(value ? *value
                           : Value::number(is_real(type) ? Type::f32 : type, std::get<double>(operand)));
  }
  if (is_predicate(name)) type = Type::boolean;
  if (auto folded = fold_elementwise(name, type, values)) return *std::move(folded);
  return apply_on_device(name, type, values);
}

Value Builder::apply_on_device(std::string_view name, Type type, const std::vector<Value>& values) {
  const bool squares = name == "mul" && values[0].on_device() != nullptr &&
                       values[1].on_device() != nullptr && *values[0].on_device() == *values[1].on_device();
  // The bounds of a clip are often the float range's ends, which no result reaches.
  const bool widens =
      squares || name == "pow" || name == "exp" ||
      (name != "clip" && std::ranges::any_of(values, is_number_outside_half)) ||
      (name == "clip" && is_number_outside_half(values[1]) && values[1].constant()->fits_half());
  std::vector<ops::Operand> operands;
  operands.reserve(values.size());
  for (const Value& value : values) {
    // Beside a tensor, a size needs no node of its own.
    const bool is_size = values.size() == 2 && values[0].on_device() != nullptr && value.known() != nullptr &&
                         value.known()->symbolic() && value.known()->count() == 1 &&
                         value.rank() <= values[0].rank() && value.type() != Type::boolean;
    operands.push_back(is_size  ? ops::Operand(value.known()->size(0))
                       : widens ? wide_tensor(value)
                                : tensor(value));
  }
  return wrapped(type, ops::elementwise(graph, name, std::move(operands)));
}

/// Narrow integers are int32 on the device, and must still wrap around.
Value Builder::wrapped(Type type, const Tensor& x) {
  const auto [low, high] = info_of(type).range;
  if (info_of(type).dtype != DType::i32 || info_of(type).bytes >= 4) return {type, x};
  const Tensor bits = ops::elementwise(graph, "bit_and", {ops::sub(graph, x, Size(low)), Size(high - low)});
  return {type, ops::add(graph, bits, Size(low))};
}

Value Builder::cast(const Value& x, Type type) {
  if (info_of(type).bytes == 0) throw Unsupported("type {}", info_of(type).name);
  if (type == x.type()) return x;
  if (const Array* array = x.constant()) {
    // A double holds every value of the other types.
    return is_real(x.type()) || info_of(x.type()).bytes < 8
               ? Array::of_reals(type, array->shape(), array->reals())
               : Array::of_sizes(type, array->shape(), array->sizes());
  }
  if (x.known() != nullptr && info_of(type).bytes >= 4)
    return Array::of_sizes(type, x.known()->shape(), x.known()->sizes());
  const Tensor source = tensor(x);
  // Of an f32 result, fp16 could hold neither every integer nor what was kept in f32 for its range.
  const bool stays_wide =
      type != Type::f16 && is_real(type) && (source.dtype == DType::i32 || source.dtype == DType::f32);
  return wrapped(type, ops::cast(graph, source, stays_wide ? DType::f32 : storage_of(type)));
}

}  // namespace archtune::onnx
