#include "vkbackend/device/commands.h"

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/device/pipeline_objects.h"

namespace archtune {
namespace {

constexpr VkImageSubresourceLayers kColor{VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1};

std::vector<VkBufferImageCopy> strips_at(const Buffer& buffer, const ImageShape& shape) {
  ImageShape strip = shape;
  strip.extent[0] = shape.row_texels();
  std::vector<VkBufferImageCopy> regions(shape.extent[0] / strip.extent[0]);
  for (int64_t index = 0; index < std::ssize(regions); ++index) {
    regions[index] = {.bufferOffset = static_cast<VkDeviceSize>(buffer.offset() + index * strip.bytes()),
                      .imageSubresource = kColor,
                      .imageOffset = {static_cast<int32_t>(index * strip.extent[0]), 0, 0},
                      .imageExtent = extent_of(strip)};
  }
  return regions;
}

VkResult wait_for_fence(DeviceContext& context, VkFence fence, double poll_seconds) {
  const auto wait = [&](double seconds) {
    return context.vk.vkWaitForFences(context.device, 1, &fence, VK_TRUE,
                                      static_cast<uint64_t>(seconds * 1e9));
  };
  // A software driver needs the core itself.
  if (context.description.info.type == "cpu") poll_seconds = 0;
  VkResult result = VK_TIMEOUT;
  for (const Stopwatch watch; result == VK_TIMEOUT && watch.seconds() < poll_seconds;) result = wait(0);
  return result == VK_TIMEOUT ? wait(context.options.hang_seconds) : result;
}

}  // namespace

void Commands::dispatch(const BoundPipeline& bound, const std::array<int64_t, 3>& groups,
                        std::span<const std::byte> push_constants) {
  const Pipeline::Owned& pipeline = bound.pipeline().owned();
  const auto& limit = context_.description.capabilities.max_group_count;
  for (size_t axis = 0; axis < 3; ++axis) {
    if (groups[axis] < 0 || groups[axis] > limit[axis]) {
      throw InputError(
          "{}: {} workgroups on one axis are outside this device's limit of {}. Use larger groups.",
          pipeline.name, groups[axis], limit[axis]);
    }
  }
  const VolkDeviceTable& vk = context_.vk;
  if (std::exchange(bound_pipeline_, pipeline.pipeline.get()) != pipeline.pipeline.get()) {
    vk.vkCmdBindPipeline(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, bound_pipeline_);
  }
  VkDescriptorSet set = bound.descriptors();
  vk.vkCmdBindDescriptorSets(handle_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout.get(), 0, 1, &set, 0,
                             nullptr);
  if (!push_constants.empty()) {
    vk.vkCmdPushConstants(handle_, pipeline.layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                          push_constants.size(), push_constants.data());
  }
  vk.vkCmdDispatch(handle_, groups[0], groups[1], groups[2]);
}

void Commands::dispatch_linear(const BoundPipeline& bound, int64_t groups,
                               std::span<const std::byte> push_constants) {
  if (groups <= 0) return;
  const int64_t rows = ceil_div(groups, context_.description.capabilities.max_group_count[0]);
  dispatch(bound, {ceil_div(groups, rows), rows, 1}, push_constants);
}

void Commands::barrier() {
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
  context_.vk.vkCmdPipelineBarrier(handle_, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                                   VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, 0, 1, &memory, 0, nullptr, 0,
                                   nullptr);
}

void Commands::full_barrier() {
  constexpr VkPipelineStageFlags kStages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites,
                               kWrites | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT |
                                   VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT};
  context_.vk.vkCmdPipelineBarrier(handle_, kStages, kStages | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0,
                                   nullptr, 0, nullptr);
}

