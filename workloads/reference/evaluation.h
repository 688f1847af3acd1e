#pragma once

#include "workloads/reference/formula.h"

namespace archtune::reference {

/// One node, tail included, over the values of its program's blocks.
class Evaluation {
 public:
  /// `blocks` outlives it, and needs its values only once elements are asked for.
  Evaluation(const Program& program, const Node& node, SymValues sizes,
             const std::vector<BlockValue>& blocks);
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  /// Receives an element's index in the output's block, and its value.
  using Visitor = std::function<void(int64_t, double)>;

  /// About how long all elements take on one core.
  double seconds() const { return seconds_for(lines_, length_); }
  /// Every element, from several threads.
  void visit_all(const Visitor& visit) const;
  /// The edges, and as many others as fit in the time.
  void visit_sample(double seconds, const Visitor& visit) const;
  /// For each of `block_elements`, whether the node writes it.
  std::vector<bool> written(int64_t block_elements) const;

 private:
  struct Operation {
    StepFunction function;
    DType dtype;
    std::vector<std::variant<Step::Earlier, View, double>> operands;
  };

  double seconds_for(int64_t lines, int64_t positions) const;
  Coordinates line_start(int64_t line) const;
  double value(Formula& formula, const Coordinates& at, std::vector<double>& results) const;

  Call call_;
  View output_;
  Formula formula_;
  std::vector<Operation> tail_;
  int axis_ = 0;
  int64_t lines_ = 0, length_ = 1;
};

}  // namespace archtune::reference
