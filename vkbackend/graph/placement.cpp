#include "vkbackend/graph/placement.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "support/error.h"
#include "support/numbers.h"

namespace archtune {
namespace {

using ImageExtent = std::array<int64_t, 3>;

/// Textures are cached in 2D patches. In strips this narrow consecutive quads fill them, as they fill a
/// buffer's lines, so a kernel need not know where a fold put the tensor's rows.
constexpr int64_t kStripBytes = 64;

/// Of the ways to give whole axes of the tensor to each axis of the image, the one nearest a square or cube.
ImageExtent natural_extent(const Block& block, int dimensions) {
  Extents sizes;
  for (const Size& size : block.padded_shape()) sizes.push_back(std::max<int64_t>(size.max(), 1));
  sizes.back() = ceil_div(sizes.back(), 4);
  const auto span_of = [&](size_t begin, size_t end) {
    return element_count({sizes.begin() + begin, sizes.begin() + end});
  };
  ImageExtent best{span_of(0, sizes.size()), 1, 1};
  for (size_t x_begin = 1; x_begin < sizes.size(); ++x_begin) {
    for (size_t y_begin = 0; y_begin <= (dimensions == 3 ? x_begin : 0); ++y_begin) {
      const ImageExtent extent{span_of(x_begin, sizes.size()), span_of(y_begin, x_begin),
                               span_of(0, y_begin)};
      if (std::ranges::max(extent) < std::ranges::max(best)) best = extent;
    }
  }
  return best;
}

ImageExtent folded_extent(int64_t quads, int dimensions, int64_t limit) {
  const auto root = static_cast<uint64_t>(std::ceil(std::pow(static_cast<double>(quads), 1.0 / dimensions)));
  const int64_t side = std::min<int64_t>(std::bit_ceil(root), limit);
  return dimensions == 2 ? ImageExtent{side, ceil_div(quads, side), 1}
                         : ImageExtent{side, side, ceil_div(quads, side * side)};
}

[[noreturn]] void refuse_block(const Block& block, Storage storage, const Capabilities& can, bool forced) {
  const std::string limit = storage == Storage::buffer
                                ? fmt::format("{} a binding (maxStorageBufferRange)",
                                              format_quantity(can.max_storage_buffer_bytes, "B"))
                            : storage == Storage::texture2d
                                ? fmt::format("{} texels a side (maxImageDimension2D)", can.max_image_2d)
                                : fmt::format("{} texels a side (maxImageDimension3D)", can.max_image_3d);
  throw InputError("A tensor of shape {} takes {}, too much for {} storage: this device allows {}. {}",
                   describe(block.whole.shape), format_quantity(block.max_bytes(), "B"), name_of(storage),
                   limit,
                   forced ? "Leave the storage to archtune, or use smaller sizes." : "Use smaller sizes.");
}

}  // namespace

TexelFormat texel_format_of(DType dtype) {
  return dtype == DType::f32   ? TexelFormat::rgba32f
         : dtype == DType::f16 ? TexelFormat::rgba16f
                               : TexelFormat::rgba32i;
}

std::optional<Placement> place(const Block& block, Storage storage, const Capabilities& can) {
  if (block.max_bytes() > can.max_allocation_bytes) return std::nullopt;
  if (storage == Storage::buffer) {
    return block.max_bytes() <= can.max_storage_buffer_bytes ? std::optional(Placement{}) : std::nullopt;
  }
  const int dimensions = storage == Storage::texture2d ? 2 : 3;
  const int64_t limit = dimensions == 2 ? can.max_image_2d : can.max_image_3d;
  ImageShape image{dimensions, texel_format_of(block.whole.dtype), natural_extent(block, dimensions)};
  if (std::ranges::max(image.extent) > limit) {
    image.extent = folded_extent(ceil_div(block.elements().max(), 4), dimensions, limit);
    image.strip_width = std::gcd(image.extent[0], kStripBytes / texel_bytes(image.format));
  }
  if (std::ranges::max(image.extent) > limit) return std::nullopt;
  return Placement{storage, image};
}

std::vector<Placement> place_blocks(const Program& program, const Capabilities& can,
                                    const GraphChoice& choice, std::optional<Storage> forced) {
  std::vector<std::optional<Storage>> chosen(program.blocks.size());
  for (const auto& [name, tensor] : program.inputs) {
    if (const auto found = choice.inputs.find(name); found != choice.inputs.end())
      chosen[tensor.block] = found->second;
  }
  for (const Node& node : program.nodes) {
    const auto found = choice.nodes.find(node.signature);
    if (found != choice.nodes.end() && !chosen[node.output.block])
      chosen[node.output.block] = found->second.storage;
  }
  std::vector<Placement> placements;
  placements.reserve(program.blocks.size());
  for (const Block& block : program.blocks) {
    // Constants are no node's output, so only their own option moves them out of buffers.
    const auto required = block.storage || block.role == Block::Role::constant ? block.storage : forced;
    const Storage wanted = required.value_or(chosen[placements.size()].value_or(Storage::buffer));
    auto placement = place(block, wanted, can);
    for (const Storage other : kStorages) {
      if (!placement && !required) placement = place(block, other, can);
    }
    if (!placement) refuse_block(block, wanted, can, required.has_value());
    placements.push_back(*placement);
  }
  return placements;
}

Placement place_in(const Block& block, const Resource& resource) {
  const auto* image = std::get_if<Image>(&resource);
  const TexelFormat format = texel_format_of(block.whole.dtype);
  const auto holds_block = [&](const ImageShape& shape) {
    return (shape.format == format || (shape.format == TexelFormat::rgba8 && is_float(block.whole.dtype))) &&
           shape.texels() * texel_bytes(format) >= block.max_bytes();
  };
  if (image != nullptr ? !holds_block(image->shape()) : size_of(resource) < block.max_bytes()) {
    throw InputError(
        "This resource cannot hold a {} tensor of shape {}. Bind a buffer or an {} image of at least {} "
        "bytes.",
        name_of(block.whole.dtype), describe(block.whole.shape), name_of(format), block.max_bytes());
  }
  if (image == nullptr) return {};
  return {image->shape().dimensions == 2 ? Storage::texture2d : Storage::texture3d, image->shape()};
}

}  // namespace archtune
