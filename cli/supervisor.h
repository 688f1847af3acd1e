// Drivers crash and hang, so `probe` and `tune` run in a worker: a second copy of this program. The worker
// names each step before it takes it. If it dies in one, a new worker is started and told to leave that out.
// A search keeps its own record of what it was trying, so there the new worker needs no telling.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "gpuinfo/gpuinfo.h"

namespace archtune::cli {

/// Runs this command line in workers until one finishes, and returns its exit code.
int supervise(char** argv);

// For the worker. Without a supervisor the history is empty and the reports go nowhere.

struct WorkerHistory {
  /// Steps that ended a worker, each with the reason.
  std::map<std::string, std::string> failed;
  /// Steps that need not be taken again.
  std::vector<std::string> finished;
  /// Time that went into work, to be taken from a budget.
  double seconds = 0;
  int restarts = 0;
};

bool is_worker();
WorkerHistory worker_history();

/// Probes with each probe as a step, taking up where the last worker stopped.
Profile probe_in_steps(const Device& device, ProbeOptions options);
/// The same observer, whose progress also shows that a search is alive and worth taking up again.
Observer supervised_search(const Device& device, Observer observer);
void finish_step(const std::string& step);
bool finished_earlier(const std::string& step);
void report_lost_device(const std::string& message);

}  // namespace archtune::cli
