// Cache levels: the size and latency of each, and the latency of memory.
//
// One core chases pointers through every line of a surface, in a scrambled order. While the surface fits a
// cache, each load takes that cache's latency. Expect a staircase: a plateau for each level, and a step at
// each level's size. A gradual rise, as address translation or a shared cache gives, states no size.
#include <algorithm>
#include <cmath>

#include "probe/catalog.h"
#include "probe/chase.h"

namespace archtune {
namespace {

// The middle half of a step's rise lies within this ratio of sizes, or the size is not known.
constexpr double kWidestStep = 1.7;
// A sweep that ends sooner may have ended inside a cache.
constexpr int64_t kPastCaches = 64 * kMiB;

// As measured, or else the commonest: 64 bytes, which a texture has as a square.
Box line_block(const Experiment& experiment, const SurfaceKind& kind) {
  const auto line = experiment.known(kind.name("cache.line"));
  if (kind.dimensions == 1) return {static_cast<int64_t>(line.value_or(64)) / kElementBytes, 1, 1};
  Box block{2, 2, 1};
  for (int axis = 0; axis < kind.dimensions; ++axis) {
    const auto side = experiment.known(kind.name(fmt::format("cache.block_{}", kAxisNames[axis])));
    block.at(axis) = static_cast<int64_t>(side.value_or(block.at(axis)));
  }
  return block;
}

// Why the place of a step is not the size of a cache; empty if it is.
std::string doubt_about(const Experiment& experiment, const SurfaceKind& kind, const CurveStep& step,
                        bool near_last) {
  if (!step.confirmed) return "the sweep saw no plateau beyond";
  if (step.bracket.high > kWidestStep * step.bracket.low) {
    return experiment.running_late() ? "the time budget ran out before that was narrowed"
                                     : "that is too gradual to give a size";
  }
  if (kind.dimensions > 1 && !experiment.known(kind.name("cache.line"))) {
    return "the chain may have missed lines, since their shape is not known";
  }
  if (near_last && experiment.device().info().type == "cpu")
    return "other programs hold part of a CPU's last cache";
  return "";
}

Metric size_at(const CurveStep& step, const std::string& doubt, const std::string& curve) {
  if (!doubt.empty()) {
    return inconclusive(
        fmt::format("the latency rises from {} to {}, but {}", format_quantity(step.bracket.low, "B"),
                    format_quantity(step.bracket.high, "B"), doubt),
        curve);
  }
  return {.value = std::round(step.x), .unit = "B", .interval = step.bracket, .curve = curve};
}

void report_levels(Experiment& experiment, const SurfaceKind& kind, const std::string& curve,
                   const std::vector<CurvePoint>& points) {
  const std::vector<CurveStep> steps = find_steps(points);
  if (steps.empty()) throw ProbeEnded(Status::inconclusive, "the latency curve has no step");
  const std::vector<CurvePoint> fit = rising_fit(points);
  double plateau_start = 0;
  bool all_sharp = true;
  for (size_t level = 1; level <= steps.size(); ++level) {
    const CurveStep& step = steps[level - 1];
    const Metric size =
        size_at(step, doubt_about(experiment, kind, step, 4 * step.x > steps.back().x), curve);
    all_sharp = all_sharp && size.status == Status::ok;
    experiment.report(kind.name(fmt::format("cache.l{}.size", level)), size);
    experiment.report(kind.name(fmt::format("cache.l{}.latency", level)),
                      summary_of(values_within(fit, {plateau_start, step.extent.low}), "s", curve));
    plateau_start = step.extent.high;
  }
  if (!steps.back().confirmed || points.back().x < kPastCaches) {
    throw ProbeEnded(Status::inconclusive, fmt::format("the sweep ended at {}, which may still be in a cache",
                                                       format_quantity(points.back().x, "B")));
  }
  experiment.report(kind.name("latency"),
                    summary_of(values_within(fit, {plateau_start, points.back().x}), "s", curve));
  experiment.report(kind.name("cache.levels"),
                    all_sharp ? exactly(steps.size(), "count")
                              : inconclusive("not every rise is known to be a cache", curve));
}

void measure_caches(Experiment& experiment, const SurfaceKind& kind) {
  Chase chase(experiment, kind);
  const Box block = line_block(experiment, kind);
  const int64_t line = volume_of(block) * kElementBytes;
  Sweep sweep =
      experiment.bounded({.from = 512,
                          .to = (experiment.quick() ? 128 : 256) * kMiB,
                          .measure =
                              [&](int64_t bytes) {
                                const int64_t lines = ceil_div(bytes, line);
                                return chase.latency({.visits = lines, .cells = lines, .cell = block});
                              },
                          .resolution = experiment.quick() ? 1.1 : 1.05});
  sweep.to = std::min(sweep.to, kind.max_bytes(experiment));
  const std::string curve = kind.name("latency_by_size");
  auto& points = experiment.curve(curve, {"size", "B", "latency", "s"});
  sweep_steps(sweep, points);
  report_levels(experiment, kind, curve, points);
}

}  // namespace

Probe cache_probe(const SurfaceKind& kind) {
  return {.name = kind.name("cache"),
          .summary = "Cache levels, with the size and latency of each",
          .metrics = {kind.name("cache.levels"), kind.name("latency"), kind.name("cache.l#.size"),
                      kind.name("cache.l#.latency"), kind.name("cache.l#.bandwidth")},
          .run = [kind](Experiment& experiment) { measure_caches(experiment, kind); },
          .quick = kind.dimensions == 1,
          .weight = 6,
          .range = "bytes",
          .needs = kind.name("line")};
}

}  // namespace archtune
