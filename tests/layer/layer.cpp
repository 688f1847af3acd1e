// The loader's entry points, and the chain to the driver.
#include "tests/layer/layer.h"

#include <vulkan/vk_layer.h>

#include <cstdlib>
#include <memory>

namespace archtune::testing {
namespace {

std::mutex registry_mutex;
std::map<void*, std::unique_ptr<InstanceState>> instances;
std::map<void*, std::unique_ptr<DeviceState>> devices;

// The loader starts a handle and its children with the same pointer.
void* dispatch_key(void* handle) { return *static_cast<void**>(handle); }

// Takes this layer's link off the chain.
template <typename Info>
auto* take_link(const void* chain, VkStructureType type) {
  auto* info = static_cast<Info*>(const_cast<void*>(chain));
  while (info->sType != type || info->function != VK_LAYER_LINK_INFO) {
    info = const_cast<Info*>(static_cast<const Info*>(info->pNext));
  }
  auto* link = info->u.pLayerInfo;
  info->u.pLayerInfo = link->pNext;
  return link;
}

// Bad settings end the process: an exception would leave the loader locked for good.
VkResult CreateInstance(const VkInstanceCreateInfo* info, const VkAllocationCallbacks* allocator,
                        VkInstance* instance) noexcept {
  const auto* link =
      take_link<VkLayerInstanceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
  const char* text = std::getenv(kLayerVariable);
  const PFN_vkGetInstanceProcAddr lookup = link->pfnNextGetInstanceProcAddr;
  const auto create = reinterpret_cast<PFN_vkCreateInstance>(lookup(nullptr, "vkCreateInstance"));
  const VkResult result = create(info, allocator, instance);
  if (result != VK_SUCCESS) return result;
  auto state = std::make_unique<InstanceState>(lookup, decode_settings(text ? text : "{}"), hardware_hooks());
  state->beneath["vkCreateDevice"] = nullptr;
  for (auto& [name, function] : state->beneath) function = lookup(*instance, name.c_str());
  const std::lock_guard lock(registry_mutex);
  instances[dispatch_key(*instance)] = std::move(state);
  return result;
}

VkResult CreateDevice(VkPhysicalDevice physical, const VkDeviceCreateInfo* info,
                      const VkAllocationCallbacks* allocator, VkDevice* device) {
  const auto* link =
      take_link<VkLayerDeviceCreateInfo>(info->pNext, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
  const InstanceState& instance = instance_state(physical);
  VkResult result = check_device_request(physical, *info);
  if (result == VK_SUCCESS) result = NEXT(instance, CreateDevice)(physical, info, allocator, device);
  if (result != VK_SUCCESS) return result;
  const std::lock_guard lock(registry_mutex);
  devices[dispatch_key(*device)] =
      std::make_unique<DeviceState>(*device, link->pfnNextGetDeviceProcAddr, instance.settings);
  return result;
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name);
PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char* name);

PFN_vkVoidFunction find_hook(std::string_view name) {
  static const Hooks hooks = [] {
    Hooks all{HOOK(CreateInstance), HOOK(CreateDevice), HOOK(GetInstanceProcAddr), HOOK(GetDeviceProcAddr)};
    for (const auto part : {hardware_hooks, memory_hooks, clock_hooks, fault_hooks}) all.merge(part());
    return all;
  }();
  if (name.ends_with("2KHR")) name.remove_suffix(3);
  const auto found = hooks.find(name);
  return found != hooks.end() ? found->second : nullptr;
}

PFN_vkVoidFunction GetInstanceProcAddr(VkInstance instance, const char* name) {
  if (const auto hook = find_hook(name)) return hook;
  return instance != VK_NULL_HANDLE ? instance_state(instance).lookup(instance, name) : nullptr;
}

PFN_vkVoidFunction GetDeviceProcAddr(VkDevice device, const char* name) {
  if (const auto hook = find_hook(name)) return hook;
  return device_state(device).lookup(device, name);
}

}  // namespace

InstanceState& instance_state(void* handle) {
  const std::lock_guard lock(registry_mutex);
  return *instances.at(dispatch_key(handle));
}

DeviceState& device_state(void* handle) {
  const std::lock_guard lock(registry_mutex);
  return *devices.at(dispatch_key(handle));
}

}  // namespace archtune::testing

extern "C" __attribute__((visibility("default"))) VkResult
archtune_negotiate(VkNegotiateLayerInterface* interface) {
  interface->loaderLayerInterfaceVersion = 2;
  interface->pfnGetInstanceProcAddr = archtune::testing::GetInstanceProcAddr;
  interface->pfnGetDeviceProcAddr = archtune::testing::GetDeviceProcAddr;
  interface->pfnGetPhysicalDeviceProcAddr = nullptr;
  return VK_SUCCESS;
}
