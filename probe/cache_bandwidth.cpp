// The read bandwidth of each cache level, for the whole GPU.
//
// Every core reads the same data over and over: more than the level before holds, and less than this one
// does. Groups start at evenly spread places, so they seldom fetch for each other. Expect each level to be
// slower than the one before, and none slower than memory.
#include <algorithm>
#include <bit>
#include <cmath>

#include "probe/catalog.h"
#include "probe/stream.h"

namespace archtune {
namespace {

constexpr int64_t kRereadsPerStep = 8;
constexpr int64_t kRereadSteps = 32;

Metric reread_rate(Experiment& experiment, const SurfaceKind& kind, const Box& tile,
                   std::span<const Pipeline> reader_and_filler, double bytes) {
  const int64_t tiles = std::max<int64_t>(bytes / (volume_of(tile) * kElementBytes), 1);
  // The tiles take up whole rows or slices of a surface that the filler can cover.
  const int64_t elements = std::max<int64_t>(std::bit_ceil<uint64_t>(tiles * volume_of(tile)), 1 << 18);
  const Box extent = compact_grid(std::max(kind.dimensions, 2), elements);
  const Stream stream(experiment, kind, extent, reader_and_filler[1]);
  const int64_t across = extent[0] / tile[0], down = extent[1] / tile[1];

  Job job{
      .kernel = experiment.bind(reader_and_filler[0], {stream.resource()}),
      .steps = kRereadSteps,
      .arguments = {tiles, std::countr_zero<uint64_t>(across), std::countr_zero<uint64_t>(across * down)}};
  for (int64_t read = 0; read < kRereadSteps * kRereadsPerStep; ++read) {
    const int64_t index = read % tiles;
    const Box past = scaled({index % across + 1, index / across % down + 1, index / across / down + 1}, tile);
    job.checksum += kind.pattern_sum({past[0] - 1, past[1] - 1, past[2] - 1});
  }
  return experiment.peak_rate(job, kRereadSteps * kRereadsPerStep * volume_of(tile) * kElementBytes, "B/s");
}

void measure_cache_bandwidth(Experiment& experiment, const SurfaceKind& kind) {
  const Box tile = kind.dimensions == 1 ? Box{64, 1, 1} : Box{8, 8, 1};
  const auto pipelines =
      experiment.compile({kind.shader({.name = "probes/reread.comp",
                                       .defines = numbers_as_defines({{"ACCESSES", kRereadsPerStep}}),
                                       .group = tile},
                                      false),
                          Stream::filler(kind)});
  double nearer = 0;
  for (int level = 1;; ++level) {
    const std::string name = kind.name(fmt::format("cache.l{}.", level));
    if (!experiment.known(name + "latency")) return;
    const auto size = experiment.known(name + "size");
    experiment.report(name + "bandwidth", size ? reread_rate(experiment, kind, tile, pipelines,
                                                             std::max(*size / 2, std::sqrt(nearer * *size)))
                                               : inconclusive("this level's size is not known"));
    nearer = size.value_or(nearer);
  }
}

}  // namespace

Probe cache_bandwidth_probe(const SurfaceKind& kind) {
  return {.name = kind.name("cache_bandwidth"),
          .summary = "Read bandwidth of each cache level that the cache probe found",
          .metrics = {kind.name("cache.l#.bandwidth")},
          .run = [kind](Experiment& experiment) { measure_cache_bandwidth(experiment, kind); },
          .quick = kind.dimensions == 1,
          .needs = kind.name("cache")};
}

}  // namespace archtune
