// The nearest cache's line, what it fetches on a miss, and the block of texels that a line holds.
//
// A chase through scattered places finds how many lines the cache holds. Then places are visited in pairs.
// With about as many pairs as lines, the chain fits only while each pair shares a line, so the latency
// steps up where a pair's span passes the line. With far more pairs, the first of each pair always misses,
// and the latency steps up where the second is no longer fetched with it. A texture does this along each
// axis.
#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "probe/catalog.h"
#include "probe/chase.h"

namespace archtune {
namespace {

// Few places then share a line by chance.
constexpr int64_t kElementsPerPlace = 32;
constexpr int64_t kOverflow = 4;

class LineExperiment {
 public:
  LineExperiment(Experiment& experiment, const SurfaceKind& kind)
      : experiment_(experiment), kind_(kind), chase_(experiment, kind) {}

  void run() {
    const std::string curve = kind_.name("latency_by_lines");
    auto& points = experiment_.curve(curve, {"scattered places", "count", "latency", "s"});
    const int64_t most = std::min<int64_t>(
        kind_.max_bytes(experiment_) / (kElementBytes * kElementsPerPlace * kOverflow), 1 << 15);
    const Sweep sweep{.from = 4,
                      .to = most,
                      .measure = [&](int64_t places) { return chase_.latency(scattered(places)); },
                      .resolution = 2};
    sweep_to_knee(experiment_.bounded(sweep, false), 1.4, points);
    // Pairs show most where twice as many places cost most over their own cost.
    const std::vector<CurvePoint> fit = rising_fit(points);
    const auto gain = [&](size_t index) {
      return index + 1 < fit.size() ? fit[index + 1].y / fit[index].y : 1;
    };
    const size_t edge = std::ranges::max(std::views::iota(size_t{0}, fit.size() + 1), {}, gain);
    if (gain(edge) < kLeastRise)
      throw ProbeEnded(Status::inconclusive, "no number of scattered places overflowed a cache");
    // Slightly more places are clearer still, unless they overflow the cache outright.
    const auto fuller = static_cast<int64_t>(1.25 * fit[edge].x);
    const double fuller_seconds = chase_.latency(scattered(fuller));
    if (fuller_seconds < std::sqrt(gain(edge)) * fit[edge].y) {
      report_block("line", fuller, fuller_seconds);
    } else {
      report_block("line", static_cast<int64_t>(fit[edge].x), fit[edge].y);
    }
    if (experiment_.quick()) return;
    const auto overflowing = static_cast<int64_t>(kOverflow * fit[edge].x);
    report_block("fetch", overflowing, (fit.front().y + chase_.latency(scattered(overflowing))) / 2);
  }

 private:
  int64_t widest_span() const { return kind_.dimensions == 1 ? 64 : 32; }

  Chain scattered(int64_t places) const {
    int64_t least_cells = 1;
    for (int axis = 0; axis < kind_.dimensions; ++axis) least_cells *= widest_span();
    return {.visits = places,
            .cells = std::max<int64_t>(std::bit_ceil<uint64_t>(places * kElementsPerPlace), least_cells)};
  }

  // The widest span, in elements, that costs a pair no more than `together`, which one element costs.
  Metric widest_cheap_span(const std::string& curve, int axis, int64_t pairs, double together) {
    auto& points = experiment_.curve(curve, {"span of a pair", "B", "latency", "s"});
    points.push_back({kElementBytes, together});
    Chain chain = scattered(pairs);
    chain.visits = 2 * pairs;
    chain.pair_axis = axis;
    for (chain.pair_offset = 1; chain.pair_offset < widest_span(); chain.pair_offset *= 2) {
      points.push_back({2.0 * chain.pair_offset * kElementBytes, chase_.latency(chain)});
    }
    // Below `together` lie the smaller steps of fetching, which are not the question here.
    std::vector<CurvePoint> above = points;
    for (CurvePoint& point : above) point.y = std::max(point.y, together);
    const auto jump = find_jump(above);
    return jump ? exactly(jump->low / kElementBytes, "count", curve)
                : inconclusive("the latency of pairs shows no one sharp step", curve);
  }

  void report_block(const std::string& what, int64_t pairs, double together) {
    Metric bytes = exactly(kElementBytes, "B");
    for (int axis = 0; axis < kind_.dimensions; ++axis) {
      const std::string along = kind_.dimensions == 1 ? "" : fmt::format("_{}", kAxisNames[axis]);
      const Metric side = widest_cheap_span(kind_.name(what + "_pairs" + along), axis, pairs, together);
      if (kind_.dimensions > 1 && what == "line") experiment_.report(kind_.name("cache.block" + along), side);
      if (bytes.status != Status::ok) continue;
      bytes = side.status == Status::ok ? exactly(bytes.value * side.value, "B") : side;
      if (kind_.dimensions == 1) bytes.curve = side.curve;
    }
    experiment_.report(kind_.name("cache." + what), bytes);
  }

  Experiment& experiment_;
  SurfaceKind kind_;
  Chase chase_;
};

}  // namespace

Probe line_probe(const SurfaceKind& kind) {
  Probe probe{.name = kind.name("line"),
              .summary = "Cache line and fetch size",
              .metrics = {kind.name("cache.line"), kind.name("cache.fetch")},
              .run = [kind](Experiment& experiment) { LineExperiment(experiment, kind).run(); },
              .quick = kind.dimensions == 1,
              .weight = 1.0 + kind.dimensions};
  for (int axis = 0; axis < kind.dimensions && kind.dimensions > 1; ++axis) {
    probe.metrics.push_back(kind.name(fmt::format("cache.block_{}", kAxisNames[axis])));
  }
  return probe;
}

}  // namespace archtune
