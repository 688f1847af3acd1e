// The one curve analysis: where a cost that never falls, such as latency by size, steps up.
// It needs no GPU. Every x and y is positive, and points may come in any order.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "formats/profile.h"

namespace archtune {

/// The never-falling curve nearest to the points, one point for each x, in order. Outliers do not pull it.
std::vector<CurvePoint> rising_fit(std::span<const CurvePoint> points);

/// Two costs nearer than this ratio count as one level, however exactly they were measured.
constexpr double kLeastRise = 1.12;

/// The ratio that noise alone could make between two y values near `x`.
double noise_near(std::span<const CurvePoint> points, double x);

struct CurveStep {
  /// Where half of the rise is done.
  double x = 0;
  /// The measured x values on either side of the middle half of the rise, widened by stray points.
  Interval bracket;
  /// Where the curve leaves the plateau before, and where it reaches the one after.
  Interval extent;
  /// The curve was followed to a plateau beyond. Otherwise the step is only a candidate.
  bool confirmed = false;
};

/// In order of x. A rise that is slow, or within the noise, is no step.
std::vector<CurveStep> find_steps(std::span<const CurvePoint> points);

/// The last x whose cost is under `rise` times the curve's floor, noise aside, and the first x past it.
/// Nothing unless two points confirm that the curve stays up.
std::optional<Interval> find_knee(std::span<const CurvePoint> points, double rise);

/// For a curve of two levels: the x values on either side of the change. Nothing unless the change is
/// beyond the noise, sudden, and confirmed by two points.
std::optional<Interval> find_jump(std::span<const CurvePoint> points);

/// The y values measured from `span.low` to `span.high`.
std::vector<double> values_within(std::span<const CurvePoint> points, const Interval& span);

}  // namespace archtune
