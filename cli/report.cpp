#include "cli/report_flags.h"
#include "gpuinfo/profile_store.h"
#include "support/files.h"

namespace archtune::cli {

Action report_command(CLI::App& command) {
  struct Flags : ReportFlags {
    std::vector<std::string> paths;
    std::string baseline;
  };
  const auto flags = std::make_shared<Flags>();
  flags->json_format = "archtune-report";
  command
      .add_option("FILE_OR_DIR", flags->paths, "Profiles (also ArchProbe's and mt4g's), plans and results")
      ->required();
  flags->add_to(command, {"text", "md", "html", "csv", "json"});
  command.add_option("--baseline", flags->baseline,
                     "The file, or part of the device's name, that ratios refer to; by default the first");
  return [flags] {
    const auto stored = [](const DeviceInfo& device) {
      return load_stored_profile(default_cache_dir(), device);
    };
    write_output(flags->output,
                 reports::make_report(flags->load(flags->paths), {flags->chosen(), flags->baseline, stored}));
    return kDone;
  };
}

}  // namespace archtune::cli
