#include "support/numbers.h"
#include "tests/faults/ramp.h"
#include "vkbackend/device/timing.h"

namespace archtune::testing {
namespace {

struct Observed {
  Timing timing;
  /// An upper bound for one repetition that owes nothing to the harness.
  double wall_seconds;
};

Observed time_ramp(const Device& device) {
  const Ramp ramp(device);
  const Stopwatch watch;
  const Timing timing = measure(device, [&](Commands& commands, int64_t) { ramp.record(commands, 2000); },
                                {.budget_seconds = 0.05});
  return {timing, watch.seconds()};
}

void expect_believable(const Observed& observed, Clock clock) {
  EXPECT_EQ(observed.timing.clock, clock);
  // No CPU does eight million dependent additions in 10 us.
  EXPECT_GT(observed.timing.interval.low, 1e-5);
  EXPECT_LT(observed.timing.interval.high, observed.wall_seconds);
}

TEST(Timestamps, UnusableOnesGiveWayToTheHostClock) {
  for (const Timestamps kind :
       {Timestamps::absent, Timestamps::zero_period, Timestamps::zero, Timestamps::frozen}) {
    SCOPED_TRACE(static_cast<int>(kind));
    expect_believable(time_ramp(open_layered_device({.timestamps = kind})), Clock::host);
  }
}

TEST(Timestamps, AnOccasionalBadOneIsRetried) {
  for (const Timestamps kind : {Timestamps::zero, Timestamps::frozen}) {
    expect_believable(time_ramp(open_layered_device({.timestamps = kind, .bad_timestamps_one_in = 2})),
                      Clock::gpu);
  }
}

TEST(Timestamps, ThirtySixBitsMayWrapInsideASample) {
  const Device device = open_layered_device({.timestamps = Timestamps::wrapping});
  EXPECT_EQ(device.capabilities().timestamp_bits, 36);
  expect_believable(time_ramp(device), Clock::gpu);
}

TEST(Timestamps, WorkIsSizedWithoutThem) {
  const Device device = open_layered_device({.timestamps = Timestamps::zero});
  const Ramp ramp(device);
  const auto work = [&](Commands& commands, int64_t steps) {
    ramp.record(commands, static_cast<int32_t>(steps));
  };
  // Taking a time of zero at its word would grow the work to the largest size.
  EXPECT_LT(size_work(device, work, 1, 60000, 1e-4), 60000);
}

TEST(Timestamps, ASlowedGpuIsStillBelieved) {
  expect_believable(time_ramp(open_layered_device({.slowdown = 3, .slowdown_seconds = 1e-3})), Clock::gpu);
}

}  // namespace
}  // namespace archtune::testing
