// Copies, concat, pad, gather and resize.
#include <algorithm>
#include <cmath>

#include "vkbackend/ops/op_kinds.h"
#include "workloads/reference/formula.h"

namespace archtune::reference {
namespace {

double reshaped(const Call& call, const Coordinates& at) {
  int64_t index = 0;
  for (size_t axis = 0; axis < call.shape.size(); ++axis) index = index * call.shape[axis] + at[axis];
  const View& x = call.inputs[0];
  Coordinates in_x{};
  for (int axis = x.rank(); axis-- > 0; index /= x.shape[axis]) in_x[axis] = index % x.shape[axis];
  return x[in_x];
}

double moved(const ConcatOp& op, const Call& call, Coordinates at) {
  auto part = call.inputs.begin();
  for (; at[op.axis] >= part->shape[op.axis]; ++part) at[op.axis] -= part->shape[op.axis];
  return (*part)[at];
}

double moved(const PadOp& op, const Call& call, Coordinates at) {
  const View& x = call.inputs[0];
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t size = x.shape[axis];
    int64_t& i = at[axis] -= op.before[axis].at(call.sizes);
    while (i < 0 || i >= size) {
      if (op.mode == ops::PadMode::constant || size == 0) return op.value;
      if (op.mode == ops::PadMode::edge || size == 1) {
        i = std::clamp<int64_t>(i, 0, size - 1);
      } else if (op.mode == ops::PadMode::wrap) {
        i += i < 0 ? size : -size;
      } else {
        i = i < 0 ? -i : 2 * (size - 1) - i;
      }
    }
  }
  return x[at];
}

double moved(const GatherOp& op, const Call& call, const Coordinates& at) {
  const View& x = call.inputs[0];
  const View& indices = call.inputs[1];
  Coordinates in_x = at;
  Coordinates in_indices = at;
  if (!op.elements) {
    std::copy_n(at.begin() + op.axis, indices.rank(), in_indices.begin());
    std::copy_n(at.begin() + op.axis + indices.rank(), x.rank() - op.axis - 1, in_x.begin() + op.axis + 1);
  }
  const auto index = static_cast<int64_t>(indices[in_indices]);
  const int64_t size = x.shape[op.axis];
  if (size == 0) return 0;
  in_x[op.axis] = std::clamp<int64_t>(index < 0 ? index + size : index, 0, size - 1);
  return x[in_x];
}

double source_coordinate(ops::ResizeOptions::Coordinates mode, double i, double scale, double old_size,
                         double new_size) {
  using enum ops::ResizeOptions::Coordinates;
  if (new_size == 1 && (mode == align_corners || mode == pytorch_half_pixel)) return 0;
  if (mode == align_corners) return i * (old_size - 1) / (scale * old_size - 1);
  if (mode == asymmetric) return i / scale;
  return (i + 0.5) / scale - (mode == tf_half_pixel_for_nn ? 0 : 0.5);
}

/// Source positions and their weights.
std::vector<std::pair<int64_t, double>> resize_taps(const ops::ResizeOptions& options, double source,
                                                    int64_t size) {
  using Mode = ops::ResizeOptions::Mode;
  const auto inside = [&](double position) {
    return std::clamp<int64_t>(static_cast<int64_t>(position), 0, size - 1);
  };
  if (options.mode == Mode::nearest) {
    // A tie stays a tie, whatever rounding did to the division.
    if (std::abs(source * 2 - std::round(source * 2)) < 1e-9) source = std::round(source * 2) / 2;
    const std::array rounded{std::ceil(source - 0.5), std::floor(source + 0.5), std::floor(source),
                             std::ceil(source)};
    return {{inside(rounded[static_cast<size_t>(options.rounding)]), 1}};
  }
  const int reach = options.mode == Mode::linear ? 1 : 2;
  std::vector<std::pair<int64_t, double>> taps;
  double total = 0;
  for (int tap = 1 - reach; tap <= reach; ++tap) {
    const double position = std::floor(source) + tap;
    if (options.exclude_outside && (position < 0 || position >= size)) continue;
    const double d = std::abs(position - source);
    const double a = options.cubic_a;
    const double weight = options.mode == Mode::linear ? 1 - d
                          : d <= 1                     ? (a + 2) * d * d * d - (a + 3) * d * d + 1
                                                       : a * d * d * d - 5 * a * d * d + 8 * a * d - 4 * a;
    taps.emplace_back(inside(position), weight);
    total += weight;
  }
  for (auto& [position, weight] : taps) weight /= total;
  return taps;
}

double moved(const ResizeOp& op, const Call& call, Coordinates at, size_t done = 0) {
  const View& x = call.inputs[0];
  if (done == op.axes.size()) return x[at];
  const auto& [axis, new_size, old_size] = op.axes[done];
  const double scale = static_cast<double>(new_size.at(call.sizes)) / old_size.at(call.sizes);
  const double source =
      source_coordinate(op.options.coordinates, at[axis], scale, x.shape[axis], call.shape[axis]);
  double sum = 0;
  for (const auto& [position, weight] : resize_taps(op.options, source, x.shape[axis])) {
    at[axis] = position;
    sum += weight * moved(op, call, at, done + 1);
  }
  return sum;
}

template <typename Kind>
std::optional<Formula> formula_if(const Call& call, double cost) {
  const auto* op = dynamic_cast<const Kind*>(call.node.op.get());
  if (op == nullptr) return std::nullopt;
  return Formula{.element = [op, &call](const Coordinates& at) { return moved(*op, call, at); },
                 .element_cost = cost};
}

}  // namespace

std::optional<Formula> movement_formula(const Call& call) {
  const std::string name = call.node.op->name();
  if (name.empty()) return Formula{.element = [](const Coordinates&) { return 0.0; }};
  if (name == "transpose" || name == "copy_offset")
    return Formula{.element = [&call](const Coordinates& at) { return call.inputs[0][at]; },
                   .element_cost = 3};
  if (name == "reshape")
    return Formula{.element = [&call](const Coordinates& at) { return reshaped(call, at); },
                   .element_cost = 4};
  for (const auto& formula : {formula_if<ConcatOp>(call, 2), formula_if<PadOp>(call, 3),
                              formula_if<GatherOp>(call, 4), formula_if<ResizeOp>(call, 50)}) {
    if (formula) return formula;
  }
  return std::nullopt;
}

}  // namespace archtune::reference
