// How many threads can walk along each axis of a texture at once before they slow each other.
//
// The threads of one group stand side by side, each in a row of its own, and read along it one texel at a
// time. Expect the time a texel to stay flat and then rise, once the texture unit or its cache is full.
#include <algorithm>

#include "probe/catalog.h"
#include "probe/stream.h"

namespace archtune {
namespace {

constexpr int64_t kWalkLength = 64;

void measure_concurrency(Experiment& experiment, const SurfaceKind& kind) {
  const int64_t depth = kind.dimensions == 3 ? Stream::kAccesses : 1;
  const int64_t threads = experiment.group_threads(
      std::min<int64_t>({1024, kind.max_side(experiment.can()),
                         kind.max_bytes(experiment) / (kWalkLength * depth * kElementBytes)}));
  const auto pipelines =
      experiment.compile({kind.shader({.name = "probes/texture_walk.comp", .group = {threads, 1, 1}}, false),
                          Stream::filler(kind)});
  for (int along = 0; along < kind.dimensions; ++along) {
    const int across = along == 0 ? 1 : 0;
    Box extent{depth, depth, depth};
    extent.at(along) = kWalkLength;
    extent.at(across) = threads;
    const Stream stream(experiment, kind, extent, pipelines[1]);
    const BoundPipeline kernel = experiment.bind(pipelines[0], {stream.resource()});
    const auto walk = [&](int64_t walkers, int64_t rounds) {
      Job job{.kernel = kernel,
              .steps = rounds * kWalkLength,
              .arguments = {walkers, along, across, kWalkLength - 1}};
      for (Box place{}; place.at(along) < kWalkLength; ++place.at(along))
        job.checksum += rounds * kind.pattern_sum(place);
      return job;
    };
    const int64_t rounds = experiment.size_for([&](int64_t size) { return walk(1, size); },
                                               kMaxSteps / kWalkLength, experiment.job_seconds());

    const std::string name = kind.name(fmt::format("concurrency_{}", kAxisNames[along]));
    const Sweep sweep{.to = threads,
                      .measure =
                          [&](int64_t walkers) {
                            return experiment.least_seconds(walk(walkers, rounds)) / (rounds * kWalkLength);
                          },
                      .resolution = 2};
    const auto knee = sweep_to_knee(experiment.bounded(sweep, false), 1.5,
                                    experiment.curve(name, {"threads", "count", "time a texel", "s"}));
    experiment.report(name, knee
                                ? Metric{.value = knee->low, .unit = "count", .interval = knee, .curve = name}
                                : inconclusive("no confirmed slowdown up to the largest workgroup", name));
  }
}

}  // namespace

Probe concurrency_probe(const SurfaceKind& kind) {
  Probe probe{.name = kind.name("concurrency"),
              .summary = "Threads that can walk along each axis at once",
              .run = [kind](Experiment& experiment) { measure_concurrency(experiment, kind); }};
  for (int axis = 0; axis < kind.dimensions; ++axis) {
    probe.metrics.push_back(kind.name(fmt::format("concurrency_{}", kAxisNames[axis])));
  }
  return probe;
}

}  // namespace archtune
