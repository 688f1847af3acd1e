#include <CLI/CLI.hpp>

#include "cli/session.h"
#include "support/error.h"
#include "support/numbers.h"
#include "tuner/replay.h"
#include "tuner/tune_kernel.h"

namespace archtune::cli {
namespace {

struct TuneFlags {
  DeviceFlags device;
  std::vector<std::string> workloads, dims;
  std::string profile, output, storage, replay, export_header, export_cache;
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

ExitCode run_tune(const TuneFlags& flags) {
  Plan plan = earlier_plan(flags.output);
  const Device device = flags.device.open();
  const Observer observer = terminal_observer();
  for (const std::string& workload : flags.workloads) {
    const Tuning tuning = tune_kernel(device, load_kernel(workload), flags.budget, observer);
    show_tuned(flags, summary_text(tuning, flags.explain));
    export_kernel(flags, tuning, device.info());
    plan.workloads[tuning.name] = tuning.entry;
  }
  plan.device = device.info();
  if (!flags.output.empty()) write_output(flags.output, to_json_text(plan));
  return kDone;
}

}  // namespace

Action tune_command(CLI::App& command) {
  const auto flags = std::make_shared<TuneFlags>();
  CLI::Option* workloads =
      command.add_option("WORKLOAD", flags->workloads,
                         "An op with its sizes, an ONNX model, a kernel description (.json), or @FILE");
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
    if (flags->workloads.empty()) {
      throw InputError(
          "tune needs a WORKLOAD. Try `archtune tune linear_q4:m=1,n=4096,k=4096`, or see --help.");
    }
    return run_tune(*flags);
  };
}

}  // namespace archtune::cli
