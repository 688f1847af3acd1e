// The Vulkan objects behind a Pipeline. Private to this folder.
#pragma once

#include "vkbackend/device/context.h"
#include "vkbackend/device/pipeline.h"

namespace archtune {

struct Pipeline::Owned {
  std::string name;
  std::vector<BindingKind> bindings;
  std::map<std::string, double> statistics;
  Handle<VkDescriptorSetLayout> set_layout;
  Handle<VkPipelineLayout> layout;
  Handle<VkPipeline> pipeline;
};

inline VkDescriptorType descriptor_type(BindingKind kind) {
  constexpr std::array kTypes{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
                              VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER, VK_DESCRIPTOR_TYPE_STORAGE_IMAGE};
  return kTypes.at(static_cast<size_t>(kind));
}

/// The most bindings of one shader.
constexpr size_t kMaxBindings = 16;

}  // namespace archtune
