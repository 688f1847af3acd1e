#include "vkbackend/device/physical_device.h"

#include <fmt/core.h>

#include <algorithm>

namespace archtune {
namespace {

template <typename Head, typename Link>
void chain(Head& head, Link& link) {
  link.pNext = std::exchange(head.pNext, &link);
}

/// The struct of `type` in a chain, or one with every feature off.
template <typename T>
T chained(const void* next, VkStructureType type) {
  for (const auto* link = static_cast<const VkBaseInStructure*>(next); link != nullptr; link = link->pNext) {
    if (link->sType == type) return *reinterpret_cast<const T*>(link);
  }
  return {};
}

template <typename T>
T properties_of(VkPhysicalDevice physical, VkStructureType type) {
  T properties{type};
  VkPhysicalDeviceProperties2 head{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &properties};
  vkGetPhysicalDeviceProperties2(physical, &head);
  return properties;
}

std::vector<VkQueueFamilyProperties> queue_families(VkPhysicalDevice physical) {
  return enumerate<VkQueueFamilyProperties>([&](uint32_t* count, auto* items) {
    vkGetPhysicalDeviceQueueFamilyProperties(physical, count, items);
  });
}

void add_limits(Capabilities& can, VkPhysicalDevice physical, const VkPhysicalDeviceLimits& limits) {
  can.max_group_threads = limits.maxComputeWorkGroupInvocations;
  std::ranges::copy(limits.maxComputeWorkGroupSize, can.max_group_size.begin());
  std::ranges::copy(limits.maxComputeWorkGroupCount, can.max_group_count.begin());
  can.max_shared_bytes = limits.maxComputeSharedMemorySize;
  can.max_push_constant_bytes = limits.maxPushConstantsSize;
  can.max_storage_buffer_bytes = limits.maxStorageBufferRange;
  can.max_uniform_buffer_bytes = limits.maxUniformBufferRange;
  can.max_storage_buffers = limits.maxPerStageDescriptorStorageBuffers;
  can.max_storage_images = limits.maxPerStageDescriptorStorageImages;
  can.max_sampled_images =
      std::min(limits.maxPerStageDescriptorSampledImages, limits.maxPerStageDescriptorSamplers);
  can.max_image_2d = limits.maxImageDimension2D;
  can.max_image_3d = limits.maxImageDimension3D;
  can.buffer_alignment =
      std::max(limits.minStorageBufferOffsetAlignment, limits.minUniformBufferOffsetAlignment);

  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical, &memory);
  can.memory_bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) {
      can.memory_bytes = std::max<int64_t>(can.memory_bytes, heap.size);
    }
  }
  const auto maintenance = properties_of<VkPhysicalDeviceMaintenance3Properties>(
      physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES);
  can.max_allocation_bytes = std::min<uint64_t>(maintenance.maxMemoryAllocationSize, can.memory_bytes);
}

