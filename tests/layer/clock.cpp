// Bad timestamps, and a GPU that slows down.
#include <algorithm>
#include <thread>

#include "tests/layer/layer.h"

namespace archtune::testing {
namespace {

using SteadyClock = std::chrono::steady_clock;

double slowdown_now(const DeviceState& device) {
  const std::chrono::duration<double> age = SteadyClock::now() - device.opened;
  return device.settings.slowdown * std::min(1.0, age.count() / device.settings.slowdown_seconds);
}

// One call reads one sample, as 64-bit stamps.
VkResult GetQueryPoolResults(VkDevice handle, VkQueryPool pool, uint32_t first_query, uint32_t count,
                             size_t size, void* data, VkDeviceSize stride, VkQueryResultFlags flags) {
  DeviceState& device = device_state(handle);
  const VkResult result =
      NEXT(device, GetQueryPoolResults)(handle, pool, first_query, count, size, data, stride, flags);
  if (result != VK_SUCCESS || (flags & VK_QUERY_RESULT_64_BIT) == 0) return result;

  const std::lock_guard lock(device.mutex);
  const Timestamps kind = device.settings.timestamps;
  const bool spoiled = device.samples_read++ % device.settings.bad_timestamps_one_in == 0;
  const auto stamp_at = [&](uint32_t index) -> uint64_t& {
    return *reinterpret_cast<uint64_t*>(static_cast<std::byte*>(data) + index * stride);
  };
  const uint64_t first = stamp_at(0);
  const uint64_t middle = first + (stamp_at(count - 1) - first) / 2;
  for (uint32_t i = 0; i < count; ++i) {
    uint64_t& stamp = stamp_at(i);
    stamp += static_cast<uint64_t>(static_cast<double>(stamp - first) * slowdown_now(device));
    if (kind == Timestamps::wrapping) stamp = (stamp - middle) % (uint64_t{1} << 36);
    if (kind == Timestamps::zero && spoiled) stamp = 0;
    if (kind == Timestamps::frozen && spoiled) stamp = first;
  }
  return result;
}

}  // namespace

VkResult submit_slowly(DeviceState& device, VkQueue queue, uint32_t count, const VkSubmitInfo* submits,
                       VkFence fence) {
  const auto start = SteadyClock::now();
  const VkResult result = NEXT(device, QueueSubmit)(queue, count, submits, fence);
  if (device.settings.slowdown > 0) {
    NEXT(device, QueueWaitIdle)(queue);
    std::this_thread::sleep_for((SteadyClock::now() - start) * slowdown_now(device));
  }
  return result;
}

Hooks clock_hooks() { return {HOOK(GetQueryPoolResults)}; }

}  // namespace archtune::testing
