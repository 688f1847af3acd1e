#include "cli/supervisor.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "cli/session.h"
#include "probe/probes.h"
#include "support/error.h"
#include "support/numbers.h"
#include "support/platform.h"

namespace archtune::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WorkerHistory, failed, finished, seconds, restarts)

namespace {

constexpr int kMaxRestarts = 40;

/// A step may compile and submit many times, so it gets several times what one submission does.
double patience_with(const Device& device) { return 5 * device.options().hang_seconds; }

std::atomic<int> interrupts_received = 0;

void count_interrupt(int) {
  ++interrupts_received;
  std::signal(SIGINT, count_interrupt);
}

std::string one_line(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

/// One worker, watched until it ends.
class Attempt {
 public:
  Attempt(char** argv, WorkerHistory& history) : history_(history), worker_(argv, one_line(history)) {}

  /// Its exit code, unless a step failed; that is then in the history.
  std::optional<int> watch() {
    for (std::string text; worker_.read(text, 0.1);) {
      for (size_t end = 0; (end = text.find('\n')) != std::string::npos; text.erase(0, end + 1)) {
        take_report(nlohmann::json::parse(text.substr(0, end)));
      }
      pass_on_interrupts();
      if (!step_.empty() && in_step_.seconds() > patience_ && failure_.empty()) {
        failure_ = fmt::format("The driver did not return in {:g} s.", patience_);
        worker_.kill();
      }
    }
    const ProcessEnd end = worker_.wait();
    if (failure_.empty() && !end.crash.empty())
      failure_ = fmt::format("It crashed ({}), most likely in the driver.", end.crash);
    if (failure_.empty() || killed_by_user_) return end.exit_code;
    if (step_.empty() || (!is_search_ && !history_.failed.emplace(step_, failure_).second)) {
      throw DeviceError(
          "{} No probe or candidate is to blame. Run again; if it recurs, update the GPU's driver.",
          failure_);
    }
    ++history_.restarts;
    std::erase(history_.finished, step_);

    history_.seconds += running_.seconds() - in_step_.seconds();
    print_note(fmt::format("warning: {}: {} Going on in a new process.", step_, failure_));
    return std::nullopt;
  }

 private:
  void take_report(const nlohmann::json& report) {
    if (report.contains("lost")) {
      failure_ = report["lost"];
      return;
    }
    step_ = report.value("step", "");
    patience_ = report.value("patience", 0.0);
    is_search_ = report.value("search", false);
    in_step_ = {};
    if (report.contains("finished")) history_.finished.push_back(report["finished"]);
  }

  // The first Ctrl-C lets the worker keep what it has. One that follows at once is an echo, as from
  // `timeout`.
  void pass_on_interrupts() {
    const int received = interrupts_received;
    if (received == interrupts_seen_) return;
    if (interrupts_seen_ == 0) {
      worker_.interrupt();
      interrupted_ = {};
    } else if (interrupted_.seconds() > 0.2) {
      killed_by_user_ = true;
      worker_.kill();
    }
    interrupts_seen_ = received;
  }

  WorkerHistory& history_;
  WorkerProcess worker_;
  Stopwatch running_, in_step_, interrupted_;
  std::string step_, failure_;
  double patience_ = 0;
  int interrupts_seen_ = 0;
  bool is_search_ = false, killed_by_user_ = false;
};

}  // namespace

int supervise(char** argv) {
  std::signal(SIGINT, count_interrupt);
  WorkerHistory history;
  std::optional<int> exit_code;
  while (!exit_code && history.restarts <= kMaxRestarts && interrupts_received == 0) {
    exit_code = Attempt(argv, history).watch();
  }
  if (!history.failed.empty()) print_note("Left out because the device or its driver failed:");
  for (const auto& [step, reason] : history.failed) print_note(fmt::format("  {}: {}", step, reason));
  if (!exit_code) {
    throw DeviceError(
        "Stopped after {} failures; what was measured is stored. Update the GPU's driver, or hide a "
        "feature with --disable.",
        history.restarts);
  }
  return *exit_code;
}

bool is_worker() { return WorkerProcess::briefing().has_value(); }

WorkerHistory worker_history() {
  return is_worker() ? nlohmann::json::parse(*WorkerProcess::briefing()).get<WorkerHistory>()
                     : WorkerHistory();
}

Profile probe_in_steps(const Device& device, ProbeOptions options) {
  const WorkerHistory history = worker_history();
  options.failed = history.failed;
  for (const Probe& probe : all_probes()) {
    if (finished_earlier(std::string(probe.name))) options.skip.emplace_back(probe.name);
  }
  options.budget_seconds -= history.seconds;
  options.on_start = [&](const std::string& step) {
    finish_step(step);
    WorkerProcess::report(one_line({{"step", step}, {"patience", patience_with(device)}}));
  };
  Profile profile = GPUInfo(device).probe(options);
  WorkerProcess::report("{}\n");
  return profile;
}

Observer supervised_search(const Device& device, Observer observer) {
  observer.progress = [patience = patience_with(device), show = observer.progress](std::string_view activity,
                                                                                   double fraction) {
    WorkerProcess::report(one_line({{"step", activity}, {"patience", patience}, {"search", true}}));
    show(activity, fraction);
  };
  return observer;
}

void finish_step(const std::string& step) { WorkerProcess::report(one_line({{"finished", step}})); }

bool finished_earlier(const std::string& step) {
  return std::ranges::count(worker_history().finished, step) > 0;
}

void report_lost_device(const std::string& message) {
  // Its first sentence is the cause; the rest is advice that no longer applies.
  const size_t advice = message.find(". ");
  WorkerProcess::report(
      one_line({{"lost", advice == std::string::npos ? message : message.substr(0, advice + 1)}}));
}

}  // namespace archtune::cli
