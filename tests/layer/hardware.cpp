// The pretended hardware: lower limits, fewer features, another identity.
#include <algorithm>
#include <cstdio>
#include <cstring>

#include "tests/layer/layer.h"

namespace archtune::testing {
namespace {

template <typename Value>
void lower(const LayerSettings& settings, const std::string& name, Value& value) {
  const auto found = settings.limits.find(name);
  if (found != settings.limits.end() && static_cast<uint64_t>(found->second) < value) value = found->second;
}

void lower(const LayerSettings& settings, const std::string& name, uint32_t (&axes)[3]) {
  for (int axis = 0; axis < 3; ++axis) {
    lower(settings, name, axes[axis]);
    lower(settings, name + "[" + std::to_string(axis) + "]", axes[axis]);
  }
}

void widen(const LayerSettings& settings, const std::string& name, VkDeviceSize& alignment) {
  const auto found = settings.limits.find(name);
  if (found != settings.limits.end()) alignment = std::max<VkDeviceSize>(alignment, found->second);
}

#define LOWER(owner, field) lower(settings, #field, (owner).field)

// An imitated device has only what its report lists.
bool offers(const LayerSettings& settings, const std::string& name) {
  const auto found = settings.limits.find(name);
  if (found != settings.limits.end()) return found->second != 0;
  return settings.imitate.empty() && std::ranges::count(settings.hidden_extensions, name) == 0;
}

template <typename Struct>
Struct* find_in(const void* chain, VkStructureType type) {
  auto* link = static_cast<VkBaseOutStructure*>(const_cast<void*>(chain));
  while (link != nullptr && link->sType != type) link = link->pNext;
  return reinterpret_cast<Struct*>(link);
}

#define FIND(Struct, TYPE) find_in<VkPhysicalDevice##Struct>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_##TYPE)

// The flags of hidden features, in `core` and along `chain`.
std::vector<VkBool32*> hidden_features(const LayerSettings& settings, const VkPhysicalDeviceFeatures* core,
                                       const void* chain) {
  std::vector<VkBool32*> hidden;
#define FEATURE(owner, field)                                    \
  if (auto* found = (owner); found && !offers(settings, #field)) \
  hidden.push_back(const_cast<VkBool32*>(&found->field))
  FEATURE(core, shaderFloat64);
  FEATURE(core, shaderInt64);
  FEATURE(core, shaderInt16);
  FEATURE(core, shaderStorageImageExtendedFormats);
  FEATURE(FIND(16BitStorageFeatures, 16BIT_STORAGE_FEATURES), storageBuffer16BitAccess);
  FEATURE(FIND(Vulkan11Features, VULKAN_1_1_FEATURES), storageBuffer16BitAccess);
  FEATURE(FIND(8BitStorageFeatures, 8BIT_STORAGE_FEATURES), storageBuffer8BitAccess);
  FEATURE(FIND(Vulkan12Features, VULKAN_1_2_FEATURES), storageBuffer8BitAccess);
  FEATURE(FIND(ShaderFloat16Int8Features, SHADER_FLOAT16_INT8_FEATURES), shaderFloat16);
  FEATURE(FIND(Vulkan12Features, VULKAN_1_2_FEATURES), shaderFloat16);
  FEATURE(FIND(ShaderFloat16Int8Features, SHADER_FLOAT16_INT8_FEATURES), shaderInt8);
  FEATURE(FIND(Vulkan12Features, VULKAN_1_2_FEATURES), shaderInt8);
  FEATURE(FIND(VulkanMemoryModelFeatures, VULKAN_MEMORY_MODEL_FEATURES), vulkanMemoryModel);
  FEATURE(FIND(Vulkan12Features, VULKAN_1_2_FEATURES), vulkanMemoryModel);
  FEATURE(FIND(ShaderIntegerDotProductFeatures, SHADER_INTEGER_DOT_PRODUCT_FEATURES),
          shaderIntegerDotProduct);
  FEATURE(FIND(Vulkan13Features, VULKAN_1_3_FEATURES), shaderIntegerDotProduct);
  FEATURE(FIND(SubgroupSizeControlFeatures, SUBGROUP_SIZE_CONTROL_FEATURES), subgroupSizeControl);
  FEATURE(FIND(Vulkan13Features, VULKAN_1_3_FEATURES), subgroupSizeControl);
  FEATURE(FIND(SubgroupSizeControlFeatures, SUBGROUP_SIZE_CONTROL_FEATURES), computeFullSubgroups);
  FEATURE(FIND(Vulkan13Features, VULKAN_1_3_FEATURES), computeFullSubgroups);
  return hidden;
}

void GetPhysicalDeviceFeatures2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2* features) {
  const InstanceState& instance = instance_state(physical);
  NEXT(instance, GetPhysicalDeviceFeatures2)(physical, features);
  for (VkBool32* flag : hidden_features(instance.settings, &features->features, features->pNext))
    *flag = VK_FALSE;
}

void GetPhysicalDeviceFeatures(VkPhysicalDevice physical, VkPhysicalDeviceFeatures* features) {
  const InstanceState& instance = instance_state(physical);
  NEXT(instance, GetPhysicalDeviceFeatures)(physical, features);
  for (VkBool32* flag : hidden_features(instance.settings, features, nullptr)) *flag = VK_FALSE;
}

void pretend(const LayerSettings& settings, VkPhysicalDeviceProperties& properties) {
  LOWER(properties, apiVersion);
  if (!settings.device_name.empty()) {
    std::strncpy(properties.deviceName, settings.device_name.c_str(), sizeof properties.deviceName - 1);
  }
  if (settings.discrete_gpu) properties.deviceType = VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  if (settings.vendor_id != 0) properties.vendorID = settings.vendor_id;
  if (settings.driver_version != 0) properties.driverVersion = settings.driver_version;

  VkPhysicalDeviceLimits& limits = properties.limits;
  LOWER(limits, maxComputeWorkGroupInvocations);
  LOWER(limits, maxComputeWorkGroupSize);
  LOWER(limits, maxComputeWorkGroupCount);
  LOWER(limits, maxComputeSharedMemorySize);
  LOWER(limits, maxPushConstantsSize);
  LOWER(limits, maxImageDimension2D);
  LOWER(limits, maxImageDimension3D);
  LOWER(limits, maxStorageBufferRange);
  LOWER(limits, maxUniformBufferRange);
  LOWER(limits, maxPerStageDescriptorStorageBuffers);
  LOWER(limits, maxPerStageDescriptorStorageImages);
  LOWER(limits, maxPerStageDescriptorSampledImages);
  LOWER(limits, maxPerStageDescriptorUniformBuffers);
  LOWER(limits, maxMemoryAllocationCount);
  widen(settings, "minStorageBufferOffsetAlignment", limits.minStorageBufferOffsetAlignment);
  widen(settings, "minUniformBufferOffsetAlignment", limits.minUniformBufferOffsetAlignment);
  widen(settings, "nonCoherentAtomSize", limits.nonCoherentAtomSize);
  if (settings.non_coherent) limits.nonCoherentAtomSize = 256;
  if (settings.timestamps == Timestamps::absent) limits.timestampComputeAndGraphics = VK_FALSE;
  if (settings.timestamps == Timestamps::zero_period) limits.timestampPeriod = 0;
}

void GetPhysicalDeviceProperties(VkPhysicalDevice physical, VkPhysicalDeviceProperties* properties) {
  const InstanceState& instance = instance_state(physical);
  NEXT(instance, GetPhysicalDeviceProperties)(physical, properties);
  pretend(instance.settings, *properties);
}

void GetPhysicalDeviceProperties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2* properties) {
  const InstanceState& instance = instance_state(physical);
  const LayerSettings& settings = instance.settings;
  NEXT(instance, GetPhysicalDeviceProperties2)(physical, properties);
  pretend(settings, properties->properties);

  const void* chain = properties->pNext;
  const auto set_uuid = [&](uint8_t* uuid) {
    if (settings.uuid_byte != 0) std::memset(uuid, settings.uuid_byte, VK_UUID_SIZE);
  };
  if (auto* subgroup = FIND(SubgroupProperties, SUBGROUP_PROPERTIES)) {
    LOWER(*subgroup, subgroupSize);
    if (settings.limits.contains("subgroupSupportedOperations")) {
      subgroup->supportedOperations &= settings.limits.at("subgroupSupportedOperations");
    }
  }
  if (auto* core = FIND(Vulkan11Properties, VULKAN_1_1_PROPERTIES)) {
    LOWER(*core, subgroupSize);
    LOWER(*core, maxMemoryAllocationSize);
    if (settings.limits.contains("subgroupSupportedOperations")) {
      core->subgroupSupportedOperations &= settings.limits.at("subgroupSupportedOperations");
    }
    set_uuid(core->deviceUUID);
  }
  if (auto* memory = FIND(Maintenance3Properties, MAINTENANCE_3_PROPERTIES)) {
    LOWER(*memory, maxMemoryAllocationSize);
  }
  if (auto* identity = FIND(IDProperties, ID_PROPERTIES)) set_uuid(identity->deviceUUID);
  if (auto* driver = FIND(DriverProperties, DRIVER_PROPERTIES); driver && settings.driver_version != 0) {
    std::snprintf(driver->driverInfo, sizeof driver->driverInfo, "version %u", settings.driver_version);
  }
  if (auto* cores = FIND(ShaderSMBuiltinsPropertiesNV, SHADER_SM_BUILTINS_PROPERTIES_NV)) {
    if (settings.stated_cores != 0) cores->shaderSMCount = settings.stated_cores;
  }
}

void lower_extent(const LayerSettings& settings, VkImageType type, VkExtent3D& extent) {
  for (uint32_t* side : {&extent.width, &extent.height, &extent.depth}) {
    lower(settings, type == VK_IMAGE_TYPE_3D ? "maxImageDimension3D" : "maxImageDimension2D", *side);
  }
}

VkResult GetPhysicalDeviceImageFormatProperties(VkPhysicalDevice physical, VkFormat format, VkImageType type,
                                                VkImageTiling tiling, VkImageUsageFlags usage,
                                                VkImageCreateFlags flags,
                                                VkImageFormatProperties* properties) {
  const InstanceState& instance = instance_state(physical);
  const VkResult result = NEXT(instance, GetPhysicalDeviceImageFormatProperties)(
      physical, format, type, tiling, usage, flags, properties);
  lower_extent(instance.settings, type, properties->maxExtent);
  return result;
}

VkResult GetPhysicalDeviceImageFormatProperties2(VkPhysicalDevice physical,
                                                 const VkPhysicalDeviceImageFormatInfo2* info,
                                                 VkImageFormatProperties2* properties) {
  const InstanceState& instance = instance_state(physical);
  const VkResult result = NEXT(instance, GetPhysicalDeviceImageFormatProperties2)(physical, info, properties);
  lower_extent(instance.settings, info->type, properties->imageFormatProperties.maxExtent);
  return result;
}

void GetPhysicalDeviceMemoryProperties(VkPhysicalDevice physical, VkPhysicalDeviceMemoryProperties* memory) {
  const InstanceState& instance = instance_state(physical);
  NEXT(instance, GetPhysicalDeviceMemoryProperties)(physical, memory);
  for (uint32_t i = 0; i < memory->memoryHeapCount; ++i) {
    lower(instance.settings, "heapSize", memory->memoryHeaps[i].size);
  }
  for (uint32_t i = 0; instance.settings.non_coherent && i < memory->memoryTypeCount; ++i) {
    memory->memoryTypes[i].propertyFlags &= ~VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  }
}

void GetPhysicalDeviceMemoryProperties2(VkPhysicalDevice physical,
                                        VkPhysicalDeviceMemoryProperties2* memory) {
  NEXT(instance_state(physical), GetPhysicalDeviceMemoryProperties2)(physical, memory);
  GetPhysicalDeviceMemoryProperties(physical, &memory->memoryProperties);
}

void GetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice physical, uint32_t* count,
                                            VkQueueFamilyProperties* families) {
  const InstanceState& instance = instance_state(physical);
  NEXT(instance, GetPhysicalDeviceQueueFamilyProperties)(physical, count, families);
  for (uint32_t i = 0; families != nullptr && i < *count; ++i) {
    if (instance.settings.timestamps == Timestamps::absent) families[i].timestampValidBits = 0;
    if (instance.settings.timestamps == Timestamps::wrapping) families[i].timestampValidBits = 36;
  }
}

VkResult EnumerateDeviceExtensionProperties(VkPhysicalDevice physical, const char* layer, uint32_t* count,
                                            VkExtensionProperties* extensions) {
  const InstanceState& instance = instance_state(physical);
  const auto enumerate = NEXT(instance, EnumerateDeviceExtensionProperties);
  if (layer != nullptr) return enumerate(physical, layer, count, extensions);
  uint32_t real_count = 0;
  enumerate(physical, nullptr, &real_count, nullptr);
  std::vector<VkExtensionProperties> all(real_count);
  enumerate(physical, nullptr, &real_count, all.data());
  std::erase_if(all, [&](const auto& one) { return !offers(instance.settings, one.extensionName); });
  if (instance.settings.stated_cores != 0) all.push_back({VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME, 1});

  if (extensions == nullptr || *count > all.size()) *count = all.size();
  if (extensions != nullptr) std::copy_n(all.begin(), *count, extensions);
  return *count < all.size() ? VK_INCOMPLETE : VK_SUCCESS;
}

}  // namespace

