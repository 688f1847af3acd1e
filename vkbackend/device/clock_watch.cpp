#include "vkbackend/device/clock_watch.h"

#include <algorithm>

namespace archtune {

void ClockWatch::wait_for_full_speed(const std::function<double()>& gauge,
                                     const std::function<double()>& load) {
  // Heavy work itself costs some of the clock, and that is no sleep.
  constexpr double kAsleep = 1.15, kRecovered = 1.05, kImproved = 0.97;
  constexpr double kPatienceSeconds = 0.5, kMaxSeconds = 3;
  double level = gauge();
  if (level < kAsleep * best_) {
    best_ = std::min(best_, level);
    return;
  }
  for (double waited = 0, improved_at = 0;
       level > kRecovered * best_ && waited < std::min(improved_at + kPatienceSeconds, kMaxSeconds);) {
    waited += load();
    const double now = gauge();
    if (now < kImproved * level) improved_at = waited;
    level = std::min(level, now);
  }
  // A GPU that is throttled for good must not be waited for again and again.
  if (level > kRecovered * best_) best_ = level;
}

}  // namespace archtune
