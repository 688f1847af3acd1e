// What a probe works with: it describes kernels, and this compiles, times and verifies them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "formats/profile.h"
#include "probe/settings.h"
#include "probe/sweep.h"
#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/device/staging.h"
#include "vkbackend/device/timing.h"

namespace archtune {

/// Ends a probe early. The metrics that it has not reported get this status and reason.
class ProbeEnded : public Error {
 public:
  ProbeEnded(Status status, std::string_view reason) : Error("{}", reason), status(status) {}
  Status status;
};

/// One dispatch of a kernel that includes shaders/probes/proof.glsl.
struct Job {
  BoundPipeline kernel;
  std::array<int64_t, 3> groups{1, 1, 1};
  /// What the kernel's last thread must count and compute.
  int64_t steps = 0;
  uint32_t checksum = 0;
  /// The kernel's ARGUMENTS, one 32-bit word each.
  std::vector<int64_t> arguments;
};

/// Gives the job for the next repetition, so that it can move on through memory.
using JobSource = std::function<Job()>;
using SizedJob = std::function<Job(int64_t size)>;

/// lavapipe ends a thread's loops, silently, after 65,535 turns in all.
constexpr int64_t kMaxSteps = 30000;

struct ExperimentPlan {
  ProbeSettings settings;
  bool quick = false;
  /// Polled before each use of the device. It throws ProbeEnded to end the probe.
  std::function<void()> checkpoint = [] {};
  /// True once the probe should wind up with what it has.
  std::function<bool()> running_late = [] { return false; };
};

class Experiment {
 public:
  /// `earlier` is what is known already. Figures and curves join the run's `findings` as they are made.
  Experiment(Device device, ExperimentPlan plan, const Profile& earlier, Profile& findings);

  const Device& device() const { return device_; }
  const Capabilities& can() const { return device_.capabilities(); }
  bool quick() const { return plan_.quick; }
  bool running_late() const { return plan_.running_late(); }
  /// The user's `repeats`, for a probe that takes its own samples.
  int repeats_or(int otherwise) const { return plan_.settings.repeats.value_or(otherwise); }
  std::optional<double> known(const std::string& metric) const { return earlier_.value(metric); }
  /// Null if this run has not made the metric, whatever is stored.
  const Metric* from_this_run(const std::string& metric) const;
  /// The largest power of two, up to `wanted`, that a one-dimensional workgroup may have.
  int64_t group_threads(int64_t wanted) const;
  /// All the device memory that a probe may take: an eighth of the device's, and 1 GiB at most.
  int64_t memory_share() const;
  /// `sweep`, ending when the probe runs late. With `ranged`, it keeps to the user's range too.
  Sweep bounded(Sweep sweep, bool ranged = true) const;

  /// In parallel. Each spec gets the proof's binding before its own, and the push constants.
  std::vector<Pipeline> compile(std::vector<ShaderSpec> specs) const;
  BoundPipeline bind(const Pipeline& pipeline, std::vector<Resource> resources = {}) const;
  BoundPipeline kernel(const ShaderSpec& spec, std::vector<Resource> resources = {}) const;

  // All of these throw ProbeEnded if a kernel does not prove that it did its work.
  void run(const Job& job);
  Timing time(const Job& job);
  /// For curves whose shape is the question: other programs only ever add time.
  double least_seconds(const Job& job) { return time(job).interval.low; }
  /// Interleaved.
  std::vector<Timing> time(std::span<const JobSource> jobs);
  /// The size, up to `largest`, at which a job takes about `seconds`.
  int64_t size_for(const SizedJob& job, int64_t largest, double seconds);
  /// The time of one of `per_step` things in a step, less the dispatch. `job` takes a count of steps.
  Metric latency(const SizedJob& job, int64_t per_step);
  /// The count of groups, a multiple of the cores, at which `job` takes about `seconds`.
  int64_t groups_for(Job job, double seconds);
  /// Adds groups to `job` until doubling them does not raise the rate.
  Metric peak_rate(Job job, double per_group, const std::string& unit);

  /// For work that is not a Job.
  Timing time(const TimedWork& work);
  Job empty_job() const { return {kernel({.name = "probes/empty.comp"})}; }
  /// Long enough that the dispatch itself hardly counts.
  double job_seconds();

  /// A value that is not a positive number becomes inconclusive.
  void report(const std::string& name, Metric metric);
  /// Starts a curve, and gives its points to fill.
  std::vector<CurvePoint>& curve(const std::string& name, Curve axes);

 private:
  TimingOptions timing_options() const;
  void record(Commands& commands, const Job& job, uint32_t serial) const;
  void verify(uint32_t first_serial, size_t count);

  Device device_;
  ExperimentPlan plan_;
  const Profile& earlier_;
  Profile& findings_;
  Buffer proof_;
  Staging proof_copy_;
  CommandList commands_;
  uint32_t next_serial_ = 1;
  double job_seconds_ = 0;
};

/// `work` for each repetition, over its time.
Metric rate_of(double work, const Timing& timing, std::string unit);
Metric duration_of(const Timing& timing, double count = 1);
/// Of two that are ok and have intervals.
Metric ratio_of(const Metric& above, const Metric& below);
/// A count or size that was found exactly.
Metric exactly(double value, std::string unit, std::string curve = "");
/// The median, with the range as its interval.
Metric summary_of(const std::vector<double>& values, std::string unit, std::string curve = "");
/// Widens the interval to `share` on each side, for a figure that moves with the host's state between runs.
Metric host_bound(Metric metric, double share);
Metric inconclusive(std::string reason, std::string curve = "");
/// The highest of those that are ok, or else the first.
Metric best_of(std::span<const Metric> metrics);

/// ShaderSpec::defines from numbers.
std::map<std::string, std::string> numbers_as_defines(const std::map<std::string, int64_t>& numbers);

}  // namespace archtune
