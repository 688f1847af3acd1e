// Cores, and the threads that each keeps in flight.
//
// One large group of arithmetic keeps a core busy. More groups take no longer until every core has one,
// and the next doubles the time. Expect a staircase whose treads are each as wide as the count of cores;
// the second tread confirms the first. Then light groups count how many of them are running at once.
#include <algorithm>

#include "probe/arithmetic.h"
#include "probe/catalog.h"
#include "probe/live_values.h"

namespace archtune {
namespace {

Metric count_cores(Experiment& experiment) {
  const BoundPipeline kernel = experiment.kernel(kFp32.shader(false, experiment.group_threads(1024)));
  const auto with_steps = [&](int64_t steps) { return kFp32.job(kernel, false, steps); };
  Job job = with_steps(experiment.size_for(with_steps, kMaxSteps, experiment.job_seconds()));
  const auto seconds = [&](int64_t groups) {
    job.groups[0] = groups;
    return experiment.least_seconds(job);
  };
  const std::string curve = "core.time_by_groups";
  auto& points = experiment.curve(curve, {"workgroups", "count", "time", "s"});
  Sweep sweep = experiment.bounded({.to = 4096, .measure = seconds});
  sweep.to = std::min(sweep.to, experiment.can().max_group_count[0] / 4);
  const auto knee = sweep_to_knee(sweep, 1.5, points);
  if (!knee || knee->high != knee->low + 1) return inconclusive("the time shows no confirmed step", curve);

  const auto cores = static_cast<int64_t>(knee->low);
  const double one_each = seconds(cores), two_each = seconds(2 * cores), one_more = seconds(2 * cores + 1);
  if (two_each < 1.6 * one_each || two_each > 2.4 * one_each || one_more < 1.2 * two_each) {
    return inconclusive(
        fmt::format("the time steps up after {} groups, but not again after twice as many", cores), curve);
  }
  if (experiment.device().info().type == "cpu" && cores < experiment.known("query.sm_count").value_or(0)) {
    return inconclusive(
        fmt::format("only {} of the CPU's cores did work at once; other programs may hold the rest", cores),
        curve);
  }
  return exactly(cores, "count", curve);
}

Metric count_resident_threads(Experiment& experiment, int64_t cores) {
  // A core limits both its groups and its threads, and large groups may not divide the latter evenly.
  std::vector<LiveValues> sizes;
  std::vector<ShaderSpec> specs;
  for (const int64_t threads : {128, 256, 1024}) {
    sizes.push_back({.count = 4, .threads = experiment.group_threads(threads)});
    specs.push_back(sizes.back().shader(true));
  }
  const std::vector<Pipeline> pipelines = experiment.compile(specs);
  int64_t most = 0;
  for (size_t index = 0; index < sizes.size(); ++index) {
    const auto groups = sizes[index].groups_at_once(experiment, pipelines[index]);
    if (!groups) return inconclusive("the device ran every group of the largest dispatch at once");
    most = std::max(most, ceil_div(*groups, cores) * sizes[index].threads);
  }
  return exactly(most, "count");
}

void measure_cores(Experiment& experiment) {
  const Metric cores = count_cores(experiment);
  experiment.report("core.count", cores);
  if (cores.status != Status::ok) throw ProbeEnded(Status::inconclusive, "the count of cores is not known");
  experiment.report("core.resident_threads",
                    count_resident_threads(experiment, static_cast<int64_t>(cores.value)));
}

}  // namespace

Probe cores_probe() {
  return {.name = "cores",
          .summary = "Cores, and the threads that each keeps in flight",
          .metrics = {"core.count", "core.resident_threads"},
          .run = measure_cores,
          .quick = true,
          .weight = 2,
          .range = "workgroups"};
}

}  // namespace archtune
