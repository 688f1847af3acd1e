// Chooses a graph's kernels and storages from the profile alone.
#pragma once

#include <optional>

#include "tuner/model/cost_model.h"
#include "tuner/trials/trial.h"

namespace archtune {

/// One range of a node's sizes, and its kernel.
struct RangeTask {
  /// The range's largest, at which it is predicted and timed.
  std::vector<int64_t> sizes;
  Verdict verdict;
  Estimate estimate;
  int64_t space_size = 0;
  /// Empty until it is searched. Storage trials time the winner in other storages.
  std::vector<Trial> trials;
  int64_t storage_trials = 0;
};

/// Identical nodes, which share their choices.
struct NodeTask {
  /// The first of them.
  const Node* node = nullptr;
  int64_t count = 0;
  /// Ascending.
  std::vector<RangeTask> ranges;
  KernelChoice default_choice;
  /// The layout of constants that several ranges share.
  std::optional<std::string> layout;
};

struct Prediction {
  std::vector<NodeTask> tasks;
  /// Without kernels.
  GraphChoice storages;
  std::vector<Placement> placements;
  /// Why those storages.
  std::vector<std::string> explanation;
};

/// `program` outlives the result. Throws InputError if a tensor does not fit the forced storage.
Prediction predict_program(const Device& device, const Hardware& hardware, const Program& program,
                           std::optional<Storage> forced);

/// The node's signature, and the sizes where it has several ranges.
std::string range_name(const Program& program, const NodeTask& task, const RangeTask& range);

std::optional<Estimate> estimate_of(std::span<const Variant> variants, const KernelChoice& choice);

/// Every input and node output in one storage, where it fits and is the plan's to choose.
GraphChoice all_in(const Program& program, Storage storage);

}  // namespace archtune
