#include "vkbackend/device/device.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "support/error.h"
#include "support/hash.h"
#include "vkbackend/device/clock_watch.h"
#include "vkbackend/device/physical_device.h"

namespace archtune {
namespace {

struct UsableDevices {
  std::vector<VkPhysicalDevice> handles;
  std::vector<DeviceDescription> descriptions;
};

UsableDevices find_devices(const Instance& instance) {
  UsableDevices found;
  for (VkPhysicalDevice physical : enumerate<VkPhysicalDevice>([&](uint32_t* count, auto* items) {
         vkEnumeratePhysicalDevices(instance.handle(), count, items);
       })) {
    const auto family = usable_queue_family(physical);
    if (!family) continue;
    found.descriptions.push_back(describe(instance.handle(), physical, FeatureChain(physical), *family));
    found.descriptions.back().index = static_cast<int>(found.handles.size());
    found.handles.push_back(physical);
  }
  if (found.handles.empty()) throw DeviceError("No device with Vulkan 1.1 was found. {}", kInstallAdvice);
  return found;
}

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

/// What opened and adopted devices share, once `context.device` is there.
void finish_context(DeviceContext& context, VkPhysicalDevice physical) {
  volkLoadDeviceTable(&context.vk, context.device);
  vkGetPhysicalDeviceMemoryProperties(physical, &context.memory);
  VkPhysicalDeviceProperties basics;
  vkGetPhysicalDeviceProperties(physical, &basics);
  context.pipeline_cache_id = fingerprint(
      fmt::format("{} {} {} {} {}", basics.vendorID, basics.deviceID, basics.driverVersion,
                  context.description.info.driver,
                  std::string_view(reinterpret_cast<const char*>(basics.pipelineCacheUUID), VK_UUID_SIZE)));
  const VkSamplerCreateInfo sampler{.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                    .addressModeU = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                    .addressModeV = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
                                    .addressModeW = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE};
  check(context.vk.vkCreateSampler(context.device, &sampler, nullptr, &context.sampler), "making a sampler");
}

}  // namespace

std::vector<DeviceDescription> list_devices() {
  return find_devices(Instance(std::function<void(std::string_view)>())).descriptions;
}

const DeviceDescription& select_device(const std::vector<DeviceDescription>& devices,
                                       const std::string& selector) {
  const auto rank = [](const DeviceDescription& device) {
    const std::string& type = device.info.type;
    return std::tuple(type != "cpu", type == "discrete", type == "integrated",
                      device.capabilities.memory_bytes);
  };
  // A number is an index if a device has that index, and else part of a name, such as "4090".
  for (const auto& device : devices) {
    if (selector == std::to_string(device.index)) return device;
  }
  const bool is_digit = selector.size() == 1 && std::isdigit(static_cast<unsigned char>(selector[0])) != 0;
  const DeviceDescription* best = nullptr;
  std::string listing;
  for (const auto& device : devices) {
    const bool matches =
        !is_digit && lower_case(device.info.name).find(lower_case(selector)) != std::string::npos;
    if (matches && (best == nullptr || rank(device) > rank(*best))) best = &device;
    listing += fmt::format("\n  {}: {}", device.index, device.info.name);
  }
  if (best == nullptr) throw DeviceError("No device matches '{}'. Choose one of:{}", selector, listing);
  return *best;
}

void apply_restrictions(DeviceDescription& description, const DeviceOptions& options) {
  if (options.limits) {
    description.capabilities.restrict_to(*options.limits);
    description.info.restrictions.push_back("limits of " + options.limits_name);
  }
  for (const std::string& feature : std::set(options.disable.begin(), options.disable.end())) {
    description.capabilities.disable(feature);
    description.info.restrictions.push_back("no " + feature);
  }
  description.info.limits = description.capabilities.as_map();
}

Device::Device(std::shared_ptr<DeviceContext> context)
    : context_(std::move(context)), clock_gauge_(std::make_shared<ClockGauge>()) {}

Device Device::open(const DeviceOptions& options) {
  auto context = std::make_shared<DeviceContext>();
  context->options = options;
  context->instance = std::make_unique<Instance>(options.on_driver_message);
  const UsableDevices found = find_devices(*context->instance);
  context->description = select_device(found.descriptions, options.selector);
  apply_restrictions(context->description, options);
  VkPhysicalDevice physical = found.handles[context->description.index];
  context->queue_family = *usable_queue_family(physical);

  const FeatureChain features(physical);
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = context->queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features.core,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(features.extensions.size()),
                                .ppEnabledExtensionNames = features.extensions.data()};
  VkDevice device = VK_NULL_HANDLE;
  check(vkCreateDevice(physical, &info, nullptr, &device), "opening " + context->description.info.name);
  context->device = device;
  finish_context(*context, physical);
  context->vk.vkGetDeviceQueue(device, context->queue_family, 0, &context->queue);
  return Device(std::move(context));
}

Device Device::adopt(const AdoptedDevice& adopted, const DeviceOptions& options) {
  if (!adopted.instance || !adopted.physical_device || !adopted.device || !adopted.queue) {
    throw InputError(
        "Device::adopt was given a null handle. Fill in the instance, both devices and the queue.");
  }
  auto context = std::make_shared<DeviceContext>();
  context->options = options;
  context->instance = std::make_unique<Instance>(adopted.instance);
  FeatureChain features(adopted.physical_device);
  features.keep_enabled(adopted.create_info);
  context->description = describe(adopted.instance, adopted.physical_device, features, adopted.queue_family);
  apply_restrictions(context->description, options);
  context->owns_device = false;
  context->device = adopted.device;
  context->queue = adopted.queue;
  context->queue_family = adopted.queue_family;
  finish_context(*context, adopted.physical_device);
  return Device(std::move(context));
}

const DeviceDescription& Device::description() const { return context_->description; }
const DeviceOptions& Device::options() const { return context_->options; }
int64_t Device::allocated_bytes() const { return context_->allocated_bytes; }

DeviceContext::~DeviceContext() {
  if (device == VK_NULL_HANDLE) return;
  if (lost) {
    // Destroying the instance would wait on a GPU that may never finish.
    [[maybe_unused]] const Instance* abandoned = instance.release();
    return;
  }
  for (const DescriptorPool& pool : descriptor_pools)
    vk.vkDestroyDescriptorPool(device, pool.handle, nullptr);
  vk.vkDestroySampler(device, sampler, nullptr);
  if (owns_device) vk.vkDestroyDevice(device, nullptr);
}

}  // namespace archtune
