// Softmax, the norms and reductions.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "vkbackend/ops/op_kinds.h"
#include "workloads/reference/formula.h"

namespace archtune::reference {
namespace {

/// The elements that share `at` but for `axes`, row-major.
std::vector<double> elements_along(const View& x, Coordinates at, const std::vector<int>& axes) {
  int64_t count = 1;
  for (const int axis : axes) count *= x.shape[axis];
  std::vector<double> values(count);
  for (int64_t i = 0; i < count; ++i) {
    int64_t rest = i;
    for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
      at[*axis] = rest % x.shape[*axis];
      rest /= x.shape[*axis];
    }
    values[i] = x[at];
  }
  return values;
}

double sum_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

void rescale_row(const RowOp& op, std::vector<double>& row) {
  using Kind = RowOp::Kind;
  const bool norm = op.kind == Kind::layer_norm || op.kind == Kind::rms_norm;
  const auto length = static_cast<double>(row.size());
  const double shift = !norm ? std::ranges::max(row) : op.kind == Kind::layer_norm ? sum_of(row) / length : 0;
  double total = 0;
  for (double& value : row) {
    value -= shift;
    total += norm ? value * value : std::exp(value);
  }
  const double deviation = std::sqrt(total / length + op.epsilon);
  for (double& value : row)
    value = norm                       ? value / deviation
            : op.kind == Kind::softmax ? std::exp(value) / total
                                       : value - std::log(total);
}

double reduced(const ReduceOp& op, std::vector<double> values, bool floats) {
  using Kind = ReduceOp::Kind;
  const auto count = static_cast<double>(values.size());
  if (op.kind == Kind::sum || op.kind == Kind::mean || op.kind == Kind::product) {
    const bool product = op.kind == Kind::product;
    double total = product ? 1 : 0;
    for (const double value : values) {
      const Arguments pair{.x = total, .y = value, .dtype = floats ? DType::f32 : DType::i32};
      static const StepFunction add = step_function("add");
      static const StepFunction mul = step_function("mul");
      total = product ? mul(pair) : add(pair);
    }
    if (op.kind != Kind::mean) return total;
    return floats ? total / count : std::trunc(total / std::max(count, 1.0));
  }
  const bool largest = op.kind == Kind::max || op.kind == Kind::argmax;
  const bool wants_value = op.kind == Kind::max || op.kind == Kind::min;
  if (values.empty() && !wants_value) return 0;
  if (values.empty()) return floats ? (largest ? -HUGE_VAL : HUGE_VAL) : (largest ? INT32_MIN : INT32_MAX);
  if (op.last) std::ranges::reverse(values);
  const auto best = largest ? std::ranges::max_element(values) : std::ranges::min_element(values);
  if (wants_value) return *best;
  return static_cast<double>(op.last ? values.end() - best - 1 : best - values.begin());
}

}  // namespace

std::optional<Formula> row_formula(const Call& call) {
  if (const auto* op = dynamic_cast<const RowOp*>(call.node.op.get())) {
    const View& x = call.inputs[0];
    return Formula{
        .element =
            [op, &x, row = std::vector<double>(), row_at = Coordinates{-1}](Coordinates at) mutable {
              const int64_t position = std::exchange(at[op->axis], 0);
              if (at != row_at) {
                row = elements_along(x, row_at = at, {op->axis});
                rescale_row(*op, row);
              }
              return row[position];
            },
        .line_axis = op->axis,
        .line_cost = 3.0 * x.shape[op->axis]};
  }
  const auto* op = dynamic_cast<const ReduceOp*>(call.node.op.get());
  if (op == nullptr) return std::nullopt;
  const View& x = call.inputs[0];
  return Formula{
      .element = [op, &x, floats = is_float(call.node.inputs[0].dtype)](
                     const Coordinates& at) { return reduced(*op, elements_along(x, at, op->axes), floats); },
      .element_cost = 4 + 2.0 * element_count(x.shape) / element_count(call.shape)};
}

}  // namespace archtune::reference
