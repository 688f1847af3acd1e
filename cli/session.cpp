#include "cli/session.h"

#include <CLI/CLI.hpp>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <random>

#include "cli/supervisor.h"
#include "support/error.h"
#include "support/platform.h"
#include "vkbackend/device/limits_report.h"

namespace archtune::cli {
namespace {
namespace fs = std::filesystem;

std::atomic<bool> interrupted = false;
std::mutex terminal_mutex;

/// Replaces the progress line, on terminals only.
void show_status(std::string_view line) {
  static bool shown = false;
  if (!is_terminal(stderr) || (!shown && line.empty())) return;
  fmt::print(stderr, "\r\x1b[K{}", line);
  shown = !line.empty();
}

void print_to(std::FILE* stream, std::string_view text) {
  const std::scoped_lock lock(terminal_mutex);
  show_status("");
  if ((std::fwrite(text.data(), 1, text.size(), stream) != text.size() || std::fflush(stream) != 0) &&
      stream == stdout) {
    throw InputError("Standard output cannot be written. Check where it is sent.");
  }
}

}  // namespace

void DeviceFlags::add_to(CLI::App& command) {
  command.add_option("-d,--device", selector, "An index or part of a name; the default is the best real GPU");
  command
      .add_option("--disable", disable, "Hide features: matrix, fp16, storage16, subgroups, timestamps, ...")
      ->delimiter(',')
      ->allow_extra_args(false);
  command.add_option(
      "--limits", limits,
      "Keep within the limits in a vulkan.gpuinfo.org report; 'minimum' is what Vulkan 1.1 guarantees");
  command.add_option("--hang-timeout", hang_seconds, "Seconds after which one submission counts as a hang")
      ->check(CLI::Range(0.01, 86400.0))
      ->capture_default_str();
}

DeviceOptions DeviceFlags::options() const {
  DeviceOptions options{.selector = selector, .disable = disable, .hang_seconds = hang_seconds};
  if (!limits.empty()) {
    if (limits != "minimum" && !fs::exists(limits))
      throw InputError("--limits {}: there is no such file. Name a device's report, or 'minimum'.", limits);
    const LimitsReport report = limits == "minimum" ? LimitsReport{"Vulkan 1.1"} : load_limits_report(limits);
    options.limits = report.capabilities;
    options.limits_name = report.device_name;
  }
  return options;
}

Device DeviceFlags::open() const {
  Device device = Device::open(options());
  // A worker that takes over from another has nothing new to say.
  if (worker_history().restarts > 0) return device;
  const DeviceInfo& info = device.info();
  std::string remarks = info.type == "cpu" ? "; a software driver, so times are the CPU's" : "";
  for (const std::string& restriction : info.restrictions) remarks += "; " + restriction;
  print_note(fmt::format("Device: {} ({}{})", info.name, info.driver, remarks));
  if (device.capabilities().matrix_needs_newer_build) {
    print_note(
        "warning: this GPU has matrix units, but this build has no kernels for them. Rebuild with glslang 13 "
        "and "
        "Vulkan headers 1.3.255 or newer; scripts/setup.sh installs them if micromamba, mamba or conda is on "
        "the PATH.");
  }
  return device;
}

Observer terminal_observer() {
  // The first Ctrl-C asks the work to end and keep what it has; a second ends the process.
  // A worker may get the first twice, from the terminal and its supervisor, so it leaves the second to that.
  if (is_worker()) {
    WorkerProcess::on_interrupt([] { interrupted = true; });
  } else {
    std::signal(SIGINT, [](int) {
      interrupted = true;
      std::signal(SIGINT, SIG_DFL);
    });
  }
  return {.progress =
              [](std::string_view activity, double fraction) {
                const std::scoped_lock lock(terminal_mutex);
                show_status(fmt::format("[{:3.0f}%] {:.70}", 100 * fraction, activity));
              },
          .warn = [](std::string_view message) { print_note(fmt::format("warning: {}", message)); },
          .cancelled = [] { return interrupted.load(); }};
}

void print_result(std::string_view text) { print_to(stdout, text); }
void print_note(std::string_view line) { print_to(stderr, fmt::format("{}\n", line)); }

void check_writable(const std::string& path, const std::vector<std::string>& inputs) {
  if (path.empty() || path == "-" || fs::is_other(path)) return;
  for (const std::string& input : inputs) {
    if (std::error_code absent; fs::equivalent(input, path, absent))
      throw InputError("{}: the output would overwrite this input. Choose another name.", path);
  }
  if (fs::is_directory(path)) throw InputError("{}: it is a folder. Name a file.", path);
  const std::string trial = fmt::format("{}.{:08x}.tmp", path, std::random_device{}());
  write_file_atomically(trial, "", Durability::cache);
  fs::remove(trial);
}

void check_replaceable(const std::string& path, std::string_view kind, std::string_view mark,
                       const std::vector<std::string>& inputs) {
  check_writable(path, inputs);
  const std::string head = path == "-" ? "" : read_head(path);
  if (head.find_first_not_of(" \r\n") != std::string::npos && head.find(mark) == std::string::npos) {
    throw InputError(
        "{}: {} would overwrite this file, which is of another kind. Choose another name, or delete it.",
        path, kind);
  }
}

void write_output(const std::string& path, std::string_view contents) {
  if (path == "-") {
    print_result(contents);
  } else {
    write_file_atomically(path, contents);
  }
}

}  // namespace archtune::cli
