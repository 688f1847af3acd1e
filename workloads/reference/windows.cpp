// Pooling and grouped convolution.
#include <algorithm>
#include <cmath>

#include "vkbackend/ops/op_kinds.h"
#include "workloads/reference/formula.h"

namespace archtune::reference {
namespace {

double pooled(const PoolOp& op, const View& x, const Coordinates& at) {
  const ops::Window& window = op.window;
  double sum = 0;
  double largest = -HUGE_VAL;
  double count = 0;
  for (int64_t tap = 0; tap < window.size[0] * window.size[1]; ++tap) {
    const int64_t h = tap_position(window, 0, at[2], tap / window.size[1]);
    const int64_t w = tap_position(window, 1, at[3], tap % window.size[1]);
    if (h >= 0 && h < x.shape[2] && w >= 0 && w < x.shape[3]) {
      const double value = x[{at[0], at[1], h, w}];
      sum += value;
      largest = std::max(largest, value);
      ++count;
    } else if (op.count_padding && h < x.shape[2] + window.pad_after[0] &&
               w < x.shape[3] + window.pad_after[1]) {
      ++count;
    }
  }
  return op.average ? sum / std::max(count, 1.0) : largest;
}

double convolved(const GroupedConvOp& op, const View& x, const Coordinates& at) {
  const Extents& shape = op.weights.shape;
  const int64_t first_channel = at[1] / (shape[0] / op.groups) * shape[1];
  int64_t weight = at[1] * shape[1] * shape[2] * shape[3];
  double sum = op.bias.empty() ? 0 : op.bias[at[1]];
  for (int64_t channel = first_channel; channel < first_channel + shape[1]; ++channel) {
    for (int64_t tap = 0; tap < shape[2] * shape[3]; ++tap, ++weight) {
      const int64_t h = tap_position(op.window, 0, at[2], tap / shape[3]);
      const int64_t w = tap_position(op.window, 1, at[3], tap % shape[3]);
      if (h >= 0 && h < x.shape[2] && w >= 0 && w < x.shape[3])
        sum += x[{at[0], channel, h, w}] * op.weights.at(weight);
    }
  }
  return sum;
}

}  // namespace

std::optional<Formula> window_formula(const Call& call) {
  if (const auto* op = dynamic_cast<const PoolOp*>(call.node.op.get())) {
    return Formula{.element = [op, &call](const Coordinates& at) { return pooled(*op, call.inputs[0], at); },
                   .element_cost = 1.5 * op->window.size[0] * op->window.size[1]};
  }
  if (const auto* op = dynamic_cast<const GroupedConvOp*>(call.node.op.get())) {
    return Formula{
        .element = [op, &call](const Coordinates& at) { return convolved(*op, call.inputs[0], at); },
        .element_cost = 2.0 * op->weights.count() / op->weights.shape[0]};
  }
  return std::nullopt;
}

}  // namespace archtune::reference
