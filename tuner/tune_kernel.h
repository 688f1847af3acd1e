#pragma once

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

}  // namespace archtune
