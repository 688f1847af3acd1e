// The one timing harness. A benchmark describes work; this decides how often to run it.
#pragma once

#include <functional>
#include <limits>
#include <span>
#include <vector>

#include "support/statistics.h"
#include "vkbackend/device/commands.h"

namespace archtune {

enum class Clock { gpu, host };

/// Records one repetition. The harness puts a barrier after each, so repetitions are dependent.
/// `repetition` keeps counting across samples: take it modulo the number of copies to rotate data.
using TimedWork = std::function<void(Commands&, int64_t repetition)>;

struct TimingOptions {
  /// The GPU's timestamps give way to the host's clock where they are absent or wrong.
  Clock clock = Clock::gpu;
  /// Repetitions are batched until one submission takes about this long.
  double sample_seconds = 2e-3;
  int min_samples = 7;
  int max_samples = 41;
  /// Sampling stops once the interval's half-width is this share of the median.
  double precision = 0.01;
  /// For each work, warm-up included. Once spent, three samples are enough.
  double budget_seconds = 0.25;
  /// Sampling stops early for work whose every sample is slower than this.
  double give_up_above = std::numeric_limits<double>::infinity();
};

/// Of one repetition.
struct Timing {
  double seconds = 0;
  /// 95%, for the median.
  Interval interval;
  int samples = 0;
  Clock clock = Clock::gpu;
};

/// Waits for an idle GPU's clock to rise, warms up until times are steady, then gives the median.
Timing measure(const Device& device, const TimedWork& work, const TimingOptions& options = {});

/// The same, taking samples in turns, so that drift falls on all alike.
std::vector<Timing> measure_interleaved(const Device& device, std::span<const TimedWork> works,
                                        const TimingOptions& options = {});

/// Repeats `load` for as long as the GPU's clock is still rising from idle. `measure` does so itself.
void raise_clock(const Device& device, const std::function<void()>& load);
/// Gives the GPU a few milliseconds of very light work, so that it does not lower its clock.
void keep_awake(const Device& device);

/// The size, from `smallest` to `largest`, at which one repetition takes about `target_seconds`.
/// It grows from the small end, so no submission nears a driver's watchdog.
int64_t size_work(const Device& device, const std::function<void(Commands&, int64_t size)>& work,
                  int64_t smallest, int64_t largest, double target_seconds);

/// In use, a smaller input is still in cache from the op that made it, so only larger ones rotate.
constexpr int64_t kLargeInputBytes = 8 << 20;

/// How many copies of `bytes` of data to rotate through, so that each use reads memory and not a cache.
/// Keeps within 512 MiB and a sixteenth of the device's memory.
int64_t rotation_copies(const Capabilities& capabilities, int64_t bytes);

}  // namespace archtune
