// Memory that runs out, and memory that is not coherent.
#include <algorithm>
#include <span>

#include "tests/layer/layer.h"

namespace archtune::testing {
namespace {

bool is_over(const LayerSettings& settings, const std::string& limit, VkDeviceSize bytes) {
  return settings.limits.contains(limit) && bytes > static_cast<VkDeviceSize>(settings.limits.at(limit));
}

VkResult AllocateMemory(VkDevice handle, const VkMemoryAllocateInfo* info,
                        const VkAllocationCallbacks* allocator, VkDeviceMemory* memory) {
  DeviceState& device = device_state(handle);
  const LayerSettings& settings = device.settings;
  const std::lock_guard lock(device.mutex);
  VkDeviceSize held = info->allocationSize;
  for (const auto& entry : device.allocations) held += entry.second.size;
  if ((settings.memory_budget != 0 && held > static_cast<VkDeviceSize>(settings.memory_budget)) ||
      is_over(settings, "heapSize", held) ||
      is_over(settings, "maxMemoryAllocationSize", info->allocationSize)) {
    return VK_ERROR_OUT_OF_DEVICE_MEMORY;
  }
  const VkResult result = NEXT(device, AllocateMemory)(handle, info, allocator, memory);
  if (result == VK_SUCCESS) device.allocations[*memory].size = info->allocationSize;
  return result;
}

void FreeMemory(VkDevice handle, VkDeviceMemory memory, const VkAllocationCallbacks* allocator) {
  DeviceState& device = device_state(handle);
  const std::lock_guard lock(device.mutex);
  device.allocations.erase(memory);
  NEXT(device, FreeMemory)(handle, memory, allocator);
}

VkResult MapMemory(VkDevice handle, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
                   VkMemoryMapFlags flags, void** data) {
  DeviceState& device = device_state(handle);
  const VkResult result = NEXT(device, MapMemory)(handle, memory, offset, size, flags, data);
  if (result != VK_SUCCESS || !device.settings.non_coherent) return result;
  const std::lock_guard lock(device.mutex);
  Allocation& allocation = device.allocations.at(memory);
  allocation.real = static_cast<std::byte*>(*data) - offset;
  allocation.shadow.assign(allocation.size, std::byte{0xcd});
  *data = allocation.shadow.data() + offset;
  return result;
}

VkResult bring_in_step(VkDevice handle, std::span<const VkMappedMemoryRange> ranges, bool to_device) {
  DeviceState& device = device_state(handle);
  const std::lock_guard lock(device.mutex);
  for (const VkMappedMemoryRange& range : ranges) {
    Allocation& allocation = device.allocations.at(range.memory);
    std::byte* shadow = allocation.shadow.data();
    const VkDeviceSize size = std::min(range.size, allocation.size - range.offset);
    std::copy_n((to_device ? shadow : allocation.real) + range.offset, size,
                (to_device ? allocation.real : shadow) + range.offset);
  }
  return VK_SUCCESS;
}

VkResult FlushMappedMemoryRanges(VkDevice handle, uint32_t count, const VkMappedMemoryRange* ranges) {
  const DeviceState& device = device_state(handle);
  return device.settings.non_coherent ? bring_in_step(handle, {ranges, count}, true)
                                      : NEXT(device, FlushMappedMemoryRanges)(handle, count, ranges);
}

VkResult InvalidateMappedMemoryRanges(VkDevice handle, uint32_t count, const VkMappedMemoryRange* ranges) {
  const DeviceState& device = device_state(handle);
  return device.settings.non_coherent ? bring_in_step(handle, {ranges, count}, false)
                                      : NEXT(device, InvalidateMappedMemoryRanges)(handle, count, ranges);
}

}  // namespace

Hooks memory_hooks() {
  return {HOOK(AllocateMemory), HOOK(FreeMemory), HOOK(MapMemory), HOOK(FlushMappedMemoryRanges),
          HOOK(InvalidateMappedMemoryRanges)};
}

}  // namespace archtune::testing
