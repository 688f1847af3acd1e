#pragma once

#include "formats/results.h"
#include "support/observer.h"
#include "tuner/kernel/description.h"
#include "tuner/tuning.h"

namespace archtune {

/// The kernel's key in a plan: its name and sizes.
std::string signature_of(const KernelDescription& kernel);

/// Searches a user's kernel's settings. The winner is `kernels[0].verdict.winner.parameters`.
/// Throws InputError for a bad description, or if no setting passes, and DeviceLost.
Tuning tune_kernel(const Device& device, const KernelDescription& kernel, const Budget& budget = {},
                   const Observer& observer = {});

struct KernelRun {
  WorkloadResult result;
  /// How its output differs from the reference; empty if it does not.
  std::string fault;
  /// False where the setting that ran is itself the reference, so that wrong values would pass.
  bool has_reference = false;
};

/// Checks and times the setting that `plan` has for this kernel, source and device; else the default.
KernelRun run_kernel(const Device& device, const KernelDescription& kernel, const Plan& plan,
                     const Observer& observer = {});

}  // namespace archtune
