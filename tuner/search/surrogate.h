// A Gaussian process that guesses untried settings' scores from the tried ones.
#pragma once

#include <span>
#include <vector>

namespace archtune {

/// Points with the same features, one point after another. Two values of a feature are as unlike as
/// they can be once they are 1 apart.
struct Points {
  std::vector<float> features;
  /// The score expected of each point before any trial; zeros if nothing is known.
  std::vector<float> priors;
};

struct Belief {
  double mean = 0;
  double deviation = 0;
};

/// `weights` says how much each feature matters. Points of `tried` past the last score are still being
/// measured: they add certainty, and no news.
std::vector<Belief> guess_scores(std::span<const float> weights, const Points& tried,
                                 std::span<const double> scores, const Points& asked);

}  // namespace archtune
