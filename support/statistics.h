#pragma once

#include <span>
#include <vector>

namespace archtune {

struct Interval {
  double low = 0;
  double high = 0;

  bool overlaps(const Interval& other) const { return low <= other.high && other.low <= high; }
  bool operator==(const Interval&) const = default;
};

// None of these takes an empty sample.

/// Interpolates between order statistics; `fraction` is 0 to 1.
double quantile(std::vector<double> samples, double fraction);
double median(std::vector<double> samples);
/// A distribution-free 95% interval for the median; the whole range for fewer than nine samples.
Interval median_interval(std::vector<double> samples);
double geometric_mean(std::span<const double> samples);

}  // namespace archtune
