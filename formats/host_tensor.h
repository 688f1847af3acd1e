#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace archtune {

enum class DType { f32, f16, i32, boolean };

std::string_view name_of(DType dtype);
/// Throws InputError, listing the names.
DType dtype_named(std::string_view name);
constexpr bool is_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f16; }
/// In a HostTensor, as in NumPy: a boolean takes one byte.
constexpr size_t host_size_of(DType dtype) {
  return dtype == DType::boolean ? 1 : dtype == DType::f16 ? 2 : 4;
}

/// Rounds to nearest even. A finite value past fp16's range becomes the largest finite one.
uint16_t half_from_float(float value);
float float_from_half(uint16_t bits);

using Extents = std::vector<int64_t>;

int64_t element_count(const Extents& shape);
/// "8x4096"; "scalar" for rank 0.
std::string shape_text(const Extents& shape);

/// A dense row-major tensor in host memory.
struct HostTensor {
  DType dtype = DType::f32;
  Extents shape;
  std::vector<std::byte> bytes;

  static HostTensor zeros(DType dtype, Extents shape);
  /// Throw InputError unless there is one value an element.
  static HostTensor from(Extents shape, std::span<const float> values, DType dtype = DType::f32);
  static HostTensor from(Extents shape, std::span<const int32_t> values, DType dtype = DType::i32);
  /// Uniform in [-1, 1), integers in [-8, 8), or booleans. The same on every platform for a seed.
  static HostTensor random(DType dtype, Extents shape, uint64_t seed);

  int64_t count() const { return element_count(shape); }
  double at(int64_t index) const;
  void set(int64_t index, double value);
  HostTensor as(DType other) const;
  std::vector<float> floats() const;

  template <typename T>
  std::span<T> span() {
    return {reinterpret_cast<T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  template <typename T>
  std::span<const T> span() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  bool operator==(const HostTensor&) const = default;
};

/// The project's one measure of error: max |difference| over max |reference|.
/// It is infinite after a NaN or an infinity that the reference does not have.
class ErrorMeter {
 public:
  void add(double actual, double reference);
  double error() const;

 private:
  double max_difference_ = 0;
  double max_reference_ = 0;
};

/// ErrorMeter over every element; infinite if the shapes differ.
double relative_error(const HostTensor& actual, const HostTensor& reference);

}  // namespace archtune
