// The cost of a dispatch, and of a submission.
//
// An empty kernel runs with a barrier after each dispatch, and then with none between them. Last, the host
// submits one dispatch and waits for it, over and over. Expect microseconds, less, and tens of microseconds.
#include "probe/catalog.h"

namespace archtune {
namespace {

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

  // The submission itself is what is timed here, so the harness, which batches within one, cannot do it.
  CommandList list(experiment.device());
  list.record([&](Commands& commands) { commands.dispatch(idle, {1, 1, 1}); });
  experiment.report("dispatch.submit_latency", experiment.host_duration([&] { list.run(); }, 200));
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
