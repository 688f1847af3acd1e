// The search over times that were measured earlier, with no GPU.
#pragma once

#include <map>
#include <string>

#include "tuner/search/kernel_tuner_cache.h"
#include "tuner/search/search.h"

namespace archtune {

struct Replay {
  std::string device, kernel;
  uint64_t seed = 0;
  int64_t trials = 0, space_size = 0;
  /// Both empty if every trial failed.
  std::optional<double> best_time;
  std::map<std::string, std::string> best_setting;
  /// The trial, counted from 1, that found the best.
  int64_t best_trial = 0;
  /// The best time in the whole space.
  double optimum_time = 0;
  double search_seconds = 0;

  /// The share of the optimum's speed that the search reached.
  double score() const { return best_time ? optimum_time / *best_time : 0; }
};

/// A failed setting costs a trial, as it does on a GPU.
Replay replay(const MeasuredSpace& measured, int64_t trials, const SearchStart& start = {});

/// An `archtune-replay` file.
std::string to_json_text(const Replay& replay);

}  // namespace archtune