void add_subgroups(Capabilities& can, VkPhysicalDevice physical, const FeatureChain& features) {
  const auto subgroup = properties_of<VkPhysicalDeviceSubgroupProperties>(
      physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES);
  can.subgroup_size = subgroup.subgroupSize;
  if (subgroup.subgroupSize == 0 || (subgroup.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) == 0) return;
  if ((subgroup.supportedOperations & VK_SUBGROUP_FEATURE_BASIC_BIT) == 0) return;
  can.subgroup_arithmetic = (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) != 0;
  can.subgroup_shuffle = (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  can.subgroup_ballot = (subgroup.supportedOperations & VK_SUBGROUP_FEATURE_BALLOT_BIT) != 0;
  // Before SPIR-V 1.6, a pipeline that does not ask for a varying size gets the stated one.
  can.full_subgroups = features.size_control.computeFullSubgroups != 0;
}

void add_matrix_shapes([[maybe_unused]] VkInstance instance, [[maybe_unused]] VkPhysicalDevice physical,
                       const FeatureChain& features, Capabilities& can) {
#ifdef ARCHTUNE_MATRIX_KERNELS
  if (features.matrix.cooperativeMatrix == 0 || features.memory_model.vulkanMemoryModel == 0) return;
  if (!can.full_subgroups || !can.fp16 || !can.storage16) return;
  const auto query = reinterpret_cast<PFN_vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR>(
      vkGetInstanceProcAddr(instance, "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  const std::map<VkComponentTypeKHR, MatrixType> types{{VK_COMPONENT_TYPE_FLOAT16_KHR, MatrixType::f16},
                                                       {VK_COMPONENT_TYPE_FLOAT32_KHR, MatrixType::f32},
                                                       {VK_COMPONENT_TYPE_SINT8_KHR, MatrixType::s8},
                                                       {VK_COMPONENT_TYPE_SINT32_KHR, MatrixType::s32}};
  for (const auto& offer : enumerate<VkCooperativeMatrixPropertiesKHR>(
           [&](uint32_t* count, auto* items) { query(physical, count, items); },
           {VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR})) {
    if (offer.scope != VK_SCOPE_SUBGROUP_KHR || offer.AType != offer.BType || offer.CType != offer.ResultType)
      continue;
    if (offer.saturatingAccumulation != 0 || !types.contains(offer.AType) || !types.contains(offer.CType))
      continue;
    can.matrix_shapes.push_back({static_cast<int>(offer.MSize), static_cast<int>(offer.NSize),
                                 static_cast<int>(offer.KSize), types.at(offer.AType),
                                 types.at(offer.CType)});
  }
#else
  can.matrix_needs_newer_build = lists_extension(features.offered, "VK_KHR_cooperative_matrix");
#endif
}

std::optional<int64_t> cores_from_vendor(VkPhysicalDevice physical,
                                         std::span<const VkExtensionProperties> offered) {
  if (lists_extension(offered, VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
               physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
        .shaderSMCount;
  }
  if (lists_extension(offered, VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderCoreProperties2AMD>(
               physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
        .activeComputeUnitCount;
  }
#ifdef VK_ARM_shader_core_builtins
  if (lists_extension(offered, VK_ARM_SHADER_CORE_BUILTINS_EXTENSION_NAME)) {
    return properties_of<VkPhysicalDeviceShaderCoreBuiltinsPropertiesARM>(
               physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_BUILTINS_PROPERTIES_ARM)
        .shaderCoreCount;
  }
#endif
  return std::nullopt;
}

void add_identity(DeviceDescription& description, VkPhysicalDevice physical,
                  const VkPhysicalDeviceProperties& basics, std::span<const VkExtensionProperties> offered) {
  constexpr std::array<const char*, 5> kTypes{"other", "integrated", "discrete", "virtual", "cpu"};
  description.api_version = basics.apiVersion;
  description.info = {
      .name = basics.deviceName,
      .vendor_id = basics.vendorID,
      .device_id = basics.deviceID,
      .driver = fmt::format("{:#x}", basics.driverVersion),
      .type = kTypes[static_cast<size_t>(basics.deviceType) < kTypes.size() ? basics.deviceType : 0]};
  if (lists_extension(offered, VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME)) {
    const auto driver = properties_of<VkPhysicalDeviceDriverProperties>(
        physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    description.info.driver =
        fmt::format("{} {}", driver.driverName,
                    driver.driverInfo[0] != '\0' ? driver.driverInfo : description.info.driver);
  }
  const auto ids =
      properties_of<VkPhysicalDeviceIDProperties>(physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
  description.uuid = std::to_array(ids.deviceUUID);
  if (ids.deviceLUIDValid != 0) description.luid = std::to_array(ids.deviceLUID);
  if (lists_extension(offered, VK_EXT_PCI_BUS_INFO_EXTENSION_NAME)) {
    const auto pci = properties_of<VkPhysicalDevicePCIBusInfoPropertiesEXT>(
        physical, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT);
    description.pci = PciAddress{pci.pciDomain, pci.pciBus, pci.pciDevice, pci.pciFunction};
  }
  description.stated_cores = cores_from_vendor(physical, offered);
}

}  // namespace

bool lists_extension(std::span<const VkExtensionProperties> extensions, std::string_view name) {
  return std::ranges::any_of(extensions,
                             [&](const auto& extension) { return name == extension.extensionName; });
}

FeatureChain::FeatureChain(VkPhysicalDevice physical)
    : offered(enumerate<VkExtensionProperties>([&](uint32_t* count, auto* items) {
        vkEnumerateDeviceExtensionProperties(physical, nullptr, count, items);
      })) {
  const auto want = [&](const char* extension, auto&... features) {
    if (!lists_extension(offered, extension)) return;
    extensions.push_back(extension);
    (chain(core, features), ...);
  };
  chain(core, storage16);
  want("VK_KHR_portability_subset");
  want(VK_KHR_SHADER_FLOAT16_INT8_EXTENSION_NAME, small_types);
  want(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME, size_control);
  want(VK_KHR_SHADER_INTEGER_DOT_PRODUCT_EXTENSION_NAME, dot);
  want(VK_KHR_VULKAN_MEMORY_MODEL_EXTENSION_NAME, memory_model);
  want(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, statistics);
#ifdef ARCHTUNE_MATRIX_KERNELS
  want(VK_KHR_COOPERATIVE_MATRIX_EXTENSION_NAME, matrix);
#endif
  vkGetPhysicalDeviceFeatures2(physical, &core);
  // The rest stay off; robust buffer access in particular slows every load.
  core.features = {.shaderFloat64 = core.features.shaderFloat64,
                   .shaderInt64 = core.features.shaderInt64,
                   .shaderInt16 = core.features.shaderInt16};
}

void FeatureChain::keep_enabled(const VkDeviceCreateInfo* created) {
  const void* next = created != nullptr ? created->pNext : nullptr;
  const auto own = [&]<typename T>(const T& ours) { return chained<T>(next, ours.sType); };
  const auto v11 =
      chained<VkPhysicalDeviceVulkan11Features>(next, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  const auto v12 =
      chained<VkPhysicalDeviceVulkan12Features>(next, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  const auto v13 =
      chained<VkPhysicalDeviceVulkan13Features>(next, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  core.features = created != nullptr && created->pEnabledFeatures != nullptr ? *created->pEnabledFeatures
                                                                             : own(core).features;
  storage16.storageBuffer16BitAccess = own(storage16).storageBuffer16BitAccess | v11.storageBuffer16BitAccess;
  small_types.shaderFloat16 = own(small_types).shaderFloat16 | v12.shaderFloat16;
  small_types.shaderInt8 = own(small_types).shaderInt8 | v12.shaderInt8;
  size_control.computeFullSubgroups = own(size_control).computeFullSubgroups | v13.computeFullSubgroups;
  dot.shaderIntegerDotProduct = own(dot).shaderIntegerDotProduct | v13.shaderIntegerDotProduct;
  memory_model.vulkanMemoryModel = own(memory_model).vulkanMemoryModel | v12.vulkanMemoryModel;
  statistics.pipelineExecutableInfo = own(statistics).pipelineExecutableInfo;
#ifdef ARCHTUNE_MATRIX_KERNELS
  matrix.cooperativeMatrix = own(matrix).cooperativeMatrix;
#endif
}

std::optional<uint32_t> usable_queue_family(VkPhysicalDevice physical) {
  VkPhysicalDeviceProperties basics;
  vkGetPhysicalDeviceProperties(physical, &basics);
  const auto families = queue_families(physical);
  const auto found = std::ranges::find_if(
      families, [](const auto& family) { return (family.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (basics.apiVersion < VK_API_VERSION_1_1 || found == families.end()) return std::nullopt;
  return static_cast<uint32_t>(found - families.begin());
}

DeviceDescription describe(VkInstance instance, VkPhysicalDevice physical, const FeatureChain& features,
                           uint32_t queue_family) {
  VkPhysicalDeviceProperties basics;
  vkGetPhysicalDeviceProperties(physical, &basics);
  DeviceDescription description;
  add_identity(description, physical, basics, features.offered);

  Capabilities& can = description.capabilities;
  add_limits(can, physical, basics.limits);
  add_subgroups(can, physical, features);
  can.fp16 = features.small_types.shaderFloat16 != 0;
  can.storage16 = features.storage16.storageBuffer16BitAccess != 0;
  can.fp64 = features.core.features.shaderFloat64 != 0;
  can.int8_dot = features.dot.shaderIntegerDotProduct != 0;
  can.pipeline_statistics = features.statistics.pipelineExecutableInfo != 0;
  add_matrix_shapes(instance, physical, features, can);
  if (basics.limits.timestampPeriod > 0) {
    can.timestamp_bits = queue_families(physical).at(queue_family).timestampValidBits;
    can.timestamp_seconds = basics.limits.timestampPeriod * 1e-9;
  }
  description.info.limits = can.as_map();
  return description;
}

}  // namespace archtune
