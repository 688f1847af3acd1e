// Where each block lives: in a buffer, or folded into an image.
#pragma once

#include "vkbackend/device/pipeline.h"
#include "vkbackend/graph/program.h"

namespace archtune {

struct Placement {
  Storage storage = Storage::buffer;
  /// For textures. Quad q of the block is texel number q.
  ImageShape image;
  bool operator==(const Placement&) const = default;
};

TexelFormat texel_format_of(DType dtype);

/// Nothing if the block is too large for that storage on this device. An image follows the tensor's own
/// axes where they fit, and is folded where they do not.
std::optional<Placement> place(const Block& block, Storage storage, const Capabilities& can);

/// One placement a block, as `choice` asks or, where that does not fit, in another storage.
/// `forced` overrides `choice`, and then a block that does not fit is an InputError that names the limit.
std::vector<Placement> place_blocks(const Program& program, const Capabilities& can,
                                    const GraphChoice& choice = {},
                                    std::optional<Storage> forced = std::nullopt);

/// The placement of a block in an app's own resource. Throws InputError if it cannot hold the block.
/// An rgba8 image holds floats from 0 to 1.
Placement place_in(const Block& block, const Resource& resource);

}  // namespace archtune
