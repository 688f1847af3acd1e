// The warp size, by timing and by scheduling order.
//
// Timing: runs of neighbouring threads take one of two loops in turn. A warp that holds both kinds runs
// both loops, so expect the speed to double once a run is as long as a warp.
// Order: threads draw numbers from one counter. The threads of a warp draw together, so their numbers are
// consecutive. Expect that of every block of threads up to a warp's size, and of few larger blocks.
#include <algorithm>
#include <cstring>

#include "probe/catalog.h"

namespace archtune {
namespace {

constexpr int64_t kDivergenceTurns = 16;

uint32_t divergence_checksum(int64_t steps) {
  uint32_t sum = 0;
  for (uint32_t value : {0, 1, 2, 3}) {
    for (int64_t turn = 0; turn < steps * kDivergenceTurns; ++turn) value = value * value + 1;
    sum += value;
  }
  return sum;
}

Metric warp_by_timing(Experiment& experiment, const Pipeline& pipeline, int64_t threads) {
  constexpr int64_t kSteps = 64;
  Job job{.kernel = experiment.bind(pipeline),
          .steps = kSteps,
          .checksum = divergence_checksum(kSteps),
          .arguments = {threads, 1}};
  job.groups[0] = experiment.groups_for(job, experiment.job_seconds());
  std::vector<JobSource> runs;
  for (job.arguments[0] = 1; job.arguments[0] <= threads; job.arguments[0] *= 2)
    runs.emplace_back([job] { return job; });

  const std::string curve = "warp.speed_by_run";
  auto& points = experiment.curve(curve, {"threads that branch alike", "count", "throughput", "op/s"});
  const double operations = 2.0 * 4 * kDivergenceTurns * kSteps * threads * job.groups[0];
  for (const Timing& timing : experiment.time(runs)) {
    points.push_back({static_cast<double>(1 << points.size()), operations / timing.interval.low});
  }
  const auto knee = find_jump(points);
  return knee ? exactly(knee->high, "count", curve)
              : inconclusive("branching costs the same for runs of any length", curve);
}

Metric warp_by_order(Experiment& experiment, const Pipeline& pipeline, int64_t threads) {
  constexpr int64_t kGroups = 32, kDraws = 8;
  std::vector<uint32_t> tickets(kGroups * kDraws * threads);
  const Buffer buffer(experiment.device(), std::span(tickets).size_bytes());
  experiment.run({.kernel = experiment.bind(pipeline, {buffer}),
                  .groups = {kGroups, 1, 1},
                  .steps = kDraws,
                  .checksum = static_cast<uint32_t>(kDraws * threads)});
  std::memcpy(tickets.data(), download(experiment.device(), buffer).data(), buffer.size());

  const std::string curve = "warp.order_by_block";
  auto& points =
      experiment.curve(curve, {"threads in a block", "count", "blocks that drew together", "ratio"});
  int64_t together = 1;
  // A whole group proves nothing: its warps may simply take turns.
  for (int64_t block = 1; block < threads; block *= 2) {
    int64_t consecutive = 0;
    for (auto first = tickets.begin(); first != tickets.end(); first += block) {
      const auto [low, high] = std::minmax_element(first, first + block);
      consecutive += *high - *low == block - 1 ? 1 : 0;
    }
    points.push_back({static_cast<double>(block), static_cast<double>(consecutive * block) / tickets.size()});
    if (points.back().y > 0.99) together = block;
  }
  if (together == 1) return inconclusive("the order of the draws shows no warps", curve);
  return exactly(together, "count", curve);
}

void measure_warp(Experiment& experiment) {
  const int64_t threads = experiment.group_threads(256);
  const auto pipelines = experiment.compile(
      {{.name = "probes/divergence.comp",
        .defines = numbers_as_defines({{"TURNS", kDivergenceTurns}}),
        .group = {threads, 1, 1}},
       {.name = "probes/tickets.comp", .group = {threads, 1, 1}, .bindings = {BindingKind::storage_buffer}}});
  experiment.report("warp.size", warp_by_timing(experiment, pipelines[0], threads));
  experiment.report("warp.scheduler_size", warp_by_order(experiment, pipelines[1], threads));
}

}  // namespace

Probe warp_probe() {
  return {.name = "warp",
          .summary = "Warp size, by timing and by scheduling order",
          .metrics = {"warp.size", "warp.scheduler_size"},
          .run = measure_warp,
          .quick = true};
}

}  // namespace archtune
