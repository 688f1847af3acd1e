// What tuning one workload found, and the forms that it can be written in.
#pragma once

#include <string>
#include <vector>

#include "formats/plan.h"
#include "tuner/trials/trial.h"

namespace archtune {

/// Of one distinct node at one range of sizes, or of a user's kernel.
struct KernelReport {
  std::string name;
  Verdict verdict;
  int64_t space_size = 0;
  /// Oldest first.
  std::vector<Trial> trials;
  /// The figures of the profile that decide the winner's predicted time, a line each.
  std::vector<std::string> explanation;
  /// What else a user's shader was compiled with: its sizes, its workgroup and the names of storages.
  std::map<std::string, std::string> defines;
};

struct Tuning {
  /// The workload's key in a plan.
  std::string name;
  PlanEntry entry;
  std::vector<KernelReport> kernels;
  /// Why the storages were chosen, a line each.
  std::vector<std::string> explanation;
};

/// For a terminal. `explain` adds the reasons, and every trial with its predicted and measured time.
std::string summary_text(const Tuning& tuning, bool explain);
/// The winner's parameters and `defines` as `#define`s, for C, C++ and GLSL.
std::string header_text(const KernelReport& kernel, const DeviceInfo& device);
/// The trials in Kernel Tuner's cache format.
std::string kernel_tuner_cache_text(const KernelReport& kernel, const DeviceInfo& device);

}  // namespace archtune