void Commands::copy(const Resource& from, const Resource& to) {
  if (size_of(from) > size_of(to) && std::holds_alternative<Buffer>(to)) {
    throw InputError("A copy of {} bytes does not fit in {}. Use a larger buffer.", size_of(from),
                     size_of(to));
  }
  const VolkDeviceTable& vk = context_.vk;
  const auto* from_buffer = std::get_if<Buffer>(&from);
  const auto* to_buffer = std::get_if<Buffer>(&to);
  if (from_buffer != nullptr && to_buffer != nullptr) {
    const VkBufferCopy region{static_cast<VkDeviceSize>(from_buffer->offset()),
                              static_cast<VkDeviceSize>(to_buffer->offset()),
                              static_cast<VkDeviceSize>(from_buffer->size())};
    vk.vkCmdCopyBuffer(handle_, from_buffer->handle(), to_buffer->handle(), 1, &region);
  } else if (from_buffer != nullptr) {
    const auto regions = strips_at(*from_buffer, std::get<Image>(to).shape());
    vk.vkCmdCopyBufferToImage(handle_, from_buffer->handle(), std::get<Image>(to).handle(),
                              VK_IMAGE_LAYOUT_GENERAL, regions.size(), regions.data());
  } else if (to_buffer != nullptr) {
    const auto regions = strips_at(*to_buffer, std::get<Image>(from).shape());
    vk.vkCmdCopyImageToBuffer(handle_, std::get<Image>(from).handle(), VK_IMAGE_LAYOUT_GENERAL,
                              to_buffer->handle(), regions.size(), regions.data());
  } else {
    const VkImageCopy region{.srcSubresource = kColor,
                             .dstSubresource = kColor,
                             .extent = extent_of(std::get<Image>(from).shape())};
    vk.vkCmdCopyImage(handle_, std::get<Image>(from).handle(), VK_IMAGE_LAYOUT_GENERAL,
                      std::get<Image>(to).handle(), VK_IMAGE_LAYOUT_GENERAL, 1, &region);
  }
}

void Commands::fill(const Buffer& buffer, uint32_t word) {
  context_.vk.vkCmdFillBuffer(handle_, buffer.handle(), buffer.offset(), buffer.size(), word);
}

struct CommandList::Owned {
  Device device;
  Handle<VkCommandPool> pool;
  Handle<VkFence> fence;
  VkCommandBuffer buffer = VK_NULL_HANDLE;
};

CommandList::CommandList(const Device& device) : owned_(std::make_unique<Owned>(Owned{device})) {
  DeviceContext& context = device.context();
  const VkCommandPoolCreateInfo pool{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                     .queueFamilyIndex = context.queue_family};
  owned_->pool = context.create(context.vk.vkCreateCommandPool, context.vk.vkDestroyCommandPool, pool,
                                "making commands");
  owned_->fence = context.create(context.vk.vkCreateFence, context.vk.vkDestroyFence,
                                 VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "making a fence");
  const VkCommandBufferAllocateInfo buffer{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = owned_->pool.get(),
                                           .commandBufferCount = 1};
  check(context.vk.vkAllocateCommandBuffers(context.device, &buffer, &owned_->buffer), "making commands");
}

CommandList::~CommandList() = default;
CommandList::CommandList(CommandList&&) noexcept = default;
CommandList& CommandList::operator=(CommandList&&) noexcept = default;

void CommandList::record(const Recorder& recorder) {
  DeviceContext& context = owned_->device.context();
  if (context.lost) check(VK_ERROR_DEVICE_LOST, "running earlier commands");
  check(context.vk.vkResetCommandPool(context.device, owned_->pool.get(), 0), "recording commands");
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(context.vk.vkBeginCommandBuffer(owned_->buffer, &begin), "recording commands");
  Commands commands(owned_->device, owned_->buffer);
  recorder(commands);
  // A barrier reaches across submissions, so this one also orders the next list after this one.
  commands.full_barrier();
  check(context.vk.vkEndCommandBuffer(owned_->buffer), "recording commands");
}

void CommandList::run(double poll_seconds) {
  DeviceContext& context = owned_->device.context();
  VkFence fence = owned_->fence.get();
  const VkSubmitInfo submit{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &owned_->buffer};
  VkResult result = VK_ERROR_DEVICE_LOST;
  if (!context.lost) {
    const std::scoped_lock lock(context.queue_mutex);
    result = context.vk.vkQueueSubmit(context.queue, 1, &submit, fence);
  }
  if (result == VK_SUCCESS) {
    result = wait_for_fence(context, fence, poll_seconds);
    if (result != VK_SUCCESS) context.lost = true;
  }
  if (result == VK_ERROR_DEVICE_LOST) context.lost = true;
  if (result == VK_TIMEOUT) {
    throw DeviceLost(
        "The device hung: its work did not end in {} s. Use smaller sizes, or update the GPU's driver.",
        context.options.hang_seconds);
  }
  check(result, "running commands");
  check(context.vk.vkResetFences(context.device, 1, &fence), "running commands");
}

void run_once(const Device& device, const Recorder& recorder) {
  CommandList list(device);
  list.record(recorder);
  list.run();
}

}  // namespace archtune
