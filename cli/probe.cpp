#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <memory>

#include "cli/session.h"
#include "cli/supervisor.h"
#include "gpuinfo/gpuinfo.h"
#include "probe/probes.h"
#include "reports/report.h"
#include "support/error.h"
#include "support/numbers.h"

namespace archtune::cli {
namespace {

struct ProbeFlags {
  DeviceFlags device;
  ProbeOptions options;
  std::string output, config;
  bool list = false;
};

std::string probes_as_text() {
  std::string text;
  for (const Probe& probe : all_probes()) {
    text += fmt::format("{:26}{:7}{}{}\n", probe.name, probe.quick ? "quick" : "", probe.summary,
                        probe.range.empty() ? "" : " (min and max in " + probe.range + ")");
  }
  return text;
}

ExitCode probe_device(ProbeFlags& flags) {
  if (flags.list) {
    print_result(probes_as_text());
    return kDone;
  }
  ProbeOptions& options = flags.options;
  for (const auto* names : {&options.only, &options.skip}) {
    for (const std::string& name : *names) probes_named(name);
  }
  if (!flags.config.empty()) options.config = load_probe_config(flags.config);
  if (std::isnan(options.budget_seconds))
    throw InputError("--budget: nan is no number of seconds. Give one such as 30.");
  check_replaceable(flags.output, "the profile", "archtune-profile");

  const Stopwatch watch;
  options.observer = terminal_observer();
  Profile profile = probe_in_steps(flags.device.open(), options);
  if (!flags.output.empty()) write_output(flags.output, to_json_text(profile));
  std::erase_if(profile.metrics, [](const auto& entry) { return entry.second.status == Status::skipped; });
  if (flags.output != "-") print_result(reports::make_report({reports::Input{profile}}));
  print_note(fmt::format(
      "{} {:.1f} s.", options.observer.cancelled() ? "Interrupted; kept what was measured in" : "Probed in",
      watch.seconds()));
  const auto any = [&](Status status) {
    return std::ranges::any_of(profile.metrics, [&](const auto& entry) {
      return entry.second.status == status && entry.second.source == Source::measured;
    });
  };
  if (any(Status::failed) && !any(Status::ok))
    throw DeviceError(
        "Nothing could be measured. Update the GPU's driver, or choose another device with -d.");
  return kDone;
}

}  // namespace

Action probe_command(CLI::App& command) {
  const auto flags = std::make_shared<ProbeFlags>();
  ProbeOptions& options = flags->options;
  command.add_option("-o,--output", flags->output, "Also write the profile to this file; - is stdout");
  command.add_option("--only", options.only, "Run just these probes, such as cores,texture2d,cache")
      ->delimiter(',');
  command.add_option("--skip", options.skip, "Leave these probes out")->delimiter(',');
  command.add_flag("--list", flags->list, "List the probes");
  command.add_flag("--quick", options.quick, "Measure just what the tuner needs, more coarsely");
  command.add_option("--budget", options.budget_seconds, "Seconds for the whole run")
      ->check(CLI::Range(0.1, 86400.0))
      ->capture_default_str();
  command
      .add_option("--sm-count", options.sm_count,
                  "The count of cores, where the drivers state none or a wrong one")
      ->check(CLI::Range(1, 65536));
  command.add_option("--config", flags->config,
                     "JSON with comments; for each probe: enabled, min, max, repeats");
  flags->device.add_to(command);
  return [flags] { return probe_device(*flags); };
}

}  // namespace archtune::cli
