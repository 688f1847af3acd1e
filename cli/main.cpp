#include <CLI/CLI.hpp>
#include <cstdlib>
#include <map>

#include "cli/session.h"
#include "cli/supervisor.h"
#include "support/error.h"

namespace archtune::cli {
namespace {

int dispatch(int argc, char** argv) {
  CLI::App app("Measures a GPU and tunes Vulkan compute kernels for it.", "archtune");
  app.set_version_flag("--version", "archtune " ARCHTUNE_VERSION);
  app.footer(
      "Exit codes: 0 done; 1 a regression or a failed --check; 2 bad usage or input; 3 no device, or it "
      "failed.");
  app.require_subcommand(0, 1);

  std::map<const CLI::App*, Action> actions;
  const auto add = [&](const char* name, const char* summary, Action (*declare)(CLI::App&)) {
    CLI::App* command = app.add_subcommand(name, summary);
    actions[command] = declare(*command);
    return command;
  };
  const auto supervised = [](CLI::App* command) {
    command->add_flag("--in-process")
        ->description("Use no worker process, as for a debugger; a driver's crash then ends the run");
  };
  add("devices", "List the Vulkan devices", devices_command);
  supervised(add("probe", "Measure the device and store its profile", probe_command));
  add("report", "Explain a profile, a plan or results, or set several side by side", report_command);
  add("compare", "Judge new figures against a baseline, as a CI gate", compare_command);
  supervised(add("tune", "Find the fastest kernels for a workload, and write a plan", tune_command));
  add("run", "Run and time a workload, and check its output", run_command);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadInput;
  }
  if (app.get_subcommands().empty()) {
    print_note(app.help());
    return kBadInput;
  }
  const CLI::App* command = app.get_subcommands().front();
  const CLI::Option* in_process = command->get_option_no_throw("--in-process");
  // A replay meets no driver.
  const CLI::Option* replay = command->get_option_no_throw("--replay");
  const bool meets_driver = replay == nullptr || replay->empty();
  if (in_process != nullptr && in_process->empty() && meets_driver && !is_worker()) return supervise(argv);
  return actions.at(command)();
}

ExitCode fail(const std::exception& error, ExitCode code) {
  print_note(fmt::format("archtune: {}", error.what()));
  return code;
}

}  // namespace
}  // namespace archtune::cli

int main(int argc, char** argv) {
  namespace cli = archtune::cli;
  try {
    return cli::dispatch(argc, argv);
  } catch (const archtune::DeviceLost& error) {
    if (!cli::is_worker()) return cli::fail(error, cli::kDeviceFailed);
    cli::report_lost_device(error.what());
    // A failed driver may hang in its exit handlers.
    std::_Exit(cli::kDeviceFailed);
  } catch (const archtune::DeviceError& error) {
    return cli::fail(error, cli::kDeviceFailed);
  } catch (const std::bad_alloc&) {
    return cli::fail(archtune::Error("The host ran out of memory. Use smaller sizes."), cli::kBadInput);
  } catch (const std::exception& error) {
    return cli::fail(error, cli::kBadInput);
  }
}
