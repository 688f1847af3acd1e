#include <algorithm>

#include "support/error.h"
#include "vkbackend/device/pipeline_objects.h"

namespace archtune {
namespace {

constexpr int kSetsPerPool = 256;

VkDescriptorPool make_pool(DeviceContext& context) {
  std::vector<VkDescriptorPoolSize> sizes;
  for (const BindingKind kind : {BindingKind::storage_buffer, BindingKind::uniform_buffer,
                                 BindingKind::sampled_image, BindingKind::storage_image}) {
    sizes.push_back({descriptor_type(kind), kSetsPerPool * kMaxBindings});
  }
  const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .flags = VK_DESCRIPTOR_POOL_CREATE_FREE_DESCRIPTOR_SET_BIT,
                                        .maxSets = kSetsPerPool,
                                        .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                                        .pPoolSizes = sizes.data()};
  VkDescriptorPool pool = VK_NULL_HANDLE;
  check(context.vk.vkCreateDescriptorPool(context.device, &info, nullptr, &pool), "making a descriptor pool");
  return pool;
}

void check_binding(const Capabilities& can, const Pipeline::Owned& pipeline, size_t index,
                   const Resource& resource) {
  const BindingKind kind = pipeline.bindings[index];
  const auto* buffer = std::get_if<Buffer>(&resource);
  if ((buffer != nullptr) != (kind == BindingKind::storage_buffer || kind == BindingKind::uniform_buffer)) {
    throw InputError("{}: binding {} was given the wrong kind of resource. Match the shader's.",
                     pipeline.name, index);
  }
  if (buffer == nullptr) return;
  const int64_t limit =
      kind == BindingKind::storage_buffer ? can.max_storage_buffer_bytes : can.max_uniform_buffer_bytes;
  if (buffer->size() > limit || buffer->offset() % can.buffer_alignment != 0) {
    throw InputError(
        "{}: binding {} has {} bytes at offset {}. Keep to this device's limit of {} bytes, at a multiple of "
        "{}.",
        pipeline.name, index, buffer->size(), buffer->offset(), limit, can.buffer_alignment);
  }
}

}  // namespace

struct BoundPipeline::Owned {
  Owned(Pipeline bound, std::vector<Resource> used) : pipeline(std::move(bound)), resources(std::move(used)) {
    DeviceContext& context = pipeline.owned().pipeline.context();
    const std::scoped_lock lock(context.descriptor_mutex);
    auto& pools = context.descriptor_pools;
    while (pool < pools.size() && pools[pool].sets == kSetsPerPool) ++pool;
    if (pool == pools.size()) pools.push_back({make_pool(context), 0});
    VkDescriptorSetLayout layout = pipeline.owned().set_layout.get();
    const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = pools[pool].handle,
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = &layout};
    check(context.vk.vkAllocateDescriptorSets(context.device, &info, &set), "binding resources");
    ++pools[pool].sets;
  }
  ~Owned() {
    DeviceContext& context = pipeline.owned().pipeline.context();
    if (context.lost) return;
    const std::scoped_lock lock(context.descriptor_mutex);
    context.vk.vkFreeDescriptorSets(context.device, context.descriptor_pools[pool].handle, 1, &set);
    --context.descriptor_pools[pool].sets;
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  Pipeline pipeline;
  std::vector<Resource> resources;
  size_t pool = 0;
  VkDescriptorSet set = VK_NULL_HANDLE;
};

BoundPipeline::BoundPipeline(const Pipeline& pipeline, std::vector<Resource> resources) {
  const Pipeline::Owned& shader = pipeline.owned();
  DeviceContext& context = shader.pipeline.context();
  if (resources.size() != shader.bindings.size()) {
    throw InputError("{}: it has {} bindings and was given {} resources. Give one for each.", shader.name,
                     shader.bindings.size(), resources.size());
  }
  owned_ = std::make_shared<Owned>(pipeline, std::move(resources));
  for (uint32_t index = 0; index < shader.bindings.size(); ++index) {
    const Resource& resource = owned_->resources[index];
    check_binding(context.description.capabilities, shader, index, resource);
    VkDescriptorBufferInfo buffer_info{};
    VkDescriptorImageInfo image_info{};
    if (const auto* buffer = std::get_if<Buffer>(&resource)) {
      buffer_info = {buffer->handle(), static_cast<VkDeviceSize>(buffer->offset()),
                     static_cast<VkDeviceSize>(buffer->size())};
    } else {
      image_info = {context.sampler, std::get<Image>(resource).view(), VK_IMAGE_LAYOUT_GENERAL};
    }
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = owned_->set,
                                     .dstBinding = index,
                                     .descriptorCount = 1,
                                     .descriptorType = descriptor_type(shader.bindings[index]),
                                     .pImageInfo = &image_info,
                                     .pBufferInfo = &buffer_info};
    context.vk.vkUpdateDescriptorSets(context.device, 1, &write, 0, nullptr);
  }
}

const Pipeline& BoundPipeline::pipeline() const { return owned_->pipeline; }
const std::vector<Resource>& BoundPipeline::resources() const { return owned_->resources; }
VkDescriptorSet BoundPipeline::descriptors() const { return owned_->set; }

}  // namespace archtune
