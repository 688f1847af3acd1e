#pragma once

#include <functional>
#include <mutex>
#include <optional>

#include "vkbackend/device/pipeline.h"

namespace archtune {

/// An idle GPU lowers its clock, and raises it again only under load, in steps up to 0.4 s apart. Between
/// the steps times are steady yet several times too slow, so steadiness alone proves nothing. This
/// compares a fixed kernel, the gauge, with the fastest that it has run.
class ClockWatch {
 public:
  /// Calls `load`, which returns the seconds that it took, until `gauge` is back at its best or has stopped
  /// improving. Costs one `gauge` where the clock is already up.
  void wait_for_full_speed(const std::function<double()>& gauge, const std::function<double()>& load);

 private:
  double best_ = 0;
};

/// What the timing harness keeps for a device.
struct ClockGauge {
  std::mutex mutex;
  std::optional<BoundPipeline> kernel;
  ClockWatch watch;
};

}  // namespace archtune
