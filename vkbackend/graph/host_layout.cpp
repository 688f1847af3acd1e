#include "vkbackend/graph/host_layout.h"

#include <algorithm>
#include <cstring>

#include "support/numbers.h"

namespace archtune {
namespace {

/// A host tensor is outer x length x inner around the packed axis; its block is outer x inner x pitch.
template <typename Host, typename Stored, bool kToBlock>
void move_elements(const Extents& shape, int packed_axis, const std::byte* from, std::byte* to) {
  constexpr int64_t kColumns = 256;
  const bool scalar = shape.empty();
  const int64_t outer = scalar ? 1 : element_count({shape.begin(), shape.begin() + packed_axis});
  const int64_t length = scalar ? 1 : shape[packed_axis];
  const int64_t inner = scalar ? 1 : element_count({shape.begin() + packed_axis + 1, shape.end()});
  const int64_t pitch = round_up(length, 4);
  using From = std::conditional_t<kToBlock, Host, Stored>;
  using To = std::conditional_t<kToBlock, Stored, Host>;
  for (int64_t slab = 0; slab < outer; ++slab) {
    const From* source = reinterpret_cast<const From*>(from) + slab * inner * (kToBlock ? length : pitch);
    To* target = reinterpret_cast<To*>(to) + slab * inner * (kToBlock ? pitch : length);
    if (inner == 1 && sizeof(From) == sizeof(To)) {
      std::memcpy(target, source, length * sizeof(To));
      continue;
    }
    // A few columns at a time stay in cache, and make a longer loop than an image's three channels do.
    for (int64_t first = 0; first < inner; first += kColumns) {
      const int64_t end = std::min(inner, first + kColumns);
      for (int64_t i = 0; i < length; ++i) {
        for (int64_t host = i * inner + first, block = first * pitch + i; host < i * inner + end;
             ++host, block += pitch)
          target[kToBlock ? block : host] = source[kToBlock ? host : block];
      }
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
