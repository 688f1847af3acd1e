// Registers for a thread and in a core, and whether threads draw them from one pool.
//
// A kernel keeps more and more values alive. The time an operation is flat until they no longer fit, and
// rises once some spill to memory; the knee is the count. The kernel needs a few registers of its own, so
// the true limit is slightly higher. Then groups count how many of them run at once, at full and at half
// use. If half the use lets more run, registers are pooled, and full use fills the core's whole file.
#include <algorithm>
#include <bit>
#include <cmath>
#include <thread>

#include "probe/catalog.h"
#include "probe/live_values.h"

namespace archtune {
namespace {

// At most this many hold addresses and counters.
constexpr int64_t kOwnRegisters = 8;
constexpr int64_t kMostLiveValues = 1024;

// The most that the driver says it gave any of the kernels, under the names that drivers use.
void report_stated_registers(Experiment& experiment, const std::map<int64_t, Pipeline>& pipelines) {
  double most = 0;
  for (const auto& [count, pipeline] : pipelines) {
    for (const auto& [name, value] : pipeline.statistics()) {
      if (name == "Register Count" || name == "VGPRs") most = std::max(most, value);
    }
  }
  Metric stated = most > 0 ? Metric{.value = most, .unit = "count"}
                           : Metric::missing(Status::unsupported, "the driver has no register statistics");
  stated.source = Source::vulkan;
  experiment.report("query.registers_per_thread", stated);
}

int64_t count_thread_registers(Experiment& experiment) {
  std::map<int64_t, Pipeline> pipelines;
  const auto compile = [&](std::span<const int64_t> counts) {
    std::vector<ShaderSpec> specs;
    for (const int64_t count : counts) specs.push_back(LiveValues{count}.shader(false));
    const std::vector<Pipeline> compiled = experiment.compile(specs);
    for (size_t index = 0; index < counts.size(); ++index) pipelines[counts[index]] = compiled[index];
  };
  int64_t operations = 0;
  const auto operation_seconds = [&](int64_t count) {
    const LiveValues live{count};
    const BoundPipeline kernel = experiment.bind(pipelines.at(count));
    const auto job = [&](int64_t steps) { return live.job(kernel, steps); };
    // The same work at every point, so that the dispatch weighs the same.
    if (operations == 0)
      operations =
          live.operations_per_step() * experiment.size_for(job, kMaxSteps, 2 * experiment.job_seconds());
    const int64_t steps = ceil_div(operations, live.operations_per_step());
    return experiment.least_seconds(job(steps)) / static_cast<double>(steps * live.operations_per_step());
  };
  Sweep sweep = experiment.bounded({.from = 12,
                                    .to = 384,
                                    .measure = operation_seconds,
                                    .resolution = experiment.quick() ? 1.03 : 1,
                                    .batch = std::clamp<int>(std::thread::hardware_concurrency(), 1, 16),
                                    .prepare = compile});
  sweep.to = std::min(sweep.to, kMostLiveValues);
  const std::string curve = "registers.time_by_live_values";
  auto& points = experiment.curve(curve, {"live values", "count", "time an operation", "s"});
  // The first spills cost little, so the knee is slight. It counts only if more spills go on to cost much.
  const auto knee = sweep_to_knee(sweep, 1.015, points);
  report_stated_registers(experiment, pipelines);
  const std::vector<CurvePoint> fit = rising_fit(points);
  if (!knee || values_within(fit, {0, 2 * knee->high}).back() < kLeastRise * fit.front().y) {
    throw ProbeEnded(Status::inconclusive, "the time shows no confirmed rise from spilling");
  }
  if (experiment.running_late() && knee->high > knee->low + kOwnRegisters) {
    throw ProbeEnded(
        Status::inconclusive,
        fmt::format(
            "spilling starts between {} and {} values, but the time budget ran out before that was narrowed",
            knee->low, knee->high));
  }
  experiment.report("registers.per_thread", {.value = knee->low,
                                             .unit = "count",
                                             .interval = Interval{knee->low, knee->high + kOwnRegisters},
                                             .curve = curve});
  return static_cast<int64_t>(knee->low);
}

// Register files are a power of two, or a quarter, a half or three quarters more.
double nearest_file_size(double registers) {
  const double quarter = std::bit_floor(static_cast<uint64_t>(registers)) / 4.0;
  return std::round(registers / quarter) * quarter;
}

void measure_registers(Experiment& experiment) {
  const int64_t per_thread = count_thread_registers(experiment);
  const int64_t threads = experiment.group_threads(std::max<int64_t>(experiment.can().subgroup_size, 64));
  const LiveValues full{std::max<int64_t>(per_thread - kOwnRegisters, 4), threads};
  const LiveValues half{std::max<int64_t>(per_thread / 2 - 2 * kOwnRegisters, 2), threads};
  const auto pipelines = experiment.compile({full.shader(true), half.shader(true)});
  const auto at_full = full.groups_at_once(experiment, pipelines[0]);
  const auto at_half = half.groups_at_once(experiment, pipelines[1]);
  const auto cores = experiment.known("core.count");
  if (!at_full || !at_half || !cores) {
    throw ProbeEnded(Status::inconclusive, "it needs the count of cores, and of the groups that run at once");
  }
  const double groups_at_full = std::ceil(*at_full / *cores), groups_at_half = std::ceil(*at_half / *cores);
  experiment.report("registers.groups_at_full", exactly(groups_at_full, "count"));
  experiment.report("registers.groups_at_half", exactly(groups_at_half, "count"));
  const bool pooled = groups_at_half >= 1.4 * groups_at_full;
  experiment.report("registers.pooled", {.value = pooled ? 1.0 : 0.0, .unit = "bool"});
  if (!pooled)
    throw ProbeEnded(Status::inconclusive, "register use does not limit the groups that run at once");
  const double in_use = groups_at_full * threads * per_thread,
               doubt = groups_at_full * threads * kOwnRegisters;
  const double file = nearest_file_size(in_use);
  experiment.report("registers.per_core",
                    {.value = file,
                     .unit = "count",
                     .interval = Interval{std::min(in_use - doubt, file), std::max(in_use + doubt, file)}});
}

}  // namespace

Probe registers_probe() {
  return {.name = "registers",
          .summary = "Registers for a thread and in a core, and whether they are pooled",
          .metrics = {"registers.per_thread", "registers.per_core", "registers.pooled",
                      "registers.groups_at_full", "registers.groups_at_half", "query.registers_per_thread"},
          .run = measure_registers,
          .quick = true,
          .weight = 8,
          .range = "live values",
          .needs = "cores"};
}

}  // namespace archtune
