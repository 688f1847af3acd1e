// Converts between dense host tensors and the layout of a block.
#pragma once

#include "vkbackend/graph/program.h"

namespace archtune {

/// `data` has the block's rank and, for the sizes now, its shape. Its type is converted if need be.
void write_block(const Block& block, const HostTensor& data, std::span<std::byte> to);
HostTensor read_block(const Block& block, SymValues sizes, std::span<const std::byte> from);

}  // namespace archtune
