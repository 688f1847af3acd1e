#include "vkbackend/graph/host_layout.h"

#include <cstring>

#include "support/numbers.h"

namespace archtune {
namespace {

/// A host tensor is outer x length x inner around the packed axis; its block is outer x inner x pitch.
template <typename Host, typename Stored, bool kToBlock>
void move_elements(const Extents& shape, int packed_axis, const std::byte* from, std::byte* to) {
  const bool scalar = shape.empty();
  const int64_t outer = scalar ? 1 : element_count({shape.begin(), shape.begin() + packed_axis});
  const int64_t length = scalar ? 1 : shape[packed_axis];
  const int64_t inner = scalar ? 1 : element_count({shape.begin() + packed_axis + 1, shape.end()});
  const int64_t pitch = round_up(length, 4);
  using From = std::conditional_t<kToBlock, Host, Stored>;
  using To = std::conditional_t<kToBlock, Stored, Host>;
  for (int64_t slab = 0; slab < outer; ++slab) {
    for (int64_t column = 0; column < inner; ++column) {
      const int64_t host_start = slab * length * inner + column;
      const int64_t block_start = (slab * inner + column) * pitch;
      const From* source = reinterpret_cast<const From*>(from) + (kToBlock ? host_start : block_start);
      To* target = reinterpret_cast<To*>(to) + (kToBlock ? block_start : host_start);
      if (inner == 1 && sizeof(From) == sizeof(To)) {
        std::memcpy(target, source, length * sizeof(To));
        continue;
      }
      for (int64_t i = 0; i < length; ++i)
        target[kToBlock ? i : i * inner] = source[kToBlock ? i * inner : i];
    }
  }
}

template <bool kToBlock>
void move_block(const Block& block, const Extents& shape, const std::byte* from, std::byte* to) {
  if (element_count(shape) == 0) return;
  const DType dtype = block.whole.dtype;
  const auto move = dtype == DType::f16       ? move_elements<uint16_t, uint16_t, kToBlock>
                    : dtype == DType::boolean ? move_elements<uint8_t, uint32_t, kToBlock>
                                              : move_elements<uint32_t, uint32_t, kToBlock>;
  move(shape, block.packed_axis, from, to);
}

}  // namespace

void write_block(const Block& block, const HostTensor& data, std::span<std::byte> to) {
  if (data.dtype != block.whole.dtype) return write_block(block, data.as(block.whole.dtype), to);
  move_block<true>(block, data.shape, data.bytes.data(), to.data());
}

HostTensor read_block(const Block& block, SymValues sizes, std::span<const std::byte> from) {
  HostTensor data = HostTensor::zeros(block.whole.dtype, extents_at(block.whole.shape, sizes));
  move_block<false>(block, data.shape, from.data(), data.bytes.data());
  return data;
}

}  // namespace archtune
