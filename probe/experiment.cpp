#include "probe/experiment.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace archtune {
namespace {

// Interleaved jobs each need a slot of their own. One more follows them, for stray writes.
constexpr int64_t kProofSlots = 64;
constexpr int64_t kPushWords = 32;

struct Verdict {
  uint32_t passed, failed;
};

}  // namespace

Experiment::Experiment(Device device, ExperimentPlan plan, const Profile& earlier, Profile& findings)
    : device_(std::move(device)),
      plan_(std::move(plan)),
      earlier_(earlier),
      findings_(findings),
      proof_(device_, (kProofSlots + 1) * sizeof(Verdict)),
      proof_copy_(device_, proof_, MemoryUse::download),
      commands_(device_) {
  commands_.record([&](Commands& commands) { commands.fill(proof_, 0); });
  commands_.run();
}

const Metric* Experiment::from_this_run(const std::string& metric) const {
  const auto found = findings_.metrics.find(metric);
  return found == findings_.metrics.end() ? nullptr : &found->second;
}

int64_t Experiment::group_threads(int64_t wanted) const {
  return std::bit_floor<uint64_t>(std::min({wanted, can().max_group_threads, can().max_group_size[0]}));
}

int64_t Experiment::memory_share() const { return std::min(can().memory_bytes / 8, kGiB); }

Sweep Experiment::bounded(Sweep sweep, bool ranged) const {
  sweep.stop = plan_.running_late;
  if (ranged) {
    sweep.to = plan_.settings.max.value_or(sweep.to);
    sweep.from = plan_.settings.min.value_or(std::min(sweep.from, sweep.to));
    sweep.to = std::max(sweep.from, sweep.to);
  }
  return sweep;
}

std::vector<Pipeline> Experiment::compile(std::vector<ShaderSpec> specs) const {
  plan_.checkpoint();
  for (ShaderSpec& spec : specs) {
    spec.bindings.insert(spec.bindings.begin(), BindingKind::storage_buffer);
    spec.push_bytes = kPushWords * sizeof(uint32_t);
    spec.defines["PROOF_SLOTS"] = std::to_string(kProofSlots);
  }
  return compile_pipelines(device_, specs);
}

BoundPipeline Experiment::bind(const Pipeline& pipeline, std::vector<Resource> resources) const {
  resources.insert(resources.begin(), proof_);
  return {pipeline, std::move(resources)};
}

BoundPipeline Experiment::kernel(const ShaderSpec& spec, std::vector<Resource> resources) const {
  return bind(compile({spec}).front(), std::move(resources));
}

void Experiment::record(Commands& commands, const Job& job, uint32_t serial) const {
  plan_.checkpoint();
  std::array<uint32_t, kPushWords> push{serial, static_cast<uint32_t>(job.steps), job.checksum};
  std::ranges::copy(job.arguments, push.begin() + 3);
  commands.dispatch(job.kernel, job.groups, bytes_of(push));
}

void Experiment::verify(uint32_t first_serial, size_t count) {
  commands_.record([&](Commands& commands) { proof_copy_.record(commands); });
  commands_.run();
  std::array<Verdict, kProofSlots> verdicts{};
  std::memcpy(verdicts.data(), proof_copy_.read().data(), sizeof verdicts);
  for (uint32_t serial = first_serial; serial < first_serial + count; ++serial) {
    const Verdict& verdict = verdicts[serial % kProofSlots];
    if (verdict.passed != serial || verdict.failed == serial) {
      throw ProbeEnded(Status::failed,
                       "a kernel's step count or checksum was wrong, so its time means nothing");
    }
  }
}

void Experiment::run(const Job& job) {
  const uint32_t serial = next_serial_++;
  commands_.record([&](Commands& commands) { record(commands, job, serial); });
  commands_.run();
  verify(serial, 1);
}

TimingOptions Experiment::timing_options() const {
  TimingOptions options{.sample_seconds = 2e-4,
                        .min_samples = quick() ? 3 : 5,
                        .max_samples = quick() ? 7 : 15,
                        .budget_seconds = quick() ? 0.02 : 0.05};
  if (plan_.settings.repeats) {
    options.min_samples = *plan_.settings.repeats;
    options.max_samples = std::max(options.max_samples, options.min_samples);
    options.budget_seconds = std::numeric_limits<double>::infinity();
  }
  return options;
}

std::vector<Timing> Experiment::time(std::span<const JobSource> jobs) {
  const uint32_t first_serial = next_serial_;
  std::vector<TimedWork> works;
  works.reserve(jobs.size());
  for (const JobSource& job : jobs) {
    works.emplace_back(
        [&, serial = next_serial_++](Commands& commands, int64_t) { record(commands, job(), serial); });
  }
  std::vector<Timing> timings = measure_interleaved(device_, works, timing_options());
  verify(first_serial, jobs.size());
  return timings;
}

Timing Experiment::time(const Job& job) {
  const JobSource source = [&] { return job; };
  return time(std::span(&source, 1)).front();
}

