// The cost of a dispatch, and of a submission.
//
// An empty kernel runs with a barrier after each dispatch, and then with none between them. Last, the host
// submits one dispatch and waits for it, over and over. Expect microseconds, less, and tens of microseconds.
#include <future>

#include "probe/catalog.h"

namespace archtune {
namespace {

// The submission itself is what is timed here, so the harness, which batches within one, cannot do it.
Metric submit_latency(Experiment& experiment, const BoundPipeline& idle) {
  CommandList list(experiment.device());
  list.record([&](Commands& commands) { commands.dispatch(idle, {1, 1, 1}); });
  const auto one_round = [&] {
    std::vector<double> seconds(31);
    for (double& sample : seconds) {
      const Stopwatch watch;
      list.run();
      sample = watch.seconds();
    }
    return median(seconds);
  };
  std::vector<double> rounds(experiment.repeats_or(25));
  // Each on a new thread, since it matters which core waits.
  for (double& round : rounds) round = std::async(std::launch::async, one_round).get();
  // A round that the scheduler disturbed says nothing of the median. From one process to the next, the
  // median itself moves by a few percent.
  return host_bound({.value = median(rounds), .unit = "s", .interval = median_interval(rounds)}, 0.05);
}

void measure_dispatch(Experiment& experiment) {
  const Job empty = experiment.empty_job();
  experiment.report("dispatch.latency", duration_of(experiment.time(empty)));

  // These write nothing, so they need no barrier.
  constexpr int kTogether = 64;
  const BoundPipeline idle(Pipeline(experiment.device(), {.name = "probes/idle.comp"}), {});
  const TimedWork independent = [&](Commands& commands, int64_t) {
    for (int count = 0; count < kTogether; ++count) commands.dispatch(idle, {1, 1, 1});
  };
  experiment.report("dispatch.independent_latency", duration_of(experiment.time(independent), kTogether));

  experiment.report("dispatch.submit_latency", submit_latency(experiment, idle));
}

}  // namespace

Probe dispatch_probe() {
  return {.name = "dispatch",
          .summary = "Dispatch and submit latency",
          .metrics = {"dispatch.latency", "dispatch.independent_latency", "dispatch.submit_latency"},
          .run = measure_dispatch,
          .quick = true};
}

}  // namespace archtune
