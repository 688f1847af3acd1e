// Asks Vulkan what a device is and can do. Private to this folder.
#pragma once

#include <glslang/build_info.h>

#include <span>

#include "vkbackend/device/context.h"

#if defined(VK_KHR_cooperative_matrix) && GLSLANG_VERSION_MAJOR >= 13
#define ARCHTUNE_MATRIX_KERNELS
#endif

namespace archtune {

constexpr std::string_view kInstallAdvice =
    "Install the Vulkan driver from your GPU's vendor. On Debian or Ubuntu, `apt install libvulkan1 "
    "mesa-vulkan-drivers` covers AMD, Intel and a software device.";

bool lists_extension(std::span<const VkExtensionProperties> extensions, std::string_view name);

/// The optional features that archtune uses, as one chain that is first queried and then enabled.
struct FeatureChain {
  explicit FeatureChain(VkPhysicalDevice physical);
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;

  /// Drops what an app did not enable when it created its device.
  void keep_enabled(const VkDeviceCreateInfo* created);

  std::vector<VkExtensionProperties> offered;
  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures2 core{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDevice16BitStorageFeatures storage16{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES};
  VkPhysicalDeviceShaderFloat16Int8Features small_types{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeatures size_control{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES};
  VkPhysicalDeviceShaderIntegerDotProductFeatures dot{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES};
  VkPhysicalDeviceVulkanMemoryModelFeatures memory_model{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR statistics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
#ifdef ARCHTUNE_MATRIX_KERNELS
  VkPhysicalDeviceCooperativeMatrixFeaturesKHR matrix{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR};
#endif
};

/// The family to compute on, if the device has one and reaches Vulkan 1.1.
std::optional<uint32_t> usable_queue_family(VkPhysicalDevice physical);

DeviceDescription describe(VkInstance instance, VkPhysicalDevice physical, const FeatureChain& features,
                           uint32_t queue_family);

}  // namespace archtune
