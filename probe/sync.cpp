// The cost of barriers, subgroup reductions and atomics.
//
// One group passes a value through shared memory and a barrier, over and over, and one subgroup sums a
// value that depends on the last sum: both give a latency. The whole GPU adds atomically to shared words, to
// a word of a buffer for each thread, and to one word for all: these give rates. Expect the last to be
// slowest.
#include "probe/catalog.h"

namespace archtune {
namespace {

constexpr int64_t kSyncTurns = 16;
/// A word for each thread that a large GPU runs at once; with fewer, the rate is lower and unsteady.
constexpr int64_t kSyncCounters = 1 << 19;

void measure_sync(Experiment& experiment) {
  const int64_t threads = experiment.group_threads(256);
  const auto shader = [](const std::string& kind, int64_t group) {
    return ShaderSpec{.name = "probes/sync.comp",
                      .defines = numbers_as_defines({{kind, 1}, {"TURNS", kSyncTurns}}),
                      .group = {group, 1, 1},
                      .bindings = {BindingKind::storage_buffer}};
  };
  std::vector<ShaderSpec> specs{shader("BARRIER", threads), shader("SHARED_ATOMIC", threads),
                                shader("BUFFER_ATOMIC", threads)};
  if (experiment.can().subgroup_arithmetic)
    specs.push_back(shader("SUBGROUP_ADD", experiment.group_threads(experiment.can().subgroup_size)));
  const std::vector<Pipeline> pipelines = experiment.compile(specs);
  const Buffer counters(experiment.device(), kSyncCounters * sizeof(uint32_t));
  const auto job = [&](size_t pipeline, int64_t counter_mask = 0) -> SizedJob {
    return [counter_mask, kernel = experiment.bind(pipelines[pipeline], {counters})](int64_t steps) {
      return Job{.kernel = kernel,
                 .steps = steps,
                 .checksum = static_cast<uint32_t>(steps * kSyncTurns),
                 .arguments = {1, counter_mask}};
    };
  };
  experiment.report("sync.barrier_latency", experiment.latency(job(0), kSyncTurns));
  experiment.report("sync.subgroup_add_latency",
                    specs.size() > 3
                        ? experiment.latency(job(3), kSyncTurns)
                        : Metric::missing(Status::unsupported, "the device lacks subgroup arithmetic"));
  const auto atomic_rate = [&](const SizedJob& adds, int64_t steps) {
    upload(experiment.device(), counters, std::span<const std::byte>());
    return experiment.peak_rate(adds(steps), steps * kSyncTurns * threads, "op/s");
  };
  experiment.report("atomic.shared", atomic_rate(job(1), 64));
  experiment.report("atomic.buffer", atomic_rate(job(2, kSyncCounters - 1), 8));
  experiment.report("atomic.buffer_contended", atomic_rate(job(2), 1));
}

}  // namespace

Probe sync_probe() {
  return {.name = "sync",
          .summary = "Barriers, subgroup reductions and atomics",
          .metrics = {"sync.barrier_latency", "sync.subgroup_add_latency", "atomic.shared", "atomic.buffer",
                      "atomic.buffer_contended"},
          .run = measure_sync,
          .weight = 2};
}

}  // namespace archtune
