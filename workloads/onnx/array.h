// Tensors whose values are known at import: weights, and the results of shape arithmetic.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "vkbackend/graph/tensor.h"

namespace archtune::onnx {

/// ONNX's element types, by their numbers in its files.
enum class Type { f32 = 1, u8, i8, u16, i16, i32, i64, boolean = 9, f16, f64, u32, u64, bf16 = 16 };

struct TypeInfo {
  std::string_view name;
  /// Zero for a type that cannot be imported.
  int64_t bytes = 0;
  /// What holds it on the device.
  DType dtype = DType::i32;
  /// The values of an integer type that `dtype` can hold.
  SizeRange range;
};

const TypeInfo& info_of(Type type);
inline bool is_real(Type type) { return is_float(info_of(type).dtype); }

/// Dense and row-major. Copies share their bytes.
class Array {
 public:
  Array() = default;
  /// Throws InputError unless the bytes fill the shape.
  Array(Type type, Extents shape, std::string bytes);
  /// Values are converted as ONNX's Cast does it.
  static Array of_reals(Type type, Extents shape, std::span<const double> values);
  static Array of_sizes(Type type, Extents shape, std::vector<Size> values);
  static Array of(const HostTensor& tensor);

  Type type() const { return type_; }
  const Extents& shape() const { return shape_; }
  int64_t count() const { return element_count(shape_); }
  /// Whether some value depends on a named dimension. Such an array has no bytes and no `real`.
  bool symbolic() const { return !sizes_.empty(); }
  std::string_view bytes() const { return bytes_ ? std::string_view(*bytes_) : ""; }

  double real(int64_t index) const;
  /// A float is truncated.
  Size size(int64_t index) const;
  std::vector<double> reals() const;
  std::vector<Size> sizes() const;
  /// Whether no finite value is past fp16's range.
  bool fits_half() const;

  Array reshaped(Extents shape) const;
  /// The elements that `view`, whose sizes are constant, addresses.
  Array viewed(const Tensor& view) const;
  /// A row-major view of it all, for the view ops to work on.
  Tensor layout() const;
  /// Throws Unsupported for a value that `dtype` is too narrow for.
  HostTensor narrowed(DType dtype) const;

  /// Joins runs of `length` elements, each given as an array and an offset into it.
  struct Run {
    const Array* source;
    int64_t offset, length;
  };
  static Array joined(Type type, Extents shape, std::span<const Run> runs);

 private:
  Type type_ = Type::f32;
  Extents shape_;
  std::shared_ptr<const std::string> bytes_;
  std::vector<Size> sizes_;
};

/// The number of elements. Throws InputError for a negative size or a count past the limit.
int64_t checked_count(const Extents& shape);

}  // namespace archtune::onnx
