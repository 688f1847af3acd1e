#include "workloads/onnx/array.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "workloads/onnx/unsupported.h"

namespace archtune::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX files are little-endian");

constexpr SizeRange kInt32Range{INT32_MIN, INT32_MAX};
constexpr std::array<TypeInfo, 24> kTypes{{{"unknown"},
                                           {"float", 4, DType::f32},
                                           {"uint8", 1, DType::i32, {0, 255}},
                                           {"int8", 1, DType::i32, {-128, 127}},
                                           {"uint16", 2, DType::i32, {0, 65535}},
                                           {"int16", 2, DType::i32, {-32768, 32767}},
                                           {"int32", 4, DType::i32, kInt32Range},
                                           {"int64", 8, DType::i32, kInt32Range},
                                           {"string"},
                                           {"bool", 1, DType::boolean, {0, 1}},
                                           {"float16", 2, DType::f16},
                                           {"double", 8, DType::f32},
                                           {"uint32", 4, DType::i32, {0, INT32_MAX}},
                                           {"uint64", 8, DType::i32, {0, INT32_MAX}},
                                           {"complex64"},
                                           {"complex128"},
                                           {"bfloat16"},
                                           {"float8e4m3fn"},
                                           {"float8e4m3fnuz"},
                                           {"float8e5m2"},
                                           {"float8e5m2fnuz"},
                                           {"uint4"},
                                           {"int4"},
                                           {"float4e2m1"}}};

template <typename T>
T load_element(std::string_view bytes, int64_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
void store_element(std::string& bytes, int64_t index, T value) {
  std::memcpy(bytes.data() + index * sizeof(T), &value, sizeof(T));
}

int64_t truncated(double value) {
  if (std::abs(value) < 0x1p63) return static_cast<int64_t>(value);
  return value > 0 ? INT64_MAX : INT64_MIN;
}

/// Integers wrap, by keeping their low bytes.
void store_integer(std::string& bytes, Type type, int64_t index, int64_t value) {
  const int64_t width = info_of(type).bytes;
  std::memcpy(bytes.data() + index * width, &value, width);
}

void store_real(std::string& bytes, Type type, int64_t index, double value) {
  switch (type) {
    case Type::f32:
      return store_element(bytes, index, static_cast<float>(value));
    case Type::f16:
      return store_element(bytes, index, half_from_float(static_cast<float>(value)));
    case Type::f64:
      return store_element(bytes, index, value);
    case Type::boolean:
      return store_element(bytes, index, value != 0);
    default:
      return store_integer(bytes, type, index, truncated(value));
  }
}

/// Visits a view's addresses in row-major order.
template <typename Visit>
void for_each_address(const Tensor& view, const Visit& visit) {
  const Extents shape = extents_at(view.shape, {}), strides = extents_at(view.strides, {});
  Extents position(shape.size());
  int64_t address = view.offset.min();
  for (int64_t left = element_count(shape); left > 0; --left) {
    visit(address);
    for (size_t axis = shape.size(); axis-- > 0;) {
      address += strides[axis];
      if (++position[axis] < shape[axis]) break;
      address -= strides[axis] * shape[axis];
      position[axis] = 0;
    }
  }
}

template <typename Word>
std::string picked(std::string_view source, const Tensor& view) {
  std::string bytes(view.count().min() * sizeof(Word), '\0');
  int64_t index = 0;
  for_each_address(view, [&](int64_t at) { store_element(bytes, index++, load_element<Word>(source, at)); });
  return bytes;
}

}  // namespace

const TypeInfo& info_of(Type type) {
  const auto number = static_cast<size_t>(type);
  return kTypes[number < kTypes.size() ? number : 0];
}

int64_t checked_count(const Extents& shape) {
  // Leaving zeros out keeps every stride in range too.
  double bound = 1;
  for (const int64_t extent : shape) bound *= extent < 0 ? INFINITY : std::max<double>(extent, 1);
  if (bound > kMaxElements) {
    throw InputError("A tensor has the shape {}. Sizes cannot be negative, and the limit is {} elements.",
                     shape_text(shape), kMaxElements);
  }
  return element_count(shape);
}

Array::Array(Type type, Extents shape, std::string bytes)
    : type_(type), shape_(std::move(shape)), bytes_(std::make_shared<const std::string>(std::move(bytes))) {
  const int64_t needed = checked_count(shape_) * info_of(type).bytes;
  if (std::ssize(*bytes_) != needed) {
    throw InputError("A {} tensor of shape {} has {} bytes and needs {}. Export the model again.",
                     info_of(type).name, shape_text(shape_), bytes_->size(), needed);
  }
}

Array Array::of_reals(Type type, Extents shape, std::span<const double> values) {
  std::string bytes(values.size() * info_of(type).bytes, '\0');
  for (int64_t i = 0; i < std::ssize(values); ++i) store_real(bytes, type, i, values[i]);
  return {type, std::move(shape), std::move(bytes)};
}

Array Array::of_sizes(Type type, Extents shape, std::vector<Size> values) {
  if (!std::ranges::all_of(values, &Size::is_constant)) {
    Array array;
    array.type_ = type;
    array.shape_ = std::move(shape);
    array.sizes_ = std::move(values);
    return array;
  }
  std::string bytes(values.size() * info_of(type).bytes, '\0');
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (is_real(type) || type == Type::boolean) {
      store_real(bytes, type, i, static_cast<double>(values[i].min()));
    } else {
      store_integer(bytes, type, i, values[i].min());
    }
  }
  return {type, std::move(shape), std::move(bytes)};
}

