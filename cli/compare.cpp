#include "reports/compare.h"

#include "cli/report_flags.h"
#include "reports/escape.h"

namespace archtune::cli {

Action compare_command(CLI::App& command) {
  struct Flags : ReportFlags {
    std::string base, next;
    double percent = reports::kDefaultThresholdPercent;
  };
  const auto flags = std::make_shared<Flags>();
  flags->json_format = "archtune-comparison";
  command.add_option("BASE", flags->base, "A profile, results or a plan, or a folder of repeated runs")
      ->required();
  command.add_option("NEW", flags->next, "The same, to be judged against BASE")->required();
  flags->add_to(command, {"text", "md", "html", "csv", "json", "junit"});
  const CLI::Option* gate = command
                                .add_option("--fail-on-regression", flags->percent,
                                            "Exit 1 if a figure is gone, or worse by more than this and its "
                                            "noise; without it, verdicts use 5")
                                ->type_name("PERCENT")
                                ->transform([](const std::string& typed) {
                                  return typed.ends_with('%') ? typed.substr(0, typed.size() - 1) : typed;
                                })
                                ->check(CLI::Number);
  return [flags, gate] {
    const auto base = flags->load({flags->base});
    const reports::Comparison comparison = reports::compare(base, flags->load({flags->next}), flags->percent);
    write_output(flags->output, reports::render(comparison, flags->chosen()));
    // CSV has no place for them, and nobody may open the file.
    if (flags->output != "-" || flags->chosen() == reports::Format::csv) {
      for (const std::string& warning : comparison.warnings)
        print_note("warning: " + reports::printable(warning));
    }
    if (gate->count() > 0 && comparison.regressions() > 0) {
      print_note(fmt::format("archtune: {} worse by more than {:g}%, {} missing; the first is {}.",
                             comparison.count(reports::Verdict::worse), flags->percent,
                             comparison.count(reports::Verdict::missing),
                             reports::printable(comparison.judgements[0].name)));
      return kCheckFailed;
    }
    if (comparison.nothing_compared) {
      throw InputError(
          "{} and {}: no measured figure has a value in both. Run the same probes or workloads on each side.",
          flags->base, flags->next);
    }
    return kDone;
  };
}

}  // namespace archtune::cli
