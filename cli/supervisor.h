// Drivers crash and hang, so `probe` and `tune` run in a worker: a second copy of this program. The worker
// names each step before it takes it. If it dies in one, a new worker is started and told to leave that out.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "vkbackend/device/device.h"

namespace archtune::cli {

/// Runs this command line in workers until one finishes, and returns its exit code.
int supervise(char** argv);

// For the worker. Without a supervisor the history is empty and the reports go nowhere.

struct WorkerHistory {
  /// Steps that ended a worker, each with the reason.
  std::map<std::string, std::string> failed;
  /// Steps begun with `once`, and not failed.
  std::vector<std::string> finished;
  /// Time that went into work, to be taken from a budget.
  double seconds = 0;
};

bool is_worker();
WorkerHistory worker_history();

/// Blames `step` for whatever happens from now on. A step taken `once` is listed for later workers to skip.
void begin_step(const Device& device, const std::string& step, bool once = false);
/// Blames no step from now on.
void end_steps();
void report_lost_device(const std::string& message);

}  // namespace archtune::cli
