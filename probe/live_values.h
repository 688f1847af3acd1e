// The kernel that keeps a chosen number of values alive, which the core and register probes share.
#pragma once

#include "probe/experiment.h"

namespace archtune {

struct LiveValues {
  int64_t count = 1;
  int64_t threads = 64;

  /// With `census`, the kernel is for `groups_at_once`.
  ShaderSpec shader(bool census) const;
  Job job(const BoundPipeline& kernel, int64_t steps) const;
  int64_t operations_per_step() const;

  /// How many groups the device runs at once. Groups count themselves in and out, so no timing decides it.
  /// Nothing if it runs all that a dispatch holds.
  std::optional<int64_t> groups_at_once(Experiment& experiment, const Pipeline& census) const;
};

}  // namespace archtune
