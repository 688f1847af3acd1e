// The Vulkan objects behind a Device. Private to this folder.
#pragma once

// clang-format off
#include <volk_prefix.h>
#include <volk.h>
// clang-format on

#include <atomic>
#include <functional>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

#include "vkbackend/device/device.h"
#include "vkbackend/device/fragment_order.h"

namespace archtune {

/// Throws DeviceLost or DeviceError unless `result` is a success. `doing` completes "Vulkan failed ...".
void check(VkResult result, std::string_view doing);

/// Vulkan's idiom of asking for a count and then for the items.
template <typename T, typename Query>
std::vector<T> enumerate(const Query& query, const T& blank = {}) {
  uint32_t count = 0;
  query(&count, static_cast<T*>(nullptr));
  std::vector<T> items(count, blank);
  query(&count, items.data());
  items.resize(count);
  return items;
}

class Instance {
 public:
  explicit Instance(std::function<void(std::string_view)> on_message);
  explicit Instance(VkInstance adopted);
  ~Instance();
  Instance(const Instance&) = delete;
  Instance& operator=(const Instance&) = delete;

  VkInstance handle() const { return handle_; }

 private:
  std::function<void(std::string_view)> on_message_;
  VkInstance handle_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  bool owned_ = true;
};

struct DeviceContext : std::enable_shared_from_this<DeviceContext> {
  DeviceContext() = default;
  ~DeviceContext();
  DeviceContext(const DeviceContext&) = delete;
  DeviceContext& operator=(const DeviceContext&) = delete;

  DeviceOptions options;
  DeviceDescription description;
  std::unique_ptr<Instance> instance;
  VkPhysicalDeviceMemoryProperties memory{};
  /// Tells this driver's pipeline caches from any other's.
  std::string pipeline_cache_id;
  VkDevice device = VK_NULL_HANDLE;
  bool owns_device = true;
  VolkDeviceTable vk{};
  VkSampler sampler = VK_NULL_HANDLE;

  std::mutex queue_mutex;
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;

  struct DescriptorPool {
    VkDescriptorPool handle;
    int sets;
  };
  std::mutex descriptor_mutex;
  std::vector<DescriptorPool> descriptor_pools;

  std::mutex fragment_mutex;
  /// Empty until it is first asked for.
  std::optional<std::optional<FragmentOrder>> fragment_order;

  std::atomic<int64_t> allocated_bytes = 0;
  /// After a loss or a hang the GPU may still be using anything, so nothing is destroyed.
  std::atomic<bool> lost = false;
  /// Set once the GPU's timestamps have proved wrong.
  std::atomic<bool> bad_timestamps = false;

  /// Makes an object that is destroyed with its Handle.
  template <typename T, typename Info>
  auto create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*, T*),
              void(VKAPI_PTR* destroy)(VkDevice, T, const VkAllocationCallbacks*), const Info& info,
              std::string_view doing);
};

/// Owns one object of a device, and keeps that device alive.
template <typename T>
class Handle {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, T, const VkAllocationCallbacks*);

  Handle() = default;
  Handle(DeviceContext& context, T handle, Destroy destroy)
      : context_(context.shared_from_this()), handle_(handle), destroy_(destroy) {}
  Handle(Handle&& other) noexcept { *this = std::move(other); }
  Handle& operator=(Handle&& other) noexcept {
    std::swap(context_, other.context_);
    std::swap(handle_, other.handle_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Handle() {
    if (context_ && !context_->lost) destroy_(context_->device, handle_, nullptr);
  }

  T get() const { return handle_; }
  DeviceContext& context() const { return *context_; }

 private:
  std::shared_ptr<DeviceContext> context_;
  T handle_ = VK_NULL_HANDLE;
  Destroy destroy_ = nullptr;
};

template <typename T, typename Info>
auto DeviceContext::create(VkResult(VKAPI_PTR* make)(VkDevice, const Info*, const VkAllocationCallbacks*, T*),
                           void(VKAPI_PTR* destroy)(VkDevice, T, const VkAllocationCallbacks*),
                           const Info& info, std::string_view doing) {
  T handle = VK_NULL_HANDLE;
  check(make(device, &info, nullptr, &handle), doing);
  return Handle<T>(*this, handle, destroy);
}

}  // namespace archtune
