// The few operations that every ONNX op is composed from. Each is worked out on the host where its operands
// are known at import, and added to the graph where they are not.
#pragma once

#include <map>
#include <variant>

#include "vkbackend/ops/ops.h"
#include "workloads/onnx/array.h"

namespace archtune::onnx {

/// Folding stops where it would make a constant this large out of smaller ones.
constexpr int64_t kMaxFoldedElements = 1 << 22;

/// A value of the model: known at import, or a tensor of the graph.
class Value {
 public:
  Value(Array array) : type_(array.type()), shape_(shape_from(array.shape())), data_(std::move(array)) {}
  Value(Type type, Tensor tensor) : type_(type), shape_(tensor.shape), data_(std::move(tensor)) {}
  static Value number(Type type, double value) { return Array::of_reals(type, {}, std::array{value}); }
  static Value size(const Size& value) { return Array::of_sizes(Type::i64, {}, {value}); }

  /// As the model has it. The device may hold it in another.
  Type type() const { return type_; }
  const Shape& shape() const { return shape_; }
  int rank() const { return static_cast<int>(shape_.size()); }
  /// Counts a negative axis from the end. Throws InputError if there is no such axis.
  int axis(int64_t index) const { return Tensor{.shape = shape_}.axis(index); }
  const Size& length(int64_t index) const { return shape_[axis(index)]; }

  const Array* known() const { return std::get_if<Array>(&data_); }
  /// Known, and free of named dimensions.
  const Array* constant() const { return known() != nullptr && !known()->symbolic() ? known() : nullptr; }
  const Tensor* on_device() const { return std::get_if<Tensor>(&data_); }

 private:
  Type type_;
  Shape shape_;
  std::variant<Array, Tensor> data_;
};

class Builder {
 public:
  /// With `floats`, every float tensor is held in that type unless it would overflow.
  Builder(ComputeGraph& graph, std::optional<DType> floats, ops::Math math)
      : graph(graph), math(math), floats_(floats) {}

  ComputeGraph& graph;
  const ops::Math math;

  DType storage_of(Type type) const;
  /// Adds a known value to the graph, once.
  Tensor tensor(const Value& value);
  /// In f32 if it is a float, for a result that could be past fp16's range.
  Tensor wide_tensor(const Value& value);

  /// A number takes the type of the values beside it.
  using Operand = std::variant<Value, double>;
  /// One of `ops::elementwise`'s.
  Value apply(std::string_view name, const std::vector<Operand>& operands);
  Value cast(const Value& x, Type type);

  Value reshape(const Value& x, const Shape& shape);
  /// Merges the axes from `first` up to, but without, `last`.
  Value merge_axes(const Value& x, int first, int last);
  /// Gives a vector `rank` axes, with its values along `axis`.
  Value along_axis(const Value& vector, int axis, int rank);
  Value permute(const Value& x, const std::vector<int64_t>& order);
  Value slice(const Value& x, int64_t axis, const Size& begin, const Size& end, int64_t step = 1);
  Value expand(const Value& x, const Shape& shape);
  Value concat(const std::vector<Value>& parts, int64_t axis);
  /// Pads one axis with zeros.
  Value pad(const Value& x, int axis, const Size& before, const Size& after);
  Value gather(const Value& x, const Value& indices, int64_t axis);
  /// The int64 values from 0 to `count` - 1.
  Value iota(const Size& count);
  Value reduce(const Value& x, ops::Reduction reduction, const std::vector<int64_t>& axes, bool keep_axes);
  Value matmul(const Value& a, const Value& b);

  /// By block, the length of the shortest axis that its elements index.
  const std::map<int, int64_t>& index_limits() const { return index_limits_; }

 private:
  Tensor upload(const Array& array);
  Value apply_on_device(std::string_view name, Type type, const std::vector<Value>& values);
  Value wrapped(Type type, const Tensor& x);

  std::optional<DType> floats_;
  /// Holding the array keeps its address from being used again.
  std::map<std::pair<const void*, Extents>, std::pair<Array, Tensor>> uploaded_;
  std::map<int, int64_t> index_limits_;
};

/// Throws InputError if it depends on a dimension with a range.
int64_t fixed(const Size& size);
/// Counts a negative one from the end. Throws InputError if it is outside.
int64_t checked_index(int64_t index, int64_t length);
/// From `first` up to, but without, `last`.
std::vector<int64_t> axes_between(int64_t first, int64_t last);

}  // namespace archtune::onnx
