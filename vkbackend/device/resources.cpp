#include "vkbackend/device/resources.h"

#include <algorithm>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/device/commands.h"
#include "vkbackend/device/context.h"

namespace archtune {
namespace {

struct TexelTraits {
  std::string_view name;
  VkFormat format;
  int64_t bytes;
};

const TexelTraits& traits_of(TexelFormat format) {
  static constexpr std::array<TexelTraits, 6> kTraits{{{"rgba32f", VK_FORMAT_R32G32B32A32_SFLOAT, 16},
                                                       {"rgba16f", VK_FORMAT_R16G16B16A16_SFLOAT, 8},
                                                       {"rgba32i", VK_FORMAT_R32G32B32A32_SINT, 16},
                                                       {"rgba8", VK_FORMAT_R8G8B8A8_UNORM, 4},
                                                       {"r32f", VK_FORMAT_R32_SFLOAT, 4},
                                                       {"r32i", VK_FORMAT_R32_SINT, 4}}};
  return kTraits.at(static_cast<size_t>(format));
}

uint32_t choose_memory_type(const DeviceContext& context, uint32_t allowed, MemoryUse use) {
  constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  constexpr VkMemoryPropertyFlags kVisible = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  constexpr VkMemoryPropertyFlags kCached = VK_MEMORY_PROPERTY_HOST_CACHED_BIT;
  const VkMemoryPropertyFlags needed = use == MemoryUse::device ? 0 : kVisible;
  const VkMemoryPropertyFlags liked = use == MemoryUse::device ? kLocal : kCached;
  // Drivers list the faster of two otherwise equal types first.
  for (const VkMemoryPropertyFlags wanted : {needed | liked, needed}) {
    for (uint32_t type = 0; type < context.memory.memoryTypeCount; ++type) {
      if ((allowed >> type & 1) != 0 && (context.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
        return type;
    }
  }
  throw DeviceError(
      "The driver offers no memory type for a resource that Vulkan guarantees. Update the driver.");
}

/// Device memory that counts towards Device::allocated_bytes.
class Allocation {
 public:
  Allocation(DeviceContext& context, const VkMemoryRequirements& needs, MemoryUse use)
      : bytes_(static_cast<int64_t>(needs.size)) {
    const Capabilities& can = context.description.capabilities;
    if (bytes_ > can.max_allocation_bytes ||
        (use == MemoryUse::device && context.allocated_bytes + bytes_ > can.memory_bytes)) {
      throw DeviceError(
          "Out of memory: {} more do not fit. The device has {}, and allows {} in one piece. Use smaller "
          "sizes.",
          format_quantity(bytes_, "B"), format_quantity(can.memory_bytes, "B"),
          format_quantity(can.max_allocation_bytes, "B"));
    }
    const VkMemoryAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .allocationSize = needs.size,
        .memoryTypeIndex = choose_memory_type(context, needs.memoryTypeBits, use)};
    memory_ = context.create(context.vk.vkAllocateMemory, context.vk.vkFreeMemory, info,
                             "allocating " + format_quantity(bytes_, "B"));
    flags_ = context.memory.memoryTypes[info.memoryTypeIndex].propertyFlags;
    context.allocated_bytes += bytes_;
  }
  ~Allocation() { memory_.context().allocated_bytes -= bytes_; }
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;

  VkDeviceMemory handle() const { return memory_.get(); }

  /// Over the whole allocation, which needs no care for the device's atom size.
  void synchronize(PFN_vkFlushMappedMemoryRanges VolkDeviceTable::* call) const {
    if ((flags_ & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0) return;
    const VkMappedMemoryRange range{
        .sType = VK_STRUCTURE_TYPE_MAPPED_MEMORY_RANGE, .memory = handle(), .size = VK_WHOLE_SIZE};
    check((memory_.context().vk.*call)(memory_.context().device, 1, &range), "sharing memory with the host");
  }

 private:
  Handle<VkDeviceMemory> memory_;
  VkMemoryPropertyFlags flags_ = 0;
  int64_t bytes_;
};

constexpr VkImageSubresourceRange kWholeImage{VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1};

Handle<VkImageView> make_view(DeviceContext& context, VkImage image, const ImageShape& shape) {
  const VkImageViewCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = image,
      .viewType = shape.dimensions == 3 ? VK_IMAGE_VIEW_TYPE_3D : VK_IMAGE_VIEW_TYPE_2D,
      .format = traits_of(shape.format).format,
      .subresourceRange = kWholeImage};
  return context.create(context.vk.vkCreateImageView, context.vk.vkDestroyImageView, info,
                        "making an image view");
}

void check_extent(const Capabilities& can, const ImageShape& shape) {
  const int64_t limit = shape.dimensions == 3 ? can.max_image_3d : can.max_image_2d;
  if (std::ranges::min(shape.extent) < 1 || std::ranges::max(shape.extent) > limit ||
      (shape.dimensions == 2 && shape.extent[2] != 1)) {
    throw InputError(
        "A {0}D image of {1}x{2}x{3} texels is outside this device's limit of 1 to {4} a side "
        "(maxImageDimension{0}D). Use a buffer, or a smaller size.",
        shape.dimensions, shape.extent[0], shape.extent[1], shape.extent[2], limit);
  }
  if (shape.extent[0] % shape.row_texels() != 0) {
    throw InputError("Strips of {} texels do not fill an image {} wide. Use a divisor of the width, or 0.",
                     shape.strip_width, shape.extent[0]);
  }
}

void clear_new_image(const Device& device, VkImage image) {
  run_once(device, [&](Commands& commands) {
    const VkImageMemoryBarrier to_general{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                          .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                                          .oldLayout = VK_IMAGE_LAYOUT_UNDEFINED,
                                          .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                          .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                          .image = image,
                                          .subresourceRange = kWholeImage};
    const VolkDeviceTable& vk = device.context().vk;
    vk.vkCmdPipelineBarrier(commands.handle(), VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT,
                            VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 0, nullptr, 0, nullptr, 1, &to_general);
    const VkClearColorValue zeros{};
    vk.vkCmdClearColorImage(commands.handle(), image, VK_IMAGE_LAYOUT_GENERAL, &zeros, 1, &kWholeImage);
  });
}

}  // namespace

struct Buffer::Owned {
  std::optional<Allocation> memory;
  Handle<VkBuffer> buffer;
  std::byte* mapped = nullptr;
};

Buffer::Buffer(const Device& device, int64_t bytes, MemoryUse use)
    : owned_(std::make_shared<Owned>()), size_(bytes) {
  if (bytes < 1) throw InputError("A buffer cannot have {} bytes. Give it a positive size.", bytes);
  DeviceContext& context = device.context();
  const VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = static_cast<VkDeviceSize>(bytes),
                                .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                         VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                         VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  owned_->buffer =
      context.create(context.vk.vkCreateBuffer, context.vk.vkDestroyBuffer, info, "making a buffer");
  handle_ = owned_->buffer.get();
  VkMemoryRequirements needs;
  context.vk.vkGetBufferMemoryRequirements(context.device, handle_, &needs);
  VkDeviceMemory memory = owned_->memory.emplace(context, needs, use).handle();
  check(context.vk.vkBindBufferMemory(context.device, handle_, memory, 0), "binding a buffer's memory");
  if (use == MemoryUse::device) return;
  void* mapped = nullptr;
  check(context.vk.vkMapMemory(context.device, memory, 0, VK_WHOLE_SIZE, 0, &mapped), "mapping a buffer");
  owned_->mapped = static_cast<std::byte*>(mapped);
}

Buffer Buffer::borrow(VkBuffer handle, int64_t offset, int64_t bytes) {
  Buffer buffer;
  buffer.handle_ = handle;
  buffer.offset_ = offset;
  buffer.size_ = bytes;
  return buffer;
}

Buffer Buffer::slice(int64_t offset, int64_t bytes) const {
  if (offset < 0 || bytes < 1 || offset + bytes > size_) {
    throw InputError("{} bytes at {} do not lie inside a buffer of {}. Use a larger buffer.", bytes, offset,
                     size_);
  }
  Buffer part = *this;
  part.offset_ += offset;
  part.size_ = bytes;
  return part;
}

std::span<std::byte> Buffer::mapped() const {
  if (!owned_ || owned_->mapped == nullptr) {
    throw InputError("This buffer is not mapped. Make it with MemoryUse::upload or MemoryUse::download.");
  }
  return {owned_->mapped + offset_, static_cast<size_t>(size_)};
}

void Buffer::flush() const { owned_->memory->synchronize(&VolkDeviceTable::vkFlushMappedMemoryRanges); }
void Buffer::invalidate() const {
  owned_->memory->synchronize(&VolkDeviceTable::vkInvalidateMappedMemoryRanges);
}

int64_t texel_bytes(TexelFormat format) { return traits_of(format).bytes; }
std::string_view name_of(TexelFormat format) { return traits_of(format).name; }

struct Image::Owned {
  std::optional<Allocation> memory;
  Handle<VkImage> image;
  Handle<VkImageView> view;
  VkImage handle = VK_NULL_HANDLE;
};

Image::Image(const Device& device, const ImageShape& shape)
    : owned_(std::make_shared<Owned>()), shape_(shape) {
  check_extent(device.capabilities(), shape);
  DeviceContext& context = device.context();
  const VkImageCreateInfo info{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = shape.dimensions == 3 ? VK_IMAGE_TYPE_3D : VK_IMAGE_TYPE_2D,
                               .format = traits_of(shape.format).format,
                               .extent = extent_of(shape),
                               .mipLevels = 1,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_STORAGE_BIT |
                                        VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
  owned_->image =
      context.create(context.vk.vkCreateImage, context.vk.vkDestroyImage, info, "making an image");
  owned_->handle = owned_->image.get();
  VkMemoryRequirements needs;
  context.vk.vkGetImageMemoryRequirements(context.device, handle(), &needs);
  VkDeviceMemory memory = owned_->memory.emplace(context, needs, MemoryUse::device).handle();
  check(context.vk.vkBindImageMemory(context.device, handle(), memory, 0), "binding an image's memory");
  owned_->view = make_view(context, handle(), shape);
  clear_new_image(device, handle());
}

Image Image::borrow(const Device& device, VkImage handle, const ImageShape& shape) {
  Image image;
  image.shape_ = shape;
  image.owned_ = std::make_shared<Owned>();
  image.owned_->handle = handle;
  image.owned_->view = make_view(device.context(), handle, shape);
  return image;
}

VkImage Image::handle() const { return owned_->handle; }
VkImageView Image::view() const { return owned_->view.get(); }

VkExtent3D extent_of(const ImageShape& shape) {
  const auto& [width, height, depth] = shape.extent;
  return {static_cast<uint32_t>(width), static_cast<uint32_t>(height), static_cast<uint32_t>(depth)};
}

}  // namespace archtune
