// Chooses where to measure a curve: coarsely first, then finely only where it rises.
#pragma once

#include <cstdint>
#include <functional>

#include "probe/curve_analysis.h"

namespace archtune {

struct Sweep {
  int64_t from = 1, to = 1;
  /// The cost at x.
  std::function<double(int64_t x)> measure;
  /// Refining stops once neighbouring x values are this ratio, or 1, apart.
  double resolution = 1;
  /// Points that are cheaper to prepare together, such as shaders to compile. `prepare` gets each batch.
  int batch = 1;
  std::function<void(std::span<const int64_t>)> prepare = [](std::span<const int64_t>) {};
  /// Polled between points. Once true, the sweep ends with what it has.
  std::function<bool()> stop = [] { return false; };
};

// These two add their points to `points` as they go, and keep them in order of x.

/// Covers the whole range, refines every rise, and measures doubtful points twice.
/// Read the result with find_steps.
void sweep_steps(const Sweep& sweep, std::vector<CurvePoint>& points);

/// Goes only until a knee of `rise` is confirmed, then narrows it. Gives what find_knee gives.
std::optional<Interval> sweep_to_knee(const Sweep& sweep, double rise, std::vector<CurvePoint>& points);

/// For a cost that falls as a device fills: doubles x until that saves under 3%, or the sweep is stopped.
/// Gives the x of least cost; nothing if the cost still fell at the end of the range.
std::optional<int64_t> sweep_to_floor(const Sweep& sweep);

}  // namespace archtune
