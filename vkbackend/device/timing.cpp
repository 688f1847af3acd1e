#include "vkbackend/device/timing.h"

#include <algorithm>
#include <cmath>

#include "support/numbers.h"
#include "vkbackend/device/clock_watch.h"
#include "vkbackend/device/context.h"

namespace archtune {
namespace {

/// Times one submission, by the GPU's timestamps for as long as they are believable.
class SubmissionTimer {
 public:
  SubmissionTimer(const Device& device, Clock clock) : context_(device.context()), list_(device) {
    if (clock == Clock::host || device.capabilities().timestamp_bits == 0) return;
    const VkQueryPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                     .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                     .queryCount = 2};
    queries_ = context_.create(context_.vk.vkCreateQueryPool, context_.vk.vkDestroyQueryPool, info,
                               "making timestamps");
  }

  Clock clock() const {
    return queries_.get() != VK_NULL_HANDLE && !context_.bad_timestamps ? Clock::gpu : Clock::host;
  }

  double time(const Recorder& recorder) {
    constexpr int kAttempts = 3;
    for (int attempt = 0; attempt < kAttempts && clock() == Clock::gpu; ++attempt) {
      const double wall = run([&](Commands& commands) {
        context_.vk.vkCmdResetQueryPool(commands.handle(), queries_.get(), 0, 2);
        context_.vk.vkCmdWriteTimestamp(commands.handle(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                        queries_.get(), 0);
        recorder(commands);
        context_.vk.vkCmdWriteTimestamp(commands.handle(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                        queries_.get(), 1);
      });
      // The GPU cannot have worked for longer than the host waited.
      const double seconds = read_timestamps();
      if (seconds > 0 && seconds < 1.1 * wall + 1e-4) return seconds;
    }
    if (clock() == Clock::gpu) context_.bad_timestamps = true;
    return run(recorder);
  }

 private:
  double run(const Recorder& recorder) {
    // The host's clock would count the time that this thread takes to wake.
    constexpr double kHostPollSeconds = 0.1;
    list_.record(recorder);
    const Stopwatch watch;
    list_.run(clock() == Clock::host ? kHostPollSeconds : CommandList::kPollSeconds);
    return watch.seconds();
  }

  double read_timestamps() {
    std::array<uint64_t, 2> ticks{};
    const VkResult result =
        context_.vk.vkGetQueryPoolResults(context_.device, queries_.get(), 0, 2, sizeof ticks, ticks.data(),
                                          sizeof ticks[0], VK_QUERY_RESULT_64_BIT);
    check(result, "reading timestamps");
    if (result != VK_SUCCESS || ticks[1] == 0) return 0;
    const Capabilities& can = context_.description.capabilities;
    const uint64_t valid = ~uint64_t{0} >> (64 - std::min<int64_t>(can.timestamp_bits, 64));
    return static_cast<double>((ticks[1] - ticks[0]) & valid) * can.timestamp_seconds;
  }

  DeviceContext& context_;
  CommandList list_;
  Handle<VkQueryPool> queries_;
};

/// The samples of one work.
class Series {
 public:
  Series(SubmissionTimer& timer, const TimedWork& work, const TimingOptions& options)
      : timer_(timer), work_(work), options_(options) {}

  /// Grows the batch to a sample's length, then repeats it until it stops getting faster.
  void warm_up() {
    constexpr int64_t kMaxBatch = 4096;
    constexpr double kMaxGrowth = 32;
    // A submit and wait takes tens of microseconds, which only the host's clock sees.
    const double target = std::max(options_.sample_seconds, timer_.clock() == Clock::host ? 5e-3 : 0);
    // The first use of a pipeline may include its compilation.
    take();
    double previous = take();
    while (spent_ < options_.budget_seconds / 2) {
      const bool too_short = previous * batch_ < 0.7 * target && batch_ < kMaxBatch;
      if (too_short)
        batch_ = std::min<int64_t>(kMaxBatch, std::ceil(std::min(target / previous, kMaxGrowth * batch_)));
      const double latest = take();
      if (!too_short && latest > 0.97 * previous) break;
      previous = latest;
    }
  }

  bool wants_sample() const {
    constexpr int kFewestSamples = 3;
    const auto count = std::ssize(samples_);
    if (count < std::min(kFewestSamples, options_.min_samples) || count == 0) return true;
    if (spent_ > options_.budget_seconds || std::ranges::min(samples_) > options_.give_up_above) return false;
    if (count < options_.min_samples) return true;
    const Timing so_far = result();
    return count < options_.max_samples &&
           so_far.interval.high - so_far.interval.low > 2 * options_.precision * so_far.seconds;
  }

  void sample() { samples_.push_back(take()); }

  Timing result() const {
    return {median(samples_), median_interval(samples_), static_cast<int>(samples_.size()), timer_.clock()};
  }

 private:
  double take() {
    const Stopwatch watch;
    const double seconds = timer_.time([&](Commands& commands) {
      for (int64_t i = 0; i < batch_; ++i) {
        work_(commands, repetition_++);
        commands.barrier();
      }
    });
    spent_ += watch.seconds();
    return seconds / batch_;
  }

  SubmissionTimer& timer_;
  const TimedWork& work_;
  const TimingOptions& options_;
  int64_t batch_ = 1;
  int64_t repetition_ = 0;
  double spent_ = 0;
  std::vector<double> samples_;
};

/// Needs the gauge's mutex.
const BoundPipeline& gauge_kernel(const Device& device) {
  std::optional<BoundPipeline>& kernel = device.clock_gauge().kernel;
  if (!kernel) {
    const Pipeline pipeline(device,
                            {.name = "device/clock_gauge.comp", .bindings = {BindingKind::storage_buffer}});
    kernel = BoundPipeline(pipeline, {Buffer(device, sizeof(float))});
  }
  return *kernel;
}

}  // namespace

void raise_clock(const Device& device, const std::function<void()>& load) {
  // A CPU wakes at once, and its other programs would pass for a low clock.
  if (device.info().type == "cpu") return;
  ClockGauge& gauge = device.clock_gauge();
  const std::scoped_lock lock(gauge.mutex);
  const BoundPipeline& kernel = gauge_kernel(device);
  SubmissionTimer timer(device, Clock::gpu);
  const auto read_gauge = [&] {
    return timer.time([&](Commands& commands) { commands.dispatch(kernel, {1, 1, 1}); });
  };
  const auto timed_load = [&] {
    const Stopwatch watch;
    load();
    return watch.seconds();
  };
  gauge.watch.wait_for_full_speed([&] { return std::min(read_gauge(), read_gauge()); }, timed_load);
}

void keep_awake(const Device& device) {
  constexpr int kDispatches = 64;
  const std::scoped_lock lock(device.clock_gauge().mutex);
  const BoundPipeline& kernel = gauge_kernel(device);
  run_once(device, [&](Commands& commands) {
    for (int i = 0; i < kDispatches; ++i) {
      commands.dispatch(kernel, {1, 1, 1});
      commands.barrier();
    }
  });
}

Timing measure(const Device& device, const TimedWork& work, const TimingOptions& options) {
  return measure_interleaved(device, std::span(&work, 1), options).front();
}

std::vector<Timing> measure_interleaved(const Device& device, std::span<const TimedWork> works,
                                        const TimingOptions& options) {
  SubmissionTimer timer(device, options.clock);
  if (works.empty()) return {};
  const TimingOptions long_samples{.sample_seconds = 0.01};
  std::optional<Series> load;
  raise_clock(device, [&] {
    if (!load) load.emplace(timer, works.front(), long_samples).warm_up();
    load->sample();
  });
  const Clock clock = timer.clock();
  std::vector<Series> all;
  all.reserve(works.size());
  for (const TimedWork& work : works) all.emplace_back(timer, work, options).warm_up();
  // All are sampled until the last is satisfied, so that they share the same stretch of time.
  for (size_t round = 0; std::ranges::any_of(all, &Series::wants_sample); ++round) {
    for (size_t turn = 0; turn < all.size(); ++turn) all[(turn + round) % all.size()].sample();
  }
  if (timer.clock() != clock) return measure_interleaved(device, works, options);
  std::vector<Timing> timings(all.size());
  std::ranges::transform(all, timings.begin(), &Series::result);
  return timings;
}

int64_t size_work(const Device& device, const std::function<void(Commands&, int64_t size)>& work,
                  int64_t smallest, int64_t largest, double target_seconds) {
  constexpr double kMaxGrowth = 8;
  SubmissionTimer timer(device, Clock::gpu);
  int64_t size = smallest;
  const auto time_once = [&] { return timer.time([&](Commands& commands) { work(commands, size); }); };
  for (;;) {
    double seconds = time_once();
    // A slow reading may be a cold pipeline or a busy machine, so it needs a second.
    if (seconds > target_seconds / 2) seconds = std::min(seconds, time_once());
    const double growth = std::min(target_seconds / seconds, kMaxGrowth);
    const auto next = std::clamp<int64_t>(std::llround(size * growth), smallest, largest);
    if (growth < 2 || next == largest) return next;
    size = next;
  }
}

int64_t rotation_copies(const Capabilities& capabilities, int64_t bytes) {
  constexpr int64_t kMaxCopies = 256;
  const int64_t span = std::min(512 * kMiB, capabilities.memory_bytes / 16);
  return std::clamp<int64_t>(span / std::max<int64_t>(bytes, 1), 1, kMaxCopies);
}

}  // namespace archtune