Array Array::of(const HostTensor& tensor) {
  constexpr std::array kByDType{Type::f32, Type::f16, Type::i32, Type::boolean};
  return {kByDType[static_cast<size_t>(tensor.dtype)], tensor.shape,
          std::string(tensor.span<char>().begin(), tensor.span<char>().end())};
}

double Array::real(int64_t index) const {
  if (symbolic()) {
    throw InputError("A value that must be fixed depends on a dimension with a range. Give it one size.");
  }
  switch (type_) {
    case Type::f32:
      return load_element<float>(*bytes_, index);
    case Type::f16:
      return float_from_half(load_element<uint16_t>(*bytes_, index));
    case Type::f64:
      return load_element<double>(*bytes_, index);
    default:
      return static_cast<double>(size(index).min());
  }
}

Size Array::size(int64_t index) const {
  if (symbolic()) return sizes_[index];
  switch (type_) {
    case Type::boolean:
      return load_element<uint8_t>(*bytes_, index) != 0 ? 1 : 0;
    case Type::u8:
      return load_element<uint8_t>(*bytes_, index);
    case Type::i8:
      return load_element<int8_t>(*bytes_, index);
    case Type::u16:
      return load_element<uint16_t>(*bytes_, index);
    case Type::i16:
      return load_element<int16_t>(*bytes_, index);
    case Type::u32:
      return load_element<uint32_t>(*bytes_, index);
    case Type::i32:
      return load_element<int32_t>(*bytes_, index);
    case Type::u64:
      return std::min<uint64_t>(load_element<uint64_t>(*bytes_, index), INT64_MAX);
    case Type::i64:
      return load_element<int64_t>(*bytes_, index);
    default:
      return is_real(type_) ? truncated(real(index)) : 0;
  }
}

std::vector<double> Array::reals() const {
  std::vector<double> values(count());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = real(i);
  return values;
}

std::vector<Size> Array::sizes() const {
  std::vector<Size> values(count());
  for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = size(i);
  return values;
}

bool Array::fits_half() const {
  if (type_ == Type::f16 || symbolic()) return true;
  for (int64_t i = 0, end = count(); i < end; ++i) {
    const double magnitude = std::abs(type_ == Type::f32 ? load_element<float>(*bytes_, i) : real(i));
    if (magnitude > 65504 && std::isfinite(magnitude)) return false;
  }
  return true;
}

Array Array::reshaped(Extents shape) const {
  if (checked_count(shape) != count()) {
    throw InputError("Shape {} cannot become {}. Keep the number of elements.", shape_text(shape_),
                     shape_text(shape));
  }
  Array array = *this;
  array.shape_ = std::move(shape);
  return array;
}

Tensor Array::layout() const {
  Tensor tensor{.shape = shape_from(shape_), .strides = Shape(shape_.size(), 1)};
  for (int axis = tensor.rank() - 1; axis > 0; --axis)
    tensor.strides[axis - 1] = tensor.strides[axis] * shape_[axis];
  return tensor;
}

Array Array::viewed(const Tensor& view) const {
  Extents shape = extents_at(view.shape, {});
  checked_count(shape);
  if (symbolic()) {
    std::vector<Size> values;
    for_each_address(view, [&](int64_t address) { values.push_back(sizes_[address]); });
    return of_sizes(type_, std::move(shape), std::move(values));
  }
  const int64_t width = info_of(type_).bytes;
  const auto pick = width == 1   ? picked<uint8_t>
                    : width == 2 ? picked<uint16_t>
                    : width == 4 ? picked<uint32_t>
                                 : picked<uint64_t>;
  return {type_, std::move(shape), pick(*bytes_, view)};
}

Array Array::joined(Type type, Extents shape, std::span<const Run> runs) {
  checked_count(shape);
  if (std::ranges::any_of(runs, [](const Run& run) { return run.source->symbolic(); })) {
    std::vector<Size> values;
    for (const auto& [source, offset, length] : runs) {
      for (int64_t i = 0; i < length; ++i) values.push_back(source->size(offset + i));
    }
    return of_sizes(type, std::move(shape), std::move(values));
  }
  const int64_t width = info_of(type).bytes;
  std::string bytes;
  for (const auto& [source, offset, length] : runs)
    bytes += source->bytes().substr(offset * width, length * width);
  return {type, std::move(shape), std::move(bytes)};
}

HostTensor Array::narrowed(DType dtype) const {
  if (!symbolic() &&
      ((type_ == Type::f32 && dtype == DType::f32) || (type_ == Type::f16 && dtype == DType::f16))) {
    const auto source = std::as_bytes(std::span(*bytes_));
    return {dtype, shape_, {source.begin(), source.end()}};
  }
  HostTensor tensor = HostTensor::zeros(dtype, shape_);
  const int64_t end = count();
  if (type_ == Type::f32 && dtype == DType::f16 && !symbolic()) {
    const auto halves = tensor.span<uint16_t>();
    for (int64_t i = 0; i < end; ++i) halves[i] = half_from_float(load_element<float>(*bytes_, i));
    return tensor;
  }
  for (int64_t i = 0; i < end; ++i) {
    const double value = real(i);
    if (is_float(dtype) ? std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max()
                        : value < INT32_MIN || value > INT32_MAX) {
      throw Unsupported("the {} value {}, which does not fit {}", info_of(type_).name, value, name_of(dtype));
    }
    tensor.set(i, value);
  }
  return tensor;
}

}  // namespace archtune::onnx
