#include <CLI/CLI.hpp>

#include "cli/supervisor.h"
#include "cli/workload_flags.h"

#include "support/error.h"
#include "support/numbers.h"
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
  bool exhaustive = false, explain = false, random = false;
};

/// Text for people goes to stdout, unless a file does.
void show_tuned(const TuneFlags& flags, std::string text) {
  if (flags.output != "-" && flags.export_header != "-" && flags.export_cache != "-")
    return print_result(text);
  text.pop_back();
  print_note(text);
}

ExitCode run_replay(const TuneFlags& flags) {
  const Replay result =
      replay(load_kernel_tuner_cache(flags.replay), flags.budget.trials.value_or(Budget::kTrialsWithoutModel),
             {.strategy = flags.random ? Strategy::random : Strategy::guided, .seed = flags.budget.seed});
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

/// What the output file already holds. Anything but a plan is refused, so that it is not overwritten.
Plan earlier_plan(const std::string& path) {
  const bool present =
      path != "-" && std::filesystem::is_regular_file(path) && std::filesystem::file_size(path) > 0;
  return present ? load_plan(path) : Plan{};
}

void export_kernel(const TuneFlags& flags, const Tuning& tuning, const DeviceInfo& device) {
  if (!flags.export_header.empty())
    write_output(flags.export_header, header_text(tuning.kernels.at(0), device));
  if (!flags.export_cache.empty())
    write_output(flags.export_cache, kernel_tuner_cache_text(tuning.kernels.at(0), device));
}

Profile profile_for_tuning(const TuneFlags& flags, const Device& device) {
  // A probe that ended a worker left only part of a profile.
  if (worker_history().failed.empty()) {
    if (auto found = flags.work.find_profile(device)) return std::move(*found);
    print_note("This device has no stored profile, so a quick probe comes first.");
  }
  return probe_in_steps(device, {.quick = true, .observer = terminal_observer()});
}

ExitCode run_tune(const TuneFlags& flags) {
  Plan plan = earlier_plan(flags.output);
  const WorkloadOptions options = flags.work.options();
  std::vector<std::variant<KernelDescription, Workload>> workloads;
  for (const std::string& text : expand_workload_lists(flags.work.workloads)) {
    if (text.ends_with(".json")) {
      workloads.emplace_back(load_kernel(text));
    } else {
      workloads.emplace_back(parse_workload(text, options));
    }
  }
  const Device device = flags.device.open();
  const Observer observer = supervised_search(device, terminal_observer());
  std::optional<Tuner> tuner;
  plan.device = device.info();
  for (const auto& workload : workloads) {
    const auto* kernel = std::get_if<KernelDescription>(&workload);
    if (kernel == nullptr && !tuner) {
      tuner.emplace(device, profile_for_tuning(flags, device),
                    TunerOptions{flags.work.forced_storage(), plan, observer});
    }
    if (observer.cancelled()) break;
    const Tuning tuning = kernel != nullptr
                              ? tune_kernel(device, *kernel, flags.budget, observer)
                              : tuner->tune(std::get<Workload>(workload).build(device).graph, flags.budget);
    if (!finished_earlier(tuning.name)) show_tuned(flags, summary_text(tuning, flags.explain));
    finish_step(tuning.name);

    export_kernel(flags, tuning, device.info());
    plan.workloads[tuning.name] = tuning.entry;
    // After each, so that a later failure loses nothing.
    if (!flags.output.empty() && flags.output != "-") write_output(flags.output, to_json_text(plan));
  }
  if (flags.output == "-") write_output(flags.output, to_json_text(plan));
  return kDone;
}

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
              "Candidates to time for each kernel (40 for ops, else 100); 0 uses the profile alone")
          ->check(CLI::Range(0, 1 << 30).description(""));
  command.add_flag("--exhaustive", flags->exhaustive, "Time every candidate")->excludes(trials);
  command.add_option("--budget", flags->budget.seconds, "Stop searching a workload after this many seconds")
      ->check(CLI::Range(1e-3, 1e9).description(""));
  command.add_option("--seed", flags->budget.seed, "For the search's random draws");
  command.add_flag("--explain", flags->explain, "Say which figures decided, and list every trial");
  command.add_option("--export-header", flags->export_header, "Write the winner's parameters as #defines");
  command.add_option("--export-cache", flags->export_cache,
                     "Write the trials in Kernel Tuner's cache format");
  CLI::Option* replay = command
                            .add_option("--replay", flags->replay,
                                        "Search a Kernel Tuner cache file (.json or .json.gz), with no GPU")
                            ->excludes(workloads, "--export-header", "--export-cache", "--budget");
  command.add_flag("--random", flags->random, "Replay a random search, as a baseline")->needs(replay);
  return [flags] {
    if (flags->exhaustive) flags->budget.trials = Budget::kExhaustive;
    for (const std::string& path : {flags->output, flags->export_header, flags->export_cache})
      check_writable(path);
    if (!flags->replay.empty()) return run_replay(*flags);
    if (flags->work.workloads.empty()) {
      throw InputError(
          "tune needs a WORKLOAD. Try `archtune tune linear_q4:m=1,n=4096,k=4096`, or see --help.");
    }
    return run_tune(*flags);
  };
}

}  // namespace archtune::cli
