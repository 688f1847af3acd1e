// What every command shares: the device flags, the terminal and the exit codes.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "support/observer.h"
#include "vkbackend/device/device.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace archtune::cli {

enum ExitCode { kDone = 0, kCheckFailed = 1, kBadInput = 2, kDeviceFailed = 3, kInterrupted = 130 };

/// `-d`, `--limits`, `--disable` and `--hang-timeout`.
struct DeviceFlags {
  std::string selector;
  std::string limits;
  std::vector<std::string> disable;
  double hang_seconds = DeviceOptions().hang_seconds;

  void add_to(CLI::App& command);
  DeviceOptions options() const;
  /// Opens the device, and says on stderr which it is.
  Device open() const;
};

/// A progress line on terminals, warnings on stderr, and Ctrl-C as cancellation.
Observer terminal_observer();
/// Each clears the progress line first. Results go to stdout, notes to stderr.
void print_result(std::string_view text);
void print_note(std::string_view line);

/// Fails now, not after long work, if `path` cannot be written or is one of `inputs`. Empty and "-" pass.
void check_writable(const std::string& path, const std::vector<std::string>& inputs = {});
/// The same, and refuses to replace a file of another kind: one that is not empty and lacks `mark`.
void check_replaceable(const std::string& path, std::string_view kind, std::string_view mark,
                       const std::vector<std::string>& inputs = {});
/// "-" is stdout.
void write_output(const std::string& path, std::string_view contents);

/// A command declares its flags on `command` and returns what to run once they are parsed.
using Action = std::function<ExitCode()>;
Action devices_command(CLI::App& command);
Action probe_command(CLI::App& command);
Action tune_command(CLI::App& command);
Action run_command(CLI::App& command);
Action report_command(CLI::App& command);
Action compare_command(CLI::App& command);

}  // namespace archtune::cli
