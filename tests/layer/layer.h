// What the layer's files share.
#pragma once

#include <vulkan/vulkan_core.h>

#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "tests/layer/settings.h"

namespace archtune::testing {

using Hooks = std::map<std::string, PFN_vkVoidFunction, std::less<>>;
/// Replaces vkName with the function Name.
#define HOOK(name) {"vk" #name, reinterpret_cast<PFN_vkVoidFunction>(static_cast<PFN_vk##name>(name))}
/// vkName of the driver beneath an InstanceState or a DeviceState.
#define NEXT(state, name) reinterpret_cast<PFN_vk##name>((state).next("vk" #name))

Hooks hardware_hooks();
Hooks memory_hooks();
Hooks clock_hooks();
Hooks fault_hooks();

struct InstanceState {
  PFN_vkGetInstanceProcAddr lookup;
  LayerSettings settings;
  /// Looked up while the instance is made: later the loader answers with the top of the chain.
  Hooks beneath;

  PFN_vkVoidFunction next(const char* name) const { return beneath.at(name); }
};

struct Allocation {
  VkDeviceSize size = 0;
  /// Where memory is not coherent: the driver's mapping, and the copy that the app is given.
  std::byte* real = nullptr;
  std::vector<std::byte> shadow;
};

struct Suspect {
  /// The same for the same shader and constants, in any process.
  size_t identity = 0;
  VkPipeline wrong_twin = VK_NULL_HANDLE;
};

struct SuspectDispatch {
  size_t identity = 0;
  VkDispatchIndirectCommand groups{};
  /// Its pair of commands in DeviceState::switches.
  size_t slot = 0;
};

struct Recording {
  VkPipeline bound = VK_NULL_HANDLE;
  std::vector<SuspectDispatch> dispatches;
};

struct DeviceState {
  VkDevice handle;
  PFN_vkGetDeviceProcAddr lookup;
  LayerSettings settings;
  std::chrono::steady_clock::time_point opened = std::chrono::steady_clock::now();
  /// Guards everything below.
  std::mutex mutex;

  std::map<VkDeviceMemory, Allocation> allocations;
  int64_t samples_read = 0;

  std::map<VkShaderModule, std::vector<uint32_t>> modules;
  std::map<VkPipeline, Suspect> suspects;
  std::map<VkCommandBuffer, Recording> recordings;
  std::vector<size_t> suspects_seen;
  std::map<size_t, int64_t> runs;
  int64_t strikes = 0;
  bool lost = false;
  bool hung = false;

  /// Indirect commands by which the host picks a pipeline or its wrong twin as it submits.
  VkBuffer switch_buffer = VK_NULL_HANDLE;
  VkDeviceMemory switch_memory = VK_NULL_HANDLE;
  VkDispatchIndirectCommand* switches = nullptr;
  size_t switches_used = 0;

  PFN_vkVoidFunction next(const char* name) const { return lookup(handle, name); }
};

/// From an instance or one of its physical devices.
InstanceState& instance_state(void* handle);
/// From a device or one of its queues or command buffers.
DeviceState& device_state(void* handle);

/// Whether a device may be created as asked on the pretended hardware.
VkResult check_device_request(VkPhysicalDevice physical, const VkDeviceCreateInfo& info);
/// Submits, and takes as much longer as the settings say.
VkResult submit_slowly(DeviceState& device, VkQueue queue, uint32_t count, const VkSubmitInfo* submits,
                       VkFence fence);

}  // namespace archtune::testing
