// Whether the device slowed down during the run, as one that throttles does.
//
// The same arithmetic is timed before the first probe and after the last. Expect a ratio of 1. Above that,
// figures from late in the run are lower than the device gives when cool.
#include "probe/arithmetic.h"
#include "probe/catalog.h"

namespace archtune {
namespace {

Metric reference_rate(Experiment& experiment) {
  return kFp32.peak_rate(experiment, experiment.compile({kFp32.shader(false)}).front(), false);
}

void measure_drift(Experiment& experiment) {
  const Metric* start = experiment.from_this_run("drift.start_rate");
  if (start == nullptr || start->status != Status::ok) {
    throw ProbeEnded(Status::skipped, "it needs drift.start to have run in the same process");
  }
  const Metric end = reference_rate(experiment);
  if (end.status != Status::ok) throw ProbeEnded(end.status, end.reason);
  experiment.report("drift.slowdown", ratio_of(*start, end));
}

}  // namespace

Probe drift_start_probe() {
  return {
      .name = "drift.start",
      .summary = "Times the reference for drift.end",
      .metrics = {"drift.start_rate"},
      .run =
          [](Experiment& experiment) { experiment.report("drift.start_rate", reference_rate(experiment)); },
      .quick = true};
}

Probe drift_end_probe() {
  return {.name = "drift.end",
          .summary = "How much the device slowed during the run",
          .metrics = {"drift.slowdown"},
          .run = measure_drift,
          .quick = true};
}

}  // namespace archtune
