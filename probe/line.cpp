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
/// Of the latency of the fewest places.
constexpr double kStillCheap = 1.2;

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
    // A farther cache may show a larger rise, and may fetch lines two at a time. So the edge must lie
    // within two doublings of where places were still cheap.
    size_t last = 2;
    while (last <= fit.size() && fit[last - 1].y < kStillCheap * fit[0].y) ++last;
    const size_t edge = std::ranges::max(std::views::iota(size_t{0}, last + 1), {}, gain);
    if (gain(edge) < kLeastRise)
      throw ProbeEnded(Status::inconclusive, "no number of scattered places overflowed a cache");
    // Slightly more places are clearer still, unless they overflow the cache outright.
    const auto fuller = static_cast<int64_t>(1.25 * fit[edge].x);
    const bool overflows = chase_.latency(scattered(fuller)) > std::sqrt(gain(edge)) * fit[edge].y;
    const int64_t pairs = overflows ? static_cast<int64_t>(fit[edge].x) : fuller;
    report_block("line", pairs, [&] { return chase_.latency(scattered(pairs)); });
    if (experiment_.quick()) return;
    const auto many = static_cast<int64_t>(kOverflow * fit[edge].x);
    report_block("fetch", many, [&] { return (fit.front().y + chase_.latency(scattered(many))) / 2; });
  }

 private:
  using Baseline = std::function<double()>;

  int64_t widest_span() const { return kind_.dimensions == 1 ? 64 : 32; }

  Chain scattered(int64_t places) const {
    int64_t least_cells = 1;
    for (int axis = 0; axis < kind_.dimensions; ++axis) least_cells *= widest_span();
    return {.visits = places,
            .cells = std::max<int64_t>(std::bit_ceil<uint64_t>(places * kElementsPerPlace), least_cells)};
  }

  // The widest span, in elements, that costs a pair no more than `together`, which one element costs.
  Metric widest_cheap_span(const std::string& curve, int axis, int64_t pairs, const Baseline& together) {
    auto& points = experiment_.curve(curve, {"span of a pair", "B", "latency", "s"});
    Chain chain = scattered(pairs);
    chain.visits = 2 * pairs;
    chain.pair_axis = axis;
    const auto look = [&] {
      points = {{kElementBytes, together()}};
      for (chain.pair_offset = 1; chain.pair_offset < widest_span(); chain.pair_offset *= 2) {
        points.push_back({2.0 * chain.pair_offset * kElementBytes, chase_.latency(chain)});
      }
      // Below the first point lie the smaller steps of fetching, which are not the question here.
      std::vector<CurvePoint> above = points;
      for (CurvePoint& point : above) point.y = std::max(point.y, points[0].y);
      return find_jump(above);
    };
    // So few points cannot tell a step from a spell of other work, unless it comes again.
    const auto jump = look();
    if (!jump || look() != jump)
      return inconclusive("the latency of pairs shows no sharp step that repeats", curve);
    return exactly(jump->low / kElementBytes, "count", curve);
  }

  void report_block(const std::string& what, int64_t pairs, const Baseline& together) {
    Metric bytes = exactly(kElementBytes, "B");
    for (int axis = 0; axis < kind_.dimensions; ++axis) {
      const std::string along = kind_.dimensions == 1 ? "" : fmt::format("_{}", kAxisNames[axis]);
      const Metric side =
          widest_cheap_span(kind_.name(fmt::format("{}_pairs{}", what, along)), axis, pairs, together);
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
