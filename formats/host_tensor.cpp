#include "formats/host_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/error.h"
#include "support/numbers.h"
#include "support/parallel.h"

namespace archtune {
namespace {

constexpr std::array<std::string_view, 4> kDTypeNames{"f32", "f16", "int32", "bool"};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Calls `fill(begin, end)` on several threads, for chunks that cover `count` elements.
template <typename Fill>
void fill_in_chunks(int64_t count, const Fill& fill) {
  constexpr int64_t kChunk = 1 << 18;
  parallel_for(ceil_div(count, kChunk), [&](size_t chunk) {
    const int64_t begin = static_cast<int64_t>(chunk) * kChunk;
    fill(begin, std::min(count, begin + kChunk));
  });
}

template <typename Value>
HostTensor generate(DType dtype, Extents shape, const Value& value_at) {
  HostTensor tensor = HostTensor::zeros(dtype, std::move(shape));
  fill_in_chunks(tensor.count(), [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i) tensor.set(i, value_at(i));
  });
  return tensor;
}

template <typename T>
HostTensor from_values(Extents shape, std::span<const T> values, DType dtype) {
  if (std::ssize(values) != element_count(shape)) {
    throw InputError("{} values do not fill a tensor of shape {}. Pass one value an element.", values.size(),
                     shape_text(shape));
  }
  return generate(dtype, std::move(shape), [&](int64_t i) { return values[i]; });
}

/// It has no branches, so that a loop over it becomes vector code.
inline int32_t half_bits(float value) {
  const auto bits = std::bit_cast<int32_t>(value);
  const int32_t size = bits & 0x7fffffff;
  const auto either = [](bool first, int32_t a, int32_t b) {
    return b ^ ((a ^ b) & -static_cast<int32_t>(first));
  };
  // Adding 0.5 makes the hardware round a subnormal into the low mantissa bits.
  const int32_t subnormal = std::bit_cast<int32_t>(std::abs(value) + 0.5F) & 0x7ff;
  const int32_t normal = std::min((size - (112 << 23) + 0xfff + ((size >> 13) & 1)) >> 13, 0x7bff);
  const int32_t finite = either(size < (113 << 23), subnormal, normal);
  return ((bits >> 16) & 0x8000) |
         either(size < (255 << 23), finite, either(size == (255 << 23), 0x7c00, 0x7e00));
}

/// On the path of `set_input`. Compilers vectorize a run of a fixed length most readily.
HostTensor narrowed_to_halves(const HostTensor& floats) {
  constexpr int64_t kRun = 16;
  HostTensor halves = HostTensor::zeros(DType::f16, floats.shape);
  const auto from = floats.span<float>();
  const auto to = halves.span<uint16_t>();
  fill_in_chunks(floats.count(), [&](int64_t at, int64_t end) {
    for (; at + kRun <= end; at += kRun) {
      for (int64_t i = 0; i < kRun; ++i) to[at + i] = half_bits(from[at + i]);
    }
    for (; at < end; ++at) to[at] = half_bits(from[at]);
  });
  return halves;
}

// SplitMix64: a value depends only on its index, so chunks can be filled in parallel.
uint64_t mix(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace

std::string_view name_of(DType dtype) { return kDTypeNames.at(static_cast<size_t>(dtype)); }

DType dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(kDTypeNames, name);
  if (found == kDTypeNames.end()) {
    throw InputError("'{}' is not a tensor type. Use one of {}.", name, fmt::join(kDTypeNames, ", "));
  }
  return static_cast<DType>(found - kDTypeNames.begin());
}

uint16_t half_from_float(float value) { return half_bits(value); }

float float_from_half(uint16_t bits) {
  const uint32_t magnitude = (bits & 0x7fffU) << 13;
  const float size = (bits & 0x7c00) == 0x7c00 ? std::bit_cast<float>(magnitude | 0x7f800000)
                                               : std::bit_cast<float>(magnitude) * 0x1p112F;
  return std::bit_cast<float>(std::bit_cast<uint32_t>(size) | ((bits & 0x8000U) << 16));
}

int64_t element_count(const Extents& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

std::string shape_text(const Extents& shape) {
  return shape.empty() ? "scalar" : fmt::format("{}", fmt::join(shape, "x"));
}

HostTensor HostTensor::zeros(DType dtype, Extents shape) {
  const size_t size = element_count(shape) * host_size_of(dtype);
  return {dtype, std::move(shape), std::vector<std::byte>(size)};
}

HostTensor HostTensor::from(Extents shape, std::span<const float> values, DType dtype) {
  return from_values(std::move(shape), values, dtype);
}

HostTensor HostTensor::from(Extents shape, std::span<const int32_t> values, DType dtype) {
  return from_values(std::move(shape), values, dtype);
}

HostTensor HostTensor::random(DType dtype, Extents shape, uint64_t seed) {
  return generate(dtype, std::move(shape), [dtype, start = mix(seed + 1)](int64_t i) {
    const double unit = static_cast<double>(mix(start + i * 0x9e3779b97f4a7c15) >> 40) * 0x1p-23 - 1;
    return is_float(dtype) ? unit : std::floor(dtype == DType::i32 ? unit * 8 : unit);
  });
}

double HostTensor::at(int64_t index) const {
  switch (dtype) {
    case DType::f32:
      return span<float>()[index];
    case DType::f16:
      return float_from_half(span<uint16_t>()[index]);
    case DType::i32:
      return span<int32_t>()[index];
    case DType::boolean:
      break;
  }
  return span<uint8_t>()[index] != 0 ? 1 : 0;
}

void HostTensor::set(int64_t index, double value) {
  switch (dtype) {
    case DType::f32:
      span<float>()[index] = static_cast<float>(value);
      break;
    case DType::f16:
      span<uint16_t>()[index] = half_from_float(static_cast<float>(value));
      break;
    case DType::i32:
      span<int32_t>()[index] =
          std::isnan(value) ? 0 : static_cast<int32_t>(std::clamp(value, -0x1p31, 0x1p31 - 1));
      break;
    case DType::boolean:
      span<uint8_t>()[index] = value != 0 ? 1 : 0;
      break;
  }
}

HostTensor HostTensor::as(DType other) const {
  if (dtype == DType::f32 && other == DType::f16) return narrowed_to_halves(*this);
  return other == dtype ? *this : generate(other, shape, [this](int64_t i) { return at(i); });
}

std::vector<float> HostTensor::floats() const {
  std::vector<float> values(count());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = static_cast<float>(at(i));
  return values;
}

void ErrorMeter::add(double actual, double reference) {
  if (std::isfinite(actual) && std::isfinite(reference)) {
    max_difference_ = std::max(max_difference_, std::abs(actual - reference));
    max_reference_ = std::max(max_reference_, std::abs(reference));
  } else if (actual != reference && !(std::isnan(actual) && std::isnan(reference))) {
    max_difference_ = kInfinity;
  }
}

double ErrorMeter::error() const {
  return max_reference_ > 0 ? max_difference_ / max_reference_ : max_difference_;
}

double relative_error(const HostTensor& actual, const HostTensor& reference) {
  if (actual.shape != reference.shape) return kInfinity;
  ErrorMeter meter;
  for (int64_t i = 0, count = actual.count(); i < count; ++i) meter.add(actual.at(i), reference.at(i));
  return meter.error();
}

}  // namespace archtune