VkResult check_device_request(VkPhysicalDevice physical, const VkDeviceCreateInfo& info) {
  const LayerSettings& settings = instance_state(physical).settings;
  for (uint32_t i = 0; i < info.enabledExtensionCount; ++i) {
    if (!offers(settings, info.ppEnabledExtensionNames[i])) return VK_ERROR_EXTENSION_NOT_PRESENT;
  }
  const void* chain = info.pNext;
  const auto* chained = FIND(Features2, FEATURES_2);
  const auto hidden = hidden_features(settings, chained ? &chained->features : info.pEnabledFeatures, chain);
  const bool asks_for_hidden = std::ranges::any_of(hidden, [](const VkBool32* flag) { return *flag != 0; });
  return asks_for_hidden ? VK_ERROR_FEATURE_NOT_PRESENT : VK_SUCCESS;
}

Hooks hardware_hooks() {
  return {HOOK(GetPhysicalDeviceFeatures),
          HOOK(GetPhysicalDeviceFeatures2),
          HOOK(GetPhysicalDeviceProperties),
          HOOK(GetPhysicalDeviceProperties2),
          HOOK(GetPhysicalDeviceImageFormatProperties),
          HOOK(GetPhysicalDeviceImageFormatProperties2),
          HOOK(GetPhysicalDeviceMemoryProperties),
          HOOK(GetPhysicalDeviceMemoryProperties2),
          HOOK(GetPhysicalDeviceQueueFamilyProperties),
          HOOK(EnumerateDeviceExtensionProperties)};
}

}  // namespace archtune::testing
