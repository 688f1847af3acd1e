#include <CLI/CLI.hpp>
#include <variant>

#include "cli/supervisor.h"
#include "cli/workload_flags.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform.h"
#include "tuner/replay.h"
#include "tuner/tune_kernel.h"
#include "tuner/tuner.h"

namespace archtune::cli {
namespace {

struct TuneFlags {
  DeviceFlags device;
  WorkloadFlags work;
  std::string output, replay, export_header, export_cache;
  Budget budget;
  bool exhaustive = false, explain = false;

  bool exports() const { return !export_header.empty() || !export_cache.empty(); }
};

/// Text for people goes to stdout, unless a file does.
void show_tuned(const TuneFlags& flags, std::string text) {
  if (flags.output != "-" && flags.export_header != "-" && flags.export_cache != "-")
    return print_result(text);
  text.pop_back();
  print_note(text);
}

ExitCode run_replay(const TuneFlags& flags) {
  check_replaceable(flags.output, "the replay", "archtune-replay");
  const Replay result =
      replay(load_kernel_tuner_cache(flags.replay), flags.budget.trials.value_or(Budget::kTrialsWithoutModel),
             {flags.budget.strategy, flags.budget.seed});
  std::string text = fmt::format("{} trials of {} settings in {}\n", result.trials, result.space_size,
                                 format_quantity(result.search_seconds, "s"));
  if (result.best_time) {
    text += fmt::format("best {} at trial {}: {:.1f}% of the optimum's speed ({})\n",
                        format_quantity(*result.best_time, "s"), result.best_trial, 100 * result.score(),
                        format_quantity(result.optimum_time, "s"));
  }
  for (const auto& [name, value] : result.best_setting) text += fmt::format("  {} = {}\n", name, value);
  show_tuned(flags, text);
  if (!flags.output.empty()) write_output(flags.output, to_json_text(result));
  return kDone;
}

/// What the output file already holds.
Plan earlier_plan(const std::string& path) {
  const bool present =
      path != "-" && std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > 0;
  return present ? load_plan(path) : Plan{};
}

/// A probe of something else alone, or an interrupted one, leaves the tuner little to go on.
bool is_partial(const Profile& profile) {
  return std::ranges::any_of(
      std::array{"core.count", "compute.fp32", "buffer.read_bandwidth"}, [&](const char* name) {
        return !profile.metrics.contains(name) || profile.metrics.at(name).status == Status::skipped;
      });
}

class TuneSession {
 public:
  explicit TuneSession(const TuneFlags& flags)
      : flags_(flags), plan_(earlier_plan(flags.output)), device_(flags.device.open()) {}

  void tune_all(const std::vector<AnyWorkload>& tunables) {
    for (const AnyWorkload& tunable : tunables) {
      if (observer_.cancelled()) break;
      const Tuning tuning = std::visit([&](const auto& each) { return tune(each); }, tunable);
      if (!finished_earlier(tuning.name)) show_tuned(flags_, summary_text(tuning, flags_.explain));
      finish_step(tuning.name);
      if (!flags_.export_header.empty())
        write_output(flags_.export_header, header_text(tuning.kernels[0], device_.info()));
      if (!flags_.export_cache.empty())
        write_output(flags_.export_cache, kernel_tuner_cache_text(tuning.kernels[0], device_.info()));
      keep(tuning);
    }
    if (flags_.output == "-") write_output(flags_.output, to_json_text(plan_));
    if (observer_.cancelled())
      print_note("Interrupted. The trials so far are stored: run it again to go on.");
  }

 private:
  Tuning tune(const KernelFile& file) const {
    return tune_kernel(device_, file.kernel, flags_.budget, observer_);
  }

  Tuning tune(const Workload& workload) {
    const ComputeGraph graph = workload.build(device_).graph;
    const Tuner tuner(device_, profile(), {flags_.work.forced_storage(), plan_, observer_});
    if (flags_.exports() && tuner.tune(graph, {.trials = 0}).kernels.size() != 1) {
      throw InputError("{}: an export holds one kernel, and this has several. Write a plan with -o.",
                       workload.label);
    }
    return tuner.tune(graph, flags_.budget);
  }

