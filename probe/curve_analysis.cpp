#include "probe/curve_analysis.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace archtune {
namespace {

// Slopes are of log y over log x. Drift and address translation stay under this one; caches pass it.
constexpr double kSteepSlope = 0.2;
// A slope is taken over at least this ratio of x on each side, so that close points do not magnify noise.
constexpr double kSlopeReach = 1.06;
// A last plateau counts once it spans this ratio of x.
constexpr double kPlateauSpan = 1.2;
constexpr std::ptrdiff_t kNoisePoints = 10;

// Timing errors add time, so of two middle values the lower is the better guess.
double lower_median(const std::vector<double>& sorted) { return sorted[(sorted.size() - 1) / 2]; }

std::vector<CurvePoint> one_point_each_x(std::span<const CurvePoint> points) {
  std::map<double, std::vector<double>> by_x;
  for (const auto& point : points) by_x[point.x].push_back(point.y);
  std::vector<CurvePoint> merged;
  for (auto& [x, values] : by_x) {
    std::ranges::sort(values);
    merged.push_back({x, lower_median(values)});
  }
  return merged;
}

bool is_steep_after(const std::vector<CurvePoint>& fit, size_t index) {
  const double middle = std::sqrt(fit[index].x * fit[index + 1].x);
  size_t from = index, to = index + 1;
  while (from > 0 && fit[from].x > middle / kSlopeReach) --from;
  while (to + 1 < fit.size() && fit[to].x < middle * kSlopeReach) ++to;
  return std::log(fit[to].y / fit[from].y) > kSteepSlope * std::log(fit[to].x / fit[from].x);
}

// The first point that is above `level`, which the curve must pass.
size_t first_above(const std::vector<CurvePoint>& fit, double level) {
  return std::ranges::upper_bound(fit, level, {}, &CurvePoint::y) - fit.begin();
}

CurveStep step_between(std::span<const CurvePoint> points, const std::vector<CurvePoint>& fit, size_t from,
                       size_t to) {
  const auto level = [&](double share) { return std::lerp(fit[from].y, fit[to].y, share); };
  const size_t past_half = first_above(fit, level(0.5));
  const CurvePoint &below = fit[past_half - 1], &above = fit[past_half];
  CurveStep step{.x = below.x * std::pow(above.x / below.x, (level(0.5) - below.y) / (above.y - below.y)),
                 .bracket = {fit[first_above(fit, level(0.25)) - 1].x, fit[first_above(fit, level(0.75))].x},
                 .extent = {fit[from].x, fit[to].x}};
  const std::vector<CurvePoint> measured = one_point_each_x(points);
  int level_beyond = 0;
  for (size_t index = 0; index < measured.size(); ++index) {
    const CurvePoint& point = measured[index];
    if (point.x > step.x / 2 && point.y > level(0.5)) step.bracket.low = std::min(step.bracket.low, point.x);
    if (point.x < step.x * 2 && point.y < level(0.5))
      step.bracket.high = std::max(step.bracket.high, point.x);
    if (index >= to && point.y < kLeastRise * fit[index].y) ++level_beyond;
  }
  step.confirmed = level_beyond >= 2 && fit.back().x >= kPlateauSpan * fit[to].x;
  return step;
}

}  // namespace

// Isotonic regression by pooling adjacent violators, with medians in place of means.
std::vector<CurvePoint> rising_fit(std::span<const CurvePoint> points) {
  std::vector<CurvePoint> fit = one_point_each_x(points);
  std::vector<std::vector<double>> pools;
  for (const auto& point : fit) {
    pools.push_back({point.y});
    while (pools.size() > 1 && lower_median(pools[pools.size() - 2]) > lower_median(pools.back())) {
      std::vector<double>& earlier = pools[pools.size() - 2];
      const auto added = earlier.insert(earlier.end(), pools.back().begin(), pools.back().end());
      std::inplace_merge(earlier.begin(), added, earlier.end());
      pools.pop_back();
    }
  }
  auto point = fit.begin();
  for (const auto& pool : pools) {
    for (size_t count = 0; count < pool.size(); ++count) (point++)->y = lower_median(pool);
  }
  return fit;
}

double noise_near(std::span<const CurvePoint> points, double x) {
  const std::vector<CurvePoint> merged = one_point_each_x(points);
  const std::ptrdiff_t centre = std::ranges::lower_bound(merged, x, {}, &CurvePoint::x) - merged.begin();
  const std::ptrdiff_t reach = std::max(kNoisePoints, std::ssize(merged) / 8);
  // The true curve never falls, so its falls are noise, however many of the points lie on steps.
  std::vector<double> falls;
  for (auto index = std::max<std::ptrdiff_t>(centre - reach, 1);
       index < std::min(centre + reach, std::ssize(merged)); ++index) {
    const double fall = std::log(merged[index - 1].y / merged[index].y);
    if (fall > 0) falls.push_back(fall);
  }
  std::ranges::sort(falls);
  // One or two falls may be outliers, and so may half of a few. The median is about one standard
  // deviation, and the lower quartile half of one.
  return falls.size() < 3 ? 1 : std::exp(3 * std::min(median(falls), 2 * falls[(falls.size() - 1) / 4]));
}

std::vector<CurveStep> find_steps(std::span<const CurvePoint> points) {
  const std::vector<CurvePoint> fit = rising_fit(points);

  std::vector<CurveStep> steps;
  for (size_t from = 0; from + 1 < fit.size(); ++from) {
    size_t to = from;
    while (to + 1 < fit.size() && is_steep_after(fit, to)) ++to;
    const double rise = fit[to].y / fit[from].y;
    if (rise >= kLeastRise && rise >= kLeastRise * noise_near(points, std::sqrt(fit[from].x * fit[to].x))) {
      steps.push_back(step_between(points, fit, from, to));
    }
    from = to;
  }
  return steps;
}

std::optional<Interval> find_knee(std::span<const CurvePoint> points, double rise) {
  const std::vector<CurvePoint> fit = rising_fit(points);
  if (fit.empty()) return std::nullopt;
  const size_t risen = first_above(fit, rise * noise_near(points, fit.front().x) * fit.front().y);
  if (risen + 2 > fit.size()) return std::nullopt;
  return Interval{fit[risen - 1].x, fit[risen].x};
}

std::optional<Interval> find_jump(std::span<const CurvePoint> points) {
  const std::vector<CurvePoint> fit = rising_fit(points);
  if (fit.empty()) return std::nullopt;
  const double rise = fit.back().y / fit.front().y;
  const auto knee = find_knee(fit, std::sqrt(rise));
  if (!knee || rise < std::max(kLeastRise, noise_near(points, knee->low))) return std::nullopt;
  const std::vector<double> across = values_within(fit, *knee);
  return across.back() / across.front() > std::cbrt(rise) ? knee : std::nullopt;
}

std::vector<double> values_within(std::span<const CurvePoint> points, const Interval& span) {
  std::vector<double> values;
  for (const auto& point : points) {
    if (point.x >= span.low && point.x <= span.high) values.push_back(point.y);
  }
  return values;
}

}  // namespace archtune
