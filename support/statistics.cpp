#include "support/statistics.h"

#include <algorithm>
#include <cmath>

namespace archtune {

double quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double position = fraction * static_cast<double>(samples.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(samples.at(below), samples[std::min(below + 1, samples.size() - 1)],
                   position - static_cast<double>(below));
}

double median(std::vector<double> samples) { return quantile(std::move(samples), 0.5); }

Interval median_interval(std::vector<double> samples) {
  std::ranges::sort(samples);
  // The count of samples under the median is binomial; this is its normal approximation.
  const auto count = static_cast<double>(samples.size());
  const auto trimmed = static_cast<size_t>(std::max(0.0, (count - 1) / 2 - 0.98 * std::sqrt(count)));
  return {samples.at(trimmed), samples[samples.size() - 1 - trimmed]};
}

double geometric_mean(std::span<const double> samples) {
  double sum = 0;
  for (const double sample : samples) sum += std::log(sample);
  return std::exp(sum / static_cast<double>(samples.size()));
}

}  // namespace archtune
