#include "probe/chase.h"

#include <algorithm>

namespace archtune {
namespace {

constexpr int64_t kLoadsPerStep = 16;
constexpr int64_t kLayingThreads = 128;

}  // namespace

struct Chase::Laid {
  BoundPipeline kernel;
  int64_t walkers = 1;
  /// Visits of one walker.
  int64_t cycle = 1;
  std::vector<int64_t> arguments;
};

Chase::Chase(Experiment& experiment, const SurfaceKind& kind) : experiment_(experiment), kind_(kind) {
  const auto warp =
      std::max<int64_t>(experiment.known("warp.size").value_or(experiment.can().subgroup_size), 1);
  const int64_t threads = experiment.group_threads(32 * warp);
  const auto shader = [&](int64_t group, bool writes) {
    return kind.shader({.name = "probes/chase.comp",
                        .defines = numbers_as_defines({{"WARP", warp}, {"ACCESSES", kLoadsPerStep}}),
                        .group = {group, 1, 1}},
                       writes);
  };
  const auto pipelines =
      experiment.compile({shader(kLayingThreads, true), shader(1, false), shader(threads, false)});
  layer_ = pipelines[0];
  lone_walker_ = pipelines[1];
  many_walkers_ = pipelines[2];

  // Each walker stays on one element, which is the case in which they get in each other's way most.
  const int64_t warps = std::max<int64_t>(threads / warp, 1);
  const Laid alone = lay({.visits = 1, .cells = warps}, 1);
  least_steps_ = experiment.size_for([&](int64_t steps) { return walk(alone, 0, steps); }, kMaxSteps,
                                     experiment.job_seconds());
  const double alone_seconds = experiment.least_seconds(walk(alone, 0, least_steps_));
  idle_seconds_ = std::min(experiment.least_seconds(walk(alone, 0, 0)), alone_seconds / 2);
  for (int64_t walkers = 2; walkers <= warps; walkers *= 2) {
    const Laid together = lay({.visits = walkers, .cells = warps}, walkers);
    if (experiment.least_seconds(walk(together, 0, least_steps_)) > 1.1 * alone_seconds) break;
    most_walkers_ = walkers;
  }
}

Chase::Laid Chase::lay(const Chain& chain, int64_t walkers) {
  const Box grid = compact_grid(kind_.dimensions, chain.cells, chain.cell);
  if (scaled(grid, chain.cell) != extent_) {
    // Only as large as the chain, so that the chain fills one stretch of memory whatever the image's layout.
    surface_ = {};
    extent_ = scaled(grid, chain.cell);
    surface_ = kind_.allocate(experiment_.device(), extent_);
  }
  const int64_t paired = chain.pair_offset != 0 ? 1 : 0;
  const Box cells_along{1, grid[0], grid[0] * grid[1]};
  Laid laid{.kernel = experiment_.bind(walkers == 1 ? lone_walker_ : many_walkers_, {surface_}),
            .walkers = walkers,
            .cycle = chain.visits / walkers >> paired << paired};
  laid.arguments = {0,
                    walkers,
                    laid.cycle,
                    chain.cells,
                    grid[0],
                    grid[1],
                    chain.cell[0],
                    chain.cell[1],
                    chain.cell[2],
                    paired,
                    chain.pair_offset * cells_along.at(chain.pair_axis),
                    std::max<int64_t>(laid.cycle / kLoadsPerStep, 8)};

  // Piece by piece, to stay far under a driver's watchdog.
  constexpr int64_t kMostGroups = 2048;
  Job piece{.kernel = experiment_.bind(layer_, {surface_}), .arguments = laid.arguments};
  for (int64_t& first = piece.arguments[0]; first < walkers * laid.cycle;
       first += kMostGroups * kLayingThreads) {
    piece.groups[0] = std::min(kMostGroups, ceil_div(walkers * laid.cycle - first, kLayingThreads));
    experiment_.run(piece);
  }
  return laid;
}

Job Chase::walk(const Laid& laid, int64_t first, int64_t steps) const {
  Job job{.kernel = laid.kernel, .steps = steps, .checksum = 1, .arguments = laid.arguments};
  job.arguments[0] = first % laid.cycle;
  return job;
}

double Chase::latency(const Chain& chain) {
  const Laid laid = lay(chain, std::clamp<int64_t>(chain.visits / 32, 1, most_walkers_));
  // Caches near the core are emptied between dispatches, so a dispatch goes round a short chain many times.
  // Of a long chain, it takes the next stretch.
  constexpr int64_t kRounds = 32, kMostLoads = 1 << 17;
  const int64_t steps =
      std::max(least_steps_, std::min(kRounds * laid.cycle, kMostLoads / laid.walkers) / kLoadsPerStep);
  int64_t position = 0;
  const JobSource next = [&] {
    return walk(laid, std::exchange(position, position + steps * kLoadsPerStep), steps);
  };
  while (position < laid.cycle) experiment_.run(next());
  const double seconds = experiment_.time(std::span(&next, 1)).front().interval.low;
  return std::max(seconds - idle_seconds_, seconds / 2) / static_cast<double>(steps * kLoadsPerStep);
}

}  // namespace archtune
