// Shared memory, uniform buffers and push constants: bandwidth, latency and the cost of bank conflicts.
//
// For bandwidth every thread sums entries of a small table, at indices that the compiler cannot know: its
// own entries in shared memory, and the same as all the others in the two kinds of constant. For latency each
// entry gives the index of the next. For conflicts, neighbouring threads read words a growing stride apart;
// expect the time to double with the stride until all of a warp's reads fall in one bank.
#include <algorithm>

#include "probe/catalog.h"

namespace archtune {
namespace {

constexpr int64_t kTableTurns = 4;
constexpr int64_t kTableSteps = 64;

/// A table as shaders/probes/on_chip.comp reads it. A turn makes `reads` reads, `gap` entries apart.
struct Table {
  std::string space;
  int64_t words = 4;
  /// Indices that a turn can start from: a power of two.
  int64_t starts = 1;
  int64_t reads = 1, gap = 1;

  int64_t entries() const { return starts + (reads - 1) * gap; }

  ShaderSpec shader(int64_t threads, bool chase) const {
    ShaderSpec spec{.name = "probes/on_chip.comp",
                    .defines = numbers_as_defines({{"SPACE_" + space, 1},
                                                   {"CHASE", chase},
                                                   {"ENTRIES", entries()},
                                                   {"TURNS", chase ? 8 * kTableTurns : kTableTurns},
                                                   {"READS", reads},
                                                   {"GAP", gap}}),
                    .group = {threads, 1, 1}};
    spec.defines["ENTRY"] = words == 4 ? "uvec4" : "uint";
    if (space == "uniform") spec.bindings = {BindingKind::uniform_buffer};
    return spec;
  }

  Job job(Experiment& experiment, const Pipeline& pipeline) const {
    std::vector<uint32_t> contents;
    for (int64_t entry = 0; entry < entries(); ++entry)
      contents.insert(contents.end(), words, (entry + 1) % entries());
    Job job{.arguments = {starts - 1, 1, 0, 0, 0}};
    std::vector<Resource> resources;
    if (space == "push_constant") job.arguments.insert(job.arguments.end(), contents.begin(), contents.end());
    if (space == "uniform") {
      resources.emplace_back(Buffer(experiment.device(), std::span(contents).size_bytes()));
      upload(experiment.device(), resources[0], std::as_bytes(std::span(contents)));
    }
    job.kernel = experiment.bind(pipeline, resources);
    return job;
  }

  Job summing_job(Experiment& experiment, const Pipeline& pipeline) const {
    Job sums = job(experiment, pipeline);
    sums.steps = kTableSteps;
    int64_t index = 0;
    for (int64_t turn = 0; turn < kTableSteps * kTableTurns; ++turn) {
      index = (index + gap * (reads + 1)) % starts;
      for (int64_t read = 0; read < reads; ++read)
        sums.checksum += 4 * ((index + read * gap + 1) % entries());
    }
    sums.checksum += index;
    return sums;
  }
};

void measure_table(Experiment& experiment, const Table& table) {
  const int64_t threads = experiment.group_threads(256);
  const auto pipelines = experiment.compile({table.shader(threads, false), table.shader(1, true)});
  experiment.report(
      table.space + ".read_bandwidth",
      experiment.peak_rate(table.summing_job(experiment, pipelines[0]),
                           kTableSteps * kTableTurns * table.reads * threads * kElementBytes, "B/s"));
  Job chase = table.job(experiment, pipelines[1]);
  const auto with_steps = [&](int64_t steps) {
    chase.steps = steps;
    chase.checksum = steps * 8 * kTableTurns % table.entries();
    return chase;
  };
  experiment.report(table.space + ".latency", experiment.latency(with_steps, 8 * kTableTurns));
}

void measure_bank_conflicts(Experiment& experiment) {
  const Table table{.space = "shared", .words = 1, .starts = 2048, .reads = 16, .gap = 64};
  const int64_t threads = experiment.group_threads(256);
  Job job = table.summing_job(experiment, experiment.compile({table.shader(threads, false)}).front());
  job.groups[0] = experiment.groups_for(job, experiment.job_seconds());
  std::vector<JobSource> strides;
  for (job.arguments[1] = 1; job.arguments[1] <= table.gap; job.arguments[1] *= 2) {
    strides.emplace_back([job] { return job; });
  }
  const std::vector<Timing> timings = experiment.time(strides);
  const Timing& best = timings.front();
  const std::string curve = "shared.cost_by_stride";
  auto& points =
      experiment.curve(curve, {"words between threads", "count", "time over that of stride 1", "ratio"});
  for (const Timing& timing : timings)
    points.push_back({static_cast<double>(1 << points.size()), timing.seconds / best.seconds});
  const Timing worst = std::ranges::max(timings, {}, &Timing::seconds);
  Metric cost = ratio_of(duration_of(worst), duration_of(best));
  cost.curve = curve;
  experiment.report("shared.bank_conflict_cost", cost);
}

}  // namespace

std::vector<Probe> on_chip_probes() {
  // Each fits what Vulkan guarantees: 16 KiB of shared memory and 128 bytes of push constants.
  const std::array<Table, 3> tables{{{.space = "shared", .starts = 256, .reads = 8, .gap = 32},
                                     {.space = "uniform", .starts = 64, .reads = 8},
                                     {.space = "push_constant", .starts = 2, .reads = 4}}};
  std::vector<Probe> probes;
  probes.reserve(tables.size() + 1);
  for (const Table& table : tables) {
    probes.push_back({.name = table.space + ".reads",
                      .summary = "Read bandwidth and latency",
                      .metrics = {table.space + ".read_bandwidth", table.space + ".latency"},
                      .run = [table](Experiment& experiment) { measure_table(experiment, table); },
                      .quick = table.space == "shared"});
  }
  probes.push_back({.name = "shared.banks",
                    .summary = "The cost of bank conflicts",
                    .metrics = {"shared.bank_conflict_cost"},
                    .run = measure_bank_conflicts});
  return probes;
}

}  // namespace archtune
