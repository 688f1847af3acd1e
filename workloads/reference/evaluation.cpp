#include "workloads/reference/evaluation.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <thread>

#include "support/error.h"
#include "support/numbers.h"
#include "support/parallel.h"

namespace archtune::reference {
namespace {

constexpr double kSecondsPerRead = 12e-9;

Formula formula_for(const Call& call) {
  for (const auto family : {movement_formula, product_formula, row_formula, window_formula}) {
    if (auto formula = family(call)) return std::move(*formula);
  }
  throw InputError("The CPU reference has no op '{}'. Check this graph another way.", call.node.op->name());
}

/// A tensor keeps the range of its type, but the reference does not round to it.
double within_range(double value, DType dtype) {
  if (dtype == DType::f16 && std::isfinite(value)) return std::clamp(value, -65504.0, 65504.0);
  return std::abs(value) > std::numeric_limits<float>::max() ? value * HUGE_VAL : value;
}

}  // namespace

View::View(const Tensor& tensor, const Block& block, SymValues sizes, const BlockValue& value)
    : shape(extents_at(tensor.shape, sizes)),
      value_(&value),
      strides_(extents_at(tensor.strides, sizes)),
      offset_(tensor.offset.at(sizes)) {
  const Extents whole = extents_at(block.whole.shape, sizes);
  if (whole.empty()) return;
  length_ = whole[block.packed_axis];
  pitch_ = round_up(length_, 4);
  inner_ = element_count({whole.begin() + block.packed_axis + 1, whole.end()});
}

int64_t View::index(const Coordinates& at) const {
  int64_t address = offset_;
  for (size_t axis = 0; axis < strides_.size(); ++axis) address += at[axis] * strides_[axis];
  if (inner_ == 1 && pitch_ == length_) return address;
  // Addresses fit 32 bits, which divide faster.
  const uint32_t run = static_cast<uint32_t>(address) / static_cast<uint32_t>(pitch_);
  const uint32_t slab = run / static_cast<uint32_t>(inner_);
  return (slab * length_ + address - run * pitch_) * inner_ + run - slab * inner_;
}

Evaluation::Evaluation(const Program& program, const Node& node, SymValues sizes,
                       const std::vector<BlockValue>& blocks)
    : call_{node, sizes, {}, extents_at(node.output.shape, sizes)},
      output_(node.output, program.blocks[node.output.block], sizes, blocks[node.output.block]) {
  const auto view_of = [&](const Tensor& tensor) {
    return View(tensor, program.blocks[tensor.block], sizes, blocks[tensor.block]);
  };
  for (const Tensor& input : node.inputs) call_.inputs.push_back(view_of(input));
  if (element_count(call_.shape) == 0) return;
  formula_ = formula_for(call_);
  if (!call_.shape.empty()) {
    axis_ = formula_.line_axis.value_or(output_.rank() - 1);
    length_ = call_.shape[axis_];
  }
  lines_ = element_count(call_.shape) / length_;
  for (const Step& step : node.tail) {
    auto& operands = tail_.emplace_back(Operation{step_function(step.name), step.dtype}).operands;
    for (const Step::Operand& operand : step.operands) {
      if (const auto* earlier = std::get_if<Step::Earlier>(&operand)) {
        operands.emplace_back(*earlier);
      } else if (const auto* tensor = std::get_if<Tensor>(&operand)) {
        operands.emplace_back(view_of(*tensor));
      } else if (const auto* scalar = std::get_if<Step::Scalar>(&operand)) {
        operands.emplace_back(is_float(scalar->dtype) ? static_cast<float>(scalar->value) : scalar->value);
      } else {
        operands.emplace_back(static_cast<double>(std::get<Size>(operand).at(sizes)));
      }
    }
  }
}

double Evaluation::seconds_for(int64_t lines, int64_t positions) const {
  const double element = formula_.element_cost + 2 + 3.0 * tail_.size();
  return kSecondsPerRead *
         (lines * (formula_.line_cost + positions * element) + positions * formula_.position_cost);
}

Coordinates Evaluation::line_start(int64_t line) const {
  Coordinates at{};
  for (int axis = output_.rank(); axis-- > 0;) {
    if (axis == axis_) continue;
    at[axis] = line % call_.shape[axis];
    line /= call_.shape[axis];
  }
  return at;
}

double Evaluation::value(Formula& formula, const Coordinates& at, std::vector<double>& results) const {
  results = {formula.twin_element ? formula.twin_element(at) : 0, formula.element(at)};
  for (const Operation& operation : tail_) {
    std::array<double, 3> values{};
    for (size_t i = 0; i < operation.operands.size(); ++i) {
      const auto& operand = operation.operands[i];
      const auto* view = std::get_if<View>(&operand);
      const auto* earlier = std::get_if<Step::Earlier>(&operand);
      values.at(i) = view != nullptr      ? (*view)[at]
                     : earlier != nullptr ? results[earlier->index - Step::Earlier::kTwin]
                                          : std::get<double>(operand);
    }
    results.push_back(operation.function({values[0], values[1], values[2], operation.dtype, at[0]}));
  }
  return within_range(results.back(), call_.node.output.dtype);
}

void Evaluation::visit_all(const Visitor& visit) const {
  const int64_t count = lines_ * length_;
  const int64_t parts = seconds() < 2e-3 ? 1 : std::max(1U, std::thread::hardware_concurrency());
  parallel_for(parts, [&](int64_t part) {
    Formula formula = formula_;
    std::vector<double> results;
    for (int64_t i = count * part / parts, end = count * (part + 1) / parts; i < end;) {
      Coordinates at = line_start(i / length_);
      for (at[axis_] = i % length_; at[axis_] < length_ && i < end; ++at[axis_], ++i)
        visit(output_.index(at), value(formula, at, results));
    }
  });
}

void Evaluation::visit_sample(double seconds, const Visitor& visit) const {
  // A grid of lines and positions, so that what is worked out for either serves many elements.
  const int64_t edges = 2 + 2 * output_.rank();
  int64_t line_count = std::min(lines_, edges);
  int64_t position_count = std::min<int64_t>(length_, 8);
  for (bool grew = true; grew;) {
    const int64_t more_lines = std::min(lines_, line_count * 2);
    const int64_t more_positions = std::min(length_, position_count * 2);
    const int64_t before = line_count + position_count;
    if (seconds_for(more_lines, position_count) <= seconds) line_count = more_lines;
    if (seconds_for(line_count, more_positions) <= seconds) position_count = more_positions;
    grew = line_count + position_count > before;
  }

  std::mt19937_64 random(1);
  std::vector<int64_t> positions(position_count);
  for (int64_t i = 0; i < position_count; ++i) {
    positions[i] = position_count == length_ || i < 4 ? i
                   : i < 8                            ? length_ - 8 + i
                                                      : static_cast<int64_t>(random() % length_);
  }
  Formula formula = formula_;
  std::vector<double> results;
  for (int64_t i = 0; i < line_count; ++i) {
    // The first and last lines, then one on each face of the box, then any.
    const bool all = line_count == lines_;
    Coordinates at = line_start(all || i == 0 ? i
                                : i == 1      ? lines_ - 1
                                              : static_cast<int64_t>(random() % lines_));
    if (!all && i >= 2 && i < edges) at[i / 2 - 1] = i % 2 * (call_.shape[i / 2 - 1] - 1);
    for (const int64_t position : positions) {
      at[axis_] = position;
      visit(output_.index(at), value(formula, at, results));
    }
  }
}

std::vector<bool> Evaluation::written(int64_t block_elements) const {
  std::vector<bool> marks(block_elements);
  for (int64_t line = 0; line < lines_; ++line) {
    for (Coordinates at = line_start(line); at[axis_] < length_; ++at[axis_]) marks[output_.index(at)] = true;
  }
  return marks;
}

}  // namespace archtune::reference
