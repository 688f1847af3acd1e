// Buffers and images. Each is a shared handle: the last copy frees it.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <span>

#include "vkbackend/device/device.h"

namespace archtune {

enum class MemoryUse {
  device,
  /// Mapped, for the host to write.
  upload,
  /// Mapped, and cached for the host to read where the device allows.
  download,
};

/// A range of a VkBuffer, usable for storage, uniforms and transfers.
class Buffer {
 public:
  Buffer() = default;
  Buffer(const Device& device, int64_t bytes, MemoryUse use = MemoryUse::device);
  /// Wraps a range of an app's buffer, which stays the app's.
  static Buffer borrow(VkBuffer handle, int64_t offset, int64_t bytes);

  /// A part that shares this buffer's memory. To bind it, keep to Capabilities::buffer_alignment.
  Buffer slice(int64_t offset, int64_t bytes) const;

  VkBuffer handle() const { return handle_; }
  int64_t offset() const { return offset_; }
  int64_t size() const { return size_; }

  // Mapped buffers only. Call `flush` after the host writes, and `invalidate` before it reads.
  std::span<std::byte> mapped() const;
  void flush() const;
  void invalidate() const;

 private:
  struct Owned;
  std::shared_ptr<Owned> owned_;
  VkBuffer handle_ = VK_NULL_HANDLE;
  int64_t offset_ = 0, size_ = 0;
};

/// The formats that Vulkan guarantees for storage images.
enum class TexelFormat { rgba32f, rgba16f, rgba32i, rgba8, r32f, r32i };

int64_t texel_bytes(TexelFormat format);
/// As a GLSL layout qualifier spells it.
std::string_view name_of(TexelFormat format);

struct ImageShape {
  /// 2 or 3.
  int dimensions = 2;
  TexelFormat format = TexelFormat::rgba32f;
  std::array<int64_t, 3> extent{1, 1, 1};
  /// Texels are numbered along x, then y, then z. With this divisor of the width they are so within each
  /// strip of that many columns, and strip follows strip. Copies to and from buffers keep that order.
  int64_t strip_width = 0;

  int64_t row_texels() const { return strip_width > 0 ? strip_width : extent[0]; }
  int64_t texels() const { return extent[0] * extent[1] * extent[2]; }
  int64_t bytes() const { return texels() * texel_bytes(format); }
  auto operator<=>(const ImageShape&) const = default;
};

VkExtent3D extent_of(const ImageShape& shape);

/// A 2D or 3D image, always in the general layout, usable for sampling, storage and transfers.
class Image {
 public:
  Image() = default;
  /// Starts as zeros. Throws InputError, naming the limit, if the device cannot hold that extent.
  Image(const Device& device, const ImageShape& shape);
  /// Wraps an app's image, which stays the app's and is in VK_IMAGE_LAYOUT_GENERAL when used.
  static Image borrow(const Device& device, VkImage handle, const ImageShape& shape);

  VkImage handle() const;
  VkImageView view() const;
  const ImageShape& shape() const { return shape_; }

 private:
  struct Owned;
  std::shared_ptr<Owned> owned_;
  ImageShape shape_;
};

}  // namespace archtune
