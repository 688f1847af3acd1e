#include "vkbackend/ops/weights.h"

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/parallel.h"

namespace archtune {
namespace {

Q4Weights blank_q4(int64_t n, int64_t k, int64_t group) {
  Q4Weights::check_sizes(n, k, group);
  Q4Weights weights{.n = n, .k = k, .group = group};
  weights.scales.resize(n * weights.groups_per_row());
  weights.nibbles.resize(weights.scales.size() * group / 2);
  return weights;
}

void set_nibble(Q4Weights& weights, int64_t index, int value) {
  weights.nibbles[index / 2] |= value << (index % 2 * 4);
}

void quantize_group(Q4Weights& weights, int64_t index, std::span<const float> values) {
  const auto [low, high] = std::ranges::minmax(values);
  const bool symmetric = weights.zero_points.empty();
  const float peak = std::ranges::max(values, {}, [](float value) { return std::abs(value); });
  // Zero stays inside the range, so that it is exact.
  const float scale = symmetric ? peak / -8 : (std::max(high, 0.0F) - std::min(low, 0.0F)) / 15;
  if (std::abs(scale) > 65504 ||
      !std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    throw InputError(
        "Row {} of the weights has a value that is not finite, or too large for an fp16 scale. Fix the "
        "weights.",
        index / weights.groups_per_row());
  }
  const float inverse = std::isnormal(scale) ? 1 / scale : 0;
  const float zero = symmetric ? 8 : std::round(-std::min(low, 0.0F) * inverse);
  weights.scales[index] = float_from_half(half_from_float(scale));
  if (!symmetric) weights.zero_points[index] = static_cast<uint8_t>(zero);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    set_nibble(weights, index * weights.group + i,
               std::clamp(static_cast<int>(values[i] * inverse + (zero + 0.5F)), 0, 15));
  }
}

}  // namespace

Q4Weights Q4Weights::quantize(const HostTensor& weights, int64_t group, bool zero_points) {
  if (weights.shape.size() != 2 || !is_float(weights.dtype)) {
    throw InputError("Weights of type {} and shape {} cannot be quantized. Give floats, n by k.",
                     name_of(weights.dtype), shape_text(weights.shape));
  }
  if (weights.dtype != DType::f32) return quantize(weights.as(DType::f32), group, zero_points);
  Q4Weights result = blank_q4(weights.shape[0], weights.shape[1], group);
  if (zero_points) result.zero_points.resize(result.scales.size());
  parallel_for(result.n, [&](size_t row) {
    const auto values = weights.span<float>().subspan(row * result.k, result.k);
    for (int64_t start = 0; start < result.k; start += group) {
      quantize_group(result, row * result.groups_per_row() + start / group,
                     values.subspan(start, std::min(group, result.k - start)));
    }
  });
  return result;
}

Q4Weights Q4Weights::from_q4_0(std::span<const std::byte> blocks, int64_t n, int64_t k) {
  constexpr int64_t kBlockBytes = 18;
  check_sizes(n, k, 32);
  if (k % 32 != 0 || std::ssize(blocks) != n * k / 32 * kBlockBytes) {
    throw InputError("{} bytes are not {} by {} Q4_0 weights. Give 18 bytes for each 32 weights of a row.",
                     blocks.size(), n, k);
  }
  Q4Weights result = blank_q4(n, k, 32);
  for (int64_t index = 0; index < std::ssize(result.scales); ++index) {
    const auto byte = [&](int64_t i) { return std::to_integer<int>(blocks[index * kBlockBytes + i]); };
    result.scales[index] = float_from_half(byte(0) | byte(1) << 8);
    // Byte j of a block holds weights j and j + 16.
    for (int j = 0; j < 16; ++j) {
      set_nibble(result, index * 32 + j, byte(2 + j) & 15);
      set_nibble(result, index * 32 + j + 16, byte(2 + j) >> 4);
    }
  }
  return result;
}

void Q4Weights::check_sizes(int64_t n, int64_t k, int64_t group) {
  if (group != 32 && group != 64 && group != 128 && group != 256) {
    throw InputError("int4 weights cannot have groups of {}. Use 32, 64, 128 or 256.", group);
  }
  constexpr int64_t kMaxSide = 1 << 24;
  if (n < 1 || k < 1 || n > kMaxSide || k > kMaxSide) {
    throw InputError("int4 weights cannot be {} by {}. Use sizes from 1 to {}.", n, k, kMaxSide);
  }
}

void Q4Weights::validate() const {
  check_sizes(n, k, group);
  const int64_t groups = n * groups_per_row();
  if (std::ssize(scales) != groups || std::ssize(nibbles) != groups * group / 2 ||
      (!zero_points.empty() && (std::ssize(zero_points) != groups || std::ranges::max(zero_points) > 15))) {
    throw InputError(
        "These {} by {} int4 weights are inconsistent. Give {} bytes, {} scales, and no zero points or as "
        "many, from 0 to 15.",
        n, k, groups * group / 2, groups);
  }
}

}  // namespace archtune
