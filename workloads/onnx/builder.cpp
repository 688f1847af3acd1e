// The half of Builder that moves elements about.
#include "workloads/onnx/builder.h"

#include <algorithm>
#include <numeric>

#include "workloads/onnx/unsupported.h"

namespace archtune::onnx {
namespace {

bool all_constant(const Shape& shape) { return std::ranges::all_of(shape, &Size::is_constant); }

/// Applies one of the graph's view ops, on the host where it can.
template <typename MakeView>
Value through_view(Builder& builder, const Value& x, const MakeView& make_view) {
  if (const Array* array = x.known()) {
    const Tensor view = make_view(array->layout());
    if (all_constant(view.shape) && view.offset.is_constant() &&
        view.count().max() <= std::max(array->count(), kMaxFoldedElements)) {
      return array->viewed(view);
    }
  }
  return {x.type(), make_view(builder.tensor(x))};
}

/// How many elements lie in the axes before `axis`, and in those after it.
std::pair<int64_t, int64_t> around_axis(const Extents& shape, int axis) {
  return {element_count({shape.begin(), shape.begin() + axis}),
          element_count({shape.begin() + axis + 1, shape.end()})};
}

Array concat_arrays(const std::vector<Value>& parts, int axis) {
  Extents shape = parts[0].known()->shape();
  const auto [outer, inner] = around_axis(shape, axis);
  int64_t total = 0;
  for (const Value& part : parts) {
    shape[axis] = part.length(axis).min();
    if (part.known()->shape() != shape || part.type() != parts[0].type())
      throw InputError("Its parts differ in type, or in shape off the axis. Export the model again.");
    total += shape[axis];
  }
  shape[axis] = total;
  std::vector<Array::Run> runs;
  for (int64_t row = 0; checked_count(shape) > 0 && row < outer; ++row) {
    for (const Value& part : parts) {
      const int64_t length = part.known()->shape()[axis] * inner;
      runs.push_back({part.known(), row * length, length});
    }
  }
  return Array::joined(parts[0].type(), shape, runs);
}

Array gather_array(const Array& x, const Array& indices, int axis) {
  const auto [outer, inner] = around_axis(x.shape(), axis);
  const int64_t length = x.shape()[axis];
  Extents shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  std::vector<Array::Run> runs;
  for (int64_t row = 0; checked_count(shape) > 0 && row < outer; ++row) {
    for (const Size& index : indices.sizes())
      runs.push_back({&x, (row * length + checked_index(index.min(), length)) * inner, inner});
  }
  return Array::joined(x.type(), shape, runs);
}

}  // namespace

int64_t fixed(const Size& size) {
  if (!size.is_constant())
    throw InputError("A size that it needs fixed depends on a dimension with a range. Give that one size.");
  return size.min();
}

int64_t checked_index(int64_t index, int64_t length) {
  if (index < -length || index >= length)
    throw InputError("Index {} is outside an axis of {}. Export the model again.", index, length);
  return index < 0 ? index + length : index;
}

std::vector<int64_t> axes_between(int64_t first, int64_t last) {
  std::vector<int64_t> axes(std::max<int64_t>(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

DType Builder::storage_of(Type type) const {
  return is_real(type) && floats_ ? *floats_ : info_of(type).dtype;
}

Tensor Builder::upload(const Array& array) {
  DType dtype = storage_of(array.type());
  // A single number goes into the shader's text, where it costs nothing to keep it exact.
  if (dtype == DType::f16 && (array.count() == 1 || !array.fits_half())) dtype = DType::f32;
  TensorOptions options;
  for (int axis = 0; axis < std::ssize(array.shape()); ++axis) {
    if (array.shape()[axis] > 1) options.packed_axis = axis;
  }
  return graph.add_constant(array.narrowed(dtype), options);
}

Tensor Builder::tensor(const Value& value) {
  if (value.on_device() != nullptr) return *value.on_device();
  const Array& array = *value.known();
  if (array.symbolic()) {
    std::vector<Tensor> elements;
    for (const Size& size : array.sizes()) {
      if (size.min() < INT32_MIN || size.max() > INT32_MAX)
        throw InputError("A size of up to {} does not fit int32. Use smaller dimensions.", size.max());
      elements.push_back(
          ops::cast(graph, ops::full(graph, DType::i32, {1}, size), info_of(array.type()).dtype));
    }
    return ops::reshape(graph, elements.size() == 1 ? elements[0] : ops::concat(graph, elements, 0),
                        value.shape());
  }
  const std::pair<const void*, Extents> key{array.bytes().data(), array.shape()};
  auto found = uploaded_.find(key);
  if (found == uploaded_.end()) found = uploaded_.try_emplace(key, array, upload(array)).first;
  return found->second.second;
}

Tensor Builder::wide_tensor(const Value& value) {
  return is_real(value.type()) ? ops::cast(graph, tensor(value), DType::f32) : tensor(value);
}

Value Builder::reshape(const Value& x, const Shape& shape) {
  if (x.known() != nullptr && all_constant(shape)) return x.known()->reshaped(extents_at(shape, {}));
  if (shape.size() > kMaxRank) throw Unsupported("more than {} axes", kMaxRank);
  return {x.type(), ops::reshape(graph, tensor(x), shape)};
}

Value Builder::merge_axes(const Value& x, int first, int last) {
  Shape shape = x.shape();
  const Size merged = product_of(std::span(shape).subspan(first, last - first));
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + last), merged);
  return reshape(x, shape);
}

Value Builder::along_axis(const Value& vector, int axis, int rank) {
  Shape shape(rank, 1);
  shape[Tensor{.shape = shape}.axis(axis)] = product_of(vector.shape());
  return reshape(vector, shape);
}

Value Builder::permute(const Value& x, const std::vector<int64_t>& order) {
  return through_view(*this, x, [&](const Tensor& tensor) { return ops::permute(tensor, order); });
}

Value Builder::slice(const Value& x, int64_t axis, const Size& begin, const Size& end, int64_t step) {
  return through_view(*this, x,
                      [&](const Tensor& tensor) { return ops::slice(tensor, axis, begin, end, step); });
}

Value Builder::expand(const Value& x, const Shape& shape) {
  if (std::ranges::any_of(shape, [](const Size& size) { return size.max() < 0; }))
    throw InputError("The shape {} has a negative size. Export the model again.", describe(shape));
  if (x.shape() == shape) return x;
  return through_view(*this, x, [&](const Tensor& tensor) { return ops::broadcast_to(tensor, shape); });
}

Value Builder::concat(const std::vector<Value>& parts, int64_t axis) {
  const int along = parts.at(0).axis(axis);
  if (std::ranges::all_of(parts, &Value::known)) return concat_arrays(parts, along);
  std::vector<Tensor> tensors;
  for (const Value& part : parts) {
    if (part.length(along) != 0) tensors.push_back(tensor(part));
  }
  if (tensors.size() < 2) return tensors.empty() ? parts[0] : Value(parts[0].type(), tensors[0]);
  if (std::ranges::count(tensors, DType::f32, &Tensor::dtype) > 0) {
    for (Tensor& part : tensors) part = ops::cast(graph, part, DType::f32);
  }
  return {parts[0].type(), ops::concat(graph, tensors, along)};
}

Value Builder::pad(const Value& x, int axis, const Size& before, const Size& after) {
  if (before == 0 && after == 0) return x;
  Shape befores(x.rank()), afters(x.rank());
  befores[x.axis(axis)] = before;
  afters[x.axis(axis)] = after;
  return {x.type(), ops::pad(graph, tensor(x), befores, afters)};
}

Value Builder::gather(const Value& x, const Value& indices, int64_t axis) {
  if (x.known() != nullptr && indices.constant() != nullptr)
    return gather_array(*x.known(), *indices.constant(), x.axis(axis));
  const Size& length = x.length(axis);
  if (indices.known() != nullptr && indices.rank() == 0) {
    const Size index = indices.known()->size(0);
    const Size first = index.max() < 0 ? index + length : index;
    // One row, such as a class token, is a view.
    if (first.min() >= 0 && (length - first).min() > 0)
      return {x.type(), ops::squeeze(ops::slice(tensor(x), axis, first, first + 1), axis)};
  }
  const Tensor positions = tensor(indices);
  // The device would clamp them.
  for (int64_t i = 0; indices.constant() != nullptr && i < indices.constant()->count(); ++i)
    checked_index(indices.constant()->size(i).min(), length.max());
  // The rest of a block may index something else.
  if (positions.count() == graph.block_of(positions).whole.count()) {
    int64_t& limit = index_limits_.try_emplace(positions.block, length.max()).first->second;
    limit = std::min(limit, length.max());
  }
  return {x.type(), ops::gather(graph, tensor(x), positions, axis)};
}

Value Builder::iota(const Size& count) {
  if (!count.is_constant() || count.max() > kMaxFoldedElements) return {Type::i64, ops::iota(graph, count)};
  const std::vector<int64_t> values = axes_between(0, count.max());
  return Array::of_sizes(Type::i64, {std::ssize(values)}, shape_from(values));
}

Value Builder::reduce(const Value& x, ops::Reduction reduction, const std::vector<int64_t>& axes,
                      bool keep_axes) {
  using enum ops::Reduction;
  if (x.known() != nullptr && x.rank() == 1 && !is_real(x.type()) && reduction == product)
    return Array::of_sizes(x.type(), Extents(keep_axes ? 1 : 0, 1), {product_of(x.known()->sizes())});
  const bool stays_in_range = reduction == mean || reduction == max || reduction == min;
  return wrapped(x.type(),
                 ops::reduce(graph, stays_in_range ? tensor(x) : wide_tensor(x), reduction, axes, keep_axes));
}

Value Builder::matmul(const Value& a, const Value& b) {
  if (!is_real(a.type())) throw Unsupported("integer operands");
  Tensor left = tensor(a), right = tensor(b);
  if (left.dtype != right.dtype) {
    // Where one had to stay in f32, so does their product.
    left = wide_tensor(a);
    right = wide_tensor(b);
  }
  return {a.type(), ops::matmul(graph, left, right, math)};
}

}  // namespace archtune::onnx
