// The one search, for ops, users' kernels and replays. It decides what to try next and runs nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "tuner/search/space.h"
#include "tuner/search/surrogate.h"

namespace archtune {

enum class Strategy {
  /// Learns from each trial.
  guided,
  /// Any untried setting. With enough trials, it is exhaustive.
  random,
};

struct SearchStart {
  Strategy strategy = Strategy::guided;
  uint64_t seed = 0;
  /// A model's time for each setting, or empty.
  std::vector<double> predicted;
  /// Settings to try before any other, such as the default.
  std::vector<size_t> first;
};

class Search {
 public:
  /// `space` must outlive the search.
  Search(const SearchSpace& space, SearchStart start);

  /// A setting that was neither asked for nor told before, while there is one.
  /// Several may be out at once: each is then chosen to teach something that the others will not.
  std::optional<size_t> ask();
  /// No time means that the setting failed. It need not have been asked for, and may be told again.
  void tell(size_t setting, std::optional<double> seconds);

  /// The settings that have a time, fastest first.
  std::vector<size_t> ranking() const;

 private:
  struct Outcome {
    size_t setting = 0;
    /// Infinite for a failure.
    double log_time = 0;
  };

  void describe_axes();
  size_t any_untried();
  size_t most_promising();
  std::vector<size_t> beside_best() const;
  std::vector<size_t> shortlist();
  Points points_of(const std::vector<size_t>& settings) const;

  const SearchSpace& space_;
  SearchStart start_;
  std::mt19937_64 random_;
  /// For each axis and level, its features.
  std::vector<std::vector<std::vector<float>>> features_;
  std::vector<float> weights_;
  /// The best predicted settings, best first.
  std::vector<size_t> favourites_;
  /// The runners-up of the last wide look, which the next one starts from.
  std::vector<size_t> runners_up_;
  /// Fastest first.
  std::vector<Outcome> outcomes_;
  std::vector<size_t> pending_;
  std::vector<bool> taken_;
  size_t taken_count_ = 0;
};

}  // namespace archtune
