#include "probe/sweep.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace archtune {
namespace {

// False if the sweep was told to stop.
bool measure_all(const Sweep& sweep, std::span<const int64_t> xs, std::vector<CurvePoint>& points) {
  if (sweep.stop()) return false;
  sweep.prepare(xs);
  for (const int64_t x : xs) {
    if (sweep.stop()) return false;
    const CurvePoint point{static_cast<double>(x), sweep.measure(x)};
    points.insert(std::ranges::upper_bound(points, point.x, {}, &CurvePoint::x), point);
  }
  return true;
}

std::vector<int64_t> doublings(const Sweep& sweep) {
  std::vector<int64_t> xs;
  for (int64_t x = sweep.from; x < sweep.to; x *= 2) xs.push_back(x);
  xs.push_back(sweep.to);
  return xs;
}

// Adds up to `count` points inside `gap`, evenly on a log scale; none once it is narrow enough.
void divide_gap(const Interval& gap, int count, double resolution, std::vector<int64_t>& xs) {
  if (gap.high <= gap.low * resolution) return;
  double last = gap.low;
  for (int part = 1; part <= count; ++part) {
    const double x = std::round(gap.low * std::pow(gap.high / gap.low, part / (count + 1.0)));
    if (std::max(x, last + 1) >= gap.high) break;
    last = std::max(x, last + 1);
    xs.push_back(static_cast<int64_t>(last));
  }
}

std::vector<int64_t> inside_rises(std::span<const CurvePoint> points, double resolution) {
  const std::vector<CurvePoint> fit = rising_fit(points);
  std::vector<int64_t> xs;
  for (size_t index = 1; index < fit.size(); ++index) {
    // A step may lie across two gaps, with half of its rise in each.
    if (fit[index].y < std::sqrt(kLeastRise * noise_near(points, fit[index].x)) * fit[index - 1].y) continue;
    divide_gap({fit[index - 1].x, fit[index].x}, 1, resolution, xs);
  }
  return xs;
}

// A spell of other work on the device looks like a step, but not twice in the same place. So the top of each
// step is measured again, and so is any point that is well above the next.
std::vector<int64_t> to_repeat(std::span<const CurvePoint> points) {
  std::set<double> doubtful;
  for (const CurveStep& step : find_steps(points)) doubtful.insert(step.bracket.high);
  for (size_t index = 1; index < points.size(); ++index) {
    if (points[index - 1].y > std::sqrt(kLeastRise) * points[index].y) doubtful.insert(points[index - 1].x);
  }
  std::vector<int64_t> xs;
  for (const double x : doubtful) {
    if (values_within(points, {x, x}).size() == 1) xs.push_back(static_cast<int64_t>(x));
  }
  return xs;
}

}  // namespace

void sweep_steps(const Sweep& sweep, std::vector<CurvePoint>& points) {
  std::vector<int64_t> xs = doublings(sweep);
  while (!xs.empty() && measure_all(sweep, xs, points)) {
    xs = to_repeat(points);
    if (xs.empty()) xs = inside_rises(points, sweep.resolution);
  }
}

std::optional<Interval> sweep_to_knee(const Sweep& sweep, double rise, std::vector<CurvePoint>& points) {
  const std::vector<int64_t> coarse = doublings(sweep);
  for (size_t done = 0; done < coarse.size() && !find_knee(points, rise); done += sweep.batch) {
    const size_t count = std::min<size_t>(sweep.batch, coarse.size() - done);
    if (!measure_all(sweep, std::span(coarse).subspan(done, count), points)) return std::nullopt;
  }
  while (true) {
    // Within the range, points on the way up can still confirm a rise that only the last point shows.
    std::vector<CurvePoint> assumed = points;
    assumed.push_back({points.back().x + 1, points.back().y});
    std::vector<int64_t> xs;
    if (const auto gap = find_knee(assumed, rise)) divide_gap(*gap, sweep.batch, sweep.resolution, xs);
    if (xs.empty() || !measure_all(sweep, xs, points)) return find_knee(points, rise);
  }
}

std::optional<int64_t> sweep_to_floor(const Sweep& sweep) {
  double last = INFINITY;
  for (int64_t x = sweep.from; x <= sweep.to; x *= 2) {
    const double cost = sweep.measure(x);
    if (cost > last) return x / 2;
    if (cost > 0.97 * last || sweep.stop()) return x;
    last = cost;
  }
  return std::nullopt;
}

}  // namespace archtune