Timing Experiment::time(const TimedWork& work) {
  plan_.checkpoint();
  return measure(device_, work, timing_options());
}

int64_t Experiment::size_for(const SizedJob& job, int64_t largest, double seconds) {
  const uint32_t serial = next_serial_++;
  const int64_t size = size_work(
      device_, [&](Commands& commands, int64_t trial) { record(commands, job(trial), serial); }, 1, largest,
      seconds);
  verify(serial, 1);
  return size;
}

double Experiment::job_seconds() {
  if (job_seconds_ == 0) job_seconds_ = std::clamp(50 * time(empty_job()).seconds, 2e-4, 2e-3);
  return job_seconds_;
}

Metric Experiment::latency(const SizedJob& job, int64_t per_step) {
  const int64_t steps = size_for(job, kMaxSteps, job_seconds());
  Job full = job(steps), idle = job(0);
  const std::array<JobSource, 2> both{[&] { return full; }, [&] { return idle; }};
  const std::vector<Timing> timings = time(both);
  const Interval &with = timings[0].interval, &without = timings[1].interval;
  if (with.low <= without.high) return inconclusive("the work took no longer than its dispatch");
  return duration_of({.seconds = timings[0].seconds - timings[1].seconds,
                      .interval = {with.low - without.high, with.high - without.low}},
                     steps * per_step);
}

int64_t Experiment::groups_for(Job job, double seconds) {
  // Whole multiples of the cores leave none idle at the end.
  const auto cores = static_cast<int64_t>(known("core.count").value_or(1));
  const auto for_each_core = [&](int64_t groups) {
    job.groups[0] = groups * cores;
    return job;
  };
  return cores *
         size_for(for_each_core, std::min<int64_t>(can().max_group_count[0], 1 << 24) / cores / 2, seconds);
}

Metric Experiment::peak_rate(Job job, double per_group, const std::string& unit) {
  constexpr double kLongestJob = 0.05;
  std::map<int64_t, Timing> timings;
  const auto full = sweep_to_floor({.from = groups_for(job, std::max(job_seconds(), quick() ? 5e-4 : 1e-3)),
                                    .to = can().max_group_count[0],
                                    .measure =
                                        [&](int64_t groups) {
                                          job.groups[0] = groups;
                                          return (timings[groups] = time(job)).seconds / groups;
                                        },
                                    .stop = [&] { return timings.rbegin()->second.seconds > kLongestJob; }});
  return full ? rate_of(per_group * *full, timings.at(*full), unit)
              : inconclusive("the rate was still rising at the most groups that one dispatch can hold");
}

void Experiment::report(const std::string& name, Metric metric) {
  if (metric.status == Status::ok && metric.unit != "bool" &&
      !(metric.value > 0 && std::isfinite(metric.value))) {
    metric = inconclusive("the measurement was not a positive number", metric.curve);
  }
  findings_.metrics[name] = std::move(metric);
}

std::vector<CurvePoint>& Experiment::curve(const std::string& name, Curve axes) {
  return (findings_.curves[name] = std::move(axes)).points;
}

Metric rate_of(double work, const Timing& timing, std::string unit) {
  return {.value = work / timing.seconds,
          .unit = std::move(unit),
          .interval = Interval{work / timing.interval.high, work / timing.interval.low}};
}

Metric duration_of(const Timing& timing, double count) {
  return {.value = timing.seconds / count,
          .unit = "s",
          .interval = Interval{timing.interval.low / count, timing.interval.high / count}};
}

Metric ratio_of(const Metric& above, const Metric& below) {
  return {.value = above.value / below.value,
          .unit = "ratio",
          .interval = Interval{above.interval->low / below.interval->high,
                               above.interval->high / below.interval->low}};
}

Metric exactly(double value, std::string unit, std::string curve) {
  return {
      .value = value, .unit = std::move(unit), .interval = Interval{value, value}, .curve = std::move(curve)};
}

Metric summary_of(const std::vector<double>& values, std::string unit, std::string curve) {
  const auto [low, high] = std::ranges::minmax(values);
  return {.value = median(values),
          .unit = std::move(unit),
          .interval = Interval{low, high},
          .curve = std::move(curve)};
}

Metric host_bound(Metric metric, double share) {
  metric.interval = {std::min(metric.interval->low, metric.value * (1 - share)),
                     std::max(metric.interval->high, metric.value * (1 + share))};
  return metric;
}

Metric inconclusive(std::string reason, std::string curve) {
  return {.status = Status::inconclusive, .curve = std::move(curve), .reason = std::move(reason)};
}

Metric best_of(std::span<const Metric> metrics) {
  return *std::ranges::max_element(metrics, {}, &Metric::value);
}

std::map<std::string, std::string> numbers_as_defines(const std::map<std::string, int64_t>& numbers) {
  std::map<std::string, std::string> defines;
  for (const auto& [name, number] : numbers) defines[name] = std::to_string(number);
  return defines;
}

}  // namespace archtune