  const Profile& profile() {
    if (profile_) return *profile_;
    profile_ = flags_.work.find_profile(device_);
    // A probe that ended a worker has cut the stored profile short.
    const bool resuming = !worker_history().failed.empty();
    const bool partial = profile_ && flags_.work.profile.empty() && is_partial(*profile_);
    if (profile_ && !partial && !resuming) return *profile_;
    if (!resuming)
      print_note("This device has no stored profile, or only a part, so a quick probe comes first.");
    return profile_.emplace(probe_in_steps(device_, {.quick = true, .observer = terminal_}));
  }

  /// The file is written after each workload, so that a later failure loses nothing, and read again
  /// before, since another run may share it.
  void keep(const Tuning& tuning) {
    const bool to_file = !flags_.output.empty() && flags_.output != "-";
    const UpdateLock lock(to_file ? flags_.output : "");
    if (to_file && std::filesystem::is_regular_file(flags_.output)) plan_ = earlier_plan(flags_.output);
    const PlanEntry& fresh = tuning.entry;
    const auto old = plan_.workloads.find(tuning.name);
    const bool known = old != plan_.workloads.end();
    const bool current = known && old->second.has_fingerprints_of(fresh);
    if (known && !current) {
      observer_.warn(fmt::format(
          "{}: its entry for {} was for another device, driver, shader or model, and is replaced.",
          flags_.output, tuning.name));
    }
    // An interrupted search must not undo a finished one.
    if (!current || !observer_.cancelled() || fresh.trials >= old->second.trials)
      plan_.workloads[tuning.name] = fresh;
    plan_.device = device_.info();
    if (to_file) write_output(flags_.output, to_json_text(plan_));
  }

  const TuneFlags& flags_;
  Plan plan_;
  Device device_;
  Observer terminal_ = terminal_observer();
  Observer observer_ = supervised_search(device_, terminal_);
  std::optional<Profile> profile_;
};

}  // namespace

Action tune_command(CLI::App& command) {
  const auto flags = std::make_shared<TuneFlags>();
  CLI::Option* workloads = flags->work.add_to(command);
  flags->device.add_to(command);
  command.add_option("-o,--output", flags->output,
                     "Write the plan here, keeping its other entries; - is stdout");
  CLI::Option* trials =
      command
          .add_option_function<int64_t>(
              "--trials", [flags](int64_t count) { flags->budget.trials = count; },
              "Candidates to time for each kernel (24 for ops, else 100); 0 uses the profile alone")
          ->check(CLI::Range(0, 1 << 30).description(""));
  command.add_flag("--exhaustive", flags->exhaustive, "Time every candidate")->excludes(trials);
  command.add_option("--budget", flags->budget.seconds, "Stop searching a workload after this many seconds")
      ->check(CLI::Range(1e-3, 1e9).description(""));
  command.add_option("--seed", flags->budget.seed, "For the search's random draws");
  command.add_flag("--explain", flags->explain, "Say which figures decided, and list every trial");
  command.add_option("--export-header", flags->export_header, "Write the winner's parameters as #defines");
  command.add_option("--export-cache", flags->export_cache,
                     "Write the trials in Kernel Tuner's cache format");
  command
      .add_option("--replay", flags->replay,
                  "Search a Kernel Tuner cache file (.json or .json.gz), with no GPU")
      ->excludes(workloads, "--export-header", "--export-cache", "--budget");
  command.add_flag_callback(
      "--random", [flags] { flags->budget.strategy = Strategy::random; },
      "Try candidates at random, as a baseline");
  return [flags] {
    if (flags->exhaustive) flags->budget.trials = Budget::kExhaustive;
    if (!flags->replay.empty()) return run_replay(*flags);
    check_replaceable(flags->output, "the plan", "archtune-plan");
    check_replaceable(flags->export_header, "the header", "// Chosen by archtune");
    check_replaceable(flags->export_cache, "the cache", "tune_params_keys");
    if (flags->work.workloads.empty()) {
      throw InputError(
          "tune needs a WORKLOAD. Try `archtune tune linear_q4:m=1,n=4096,k=4096`, or see --help.");
    }
    const WorkloadOptions options = flags->work.options();
    const std::vector<AnyWorkload> tunables = flags->work.parse(options);
    if (flags->exports() && tunables.size() != 1)
      throw InputError("An export holds one kernel. Tune one workload at a time.");
    TuneSession(*flags).tune_all(tunables);
    return kDone;
  };
}

}  // namespace archtune::cli
