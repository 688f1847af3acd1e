#include "vkbackend/device/clock_watch.h"

#include <gtest/gtest.h>

namespace archtune::testing {
namespace {

/// A GPU whose clock rises in steps under load, as an H100's does after four idle seconds.
struct SteppingGpu {
  double loaded_seconds = 0;
  double throttle = 1;

  double slowness() const {
    return throttle * (loaded_seconds < 0.35  ? 4
                       : loaded_seconds < 0.7 ? 2.5
                       : loaded_seconds < 1.1 ? 1.12
                                              : 1);
  }
  /// How long the watch made it work.
  double wake(ClockWatch& watch) {
    const double before = loaded_seconds;
    watch.wait_for_full_speed([this] { return slowness(); },
                              [this] {
                                loaded_seconds += 0.01;
                                return 0.01;
                              });
    return loaded_seconds - before;
  }
};

TEST(ClockWatch, WaitsOutEveryStepOfARisingClockAndOnlyThen) {
  ClockWatch watch;
  SteppingGpu gpu;
  gpu.wake(watch);
  EXPECT_EQ(gpu.slowness(), 1);
  EXPECT_EQ(gpu.wake(watch), 0);

  gpu.loaded_seconds = 0;
  EXPECT_NEAR(gpu.wake(watch), 1.1, 0.02);
}

TEST(ClockWatch, WaitsOnlyOnceForAGpuThatStaysThrottled) {
  ClockWatch watch;
  SteppingGpu gpu;
  gpu.wake(watch);
  gpu.throttle = 1.5;
  EXPECT_NEAR(gpu.wake(watch), 0.5, 0.02);
  EXPECT_EQ(gpu.wake(watch), 0);
}

}  // namespace
}  // namespace archtune::testing
