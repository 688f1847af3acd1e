// Ops that make, reshape, cut and join tensors, and the shape arithmetic that steers them.
#include <algorithm>
#include <cmath>

#include "workloads/onnx/call.h"

namespace archtune::onnx {
namespace {

/// Exporters write INT64_MAX for "to the end".
Size clamped_bound(const Size& bound) {
  return bound.is_constant() ? std::clamp<int64_t>(bound.min(), INT32_MIN, INT32_MAX) : bound;
}

void expect_count(size_t count, size_t expected, std::string_view what) {
  if (count != expected)
    throw InputError("It has {} {} and needs {}. Export the model again.", count, what, expected);
}

/// The axes that it names, or else the first `count`.
std::vector<int64_t> named_axes(const Call& call, size_t input, size_t count) {
  if (call.has("axes") || call.has_input(input)) return call.axes("axes", input, call.input(0).rank());
  return axes_between(0, static_cast<int64_t>(count));
}

Value convert_constant(Call& call) {
  for (const char* name : {"value_int", "value_ints", "value_float", "value_floats"}) {
    if (call.has(name)) return call.array(name);
  }
  return call.array("value");
}

Value convert_constant_of_shape(Call& call) {
  const Value value = call.has("value") ? call.array("value").reshaped({}) : Value::number(Type::f32, 0);
  return call.build.expand(value, call.known(0).sizes());
}

Value convert_range(Call& call) {
  Builder& build = call.build;
  const Type type = call.input(0).type();
  const double delta = call.scalar(2);
  Size count;
  if (call.constant(0) != nullptr && call.constant(1) != nullptr) {
    const double steps = std::ceil((call.scalar(1) - call.scalar(0)) / delta);
    if (!(steps <= kMaxElements)) throw InputError("It has {} elements. Use a shorter range.", steps);
    count = static_cast<int64_t>(std::max(steps, 0.0));
  } else {
    const auto whole = [&](size_t index) {
      const Array array = call.known(index).reshaped({});
      if (!array.symbolic() && array.real(0) != std::trunc(array.real(0)))
        throw Unsupported("fractions over a named dimension");
      return array.size(0);
    };
    const Size sign = delta < 0 ? -1 : 1;
    count = larger(ceil_div((whole(1) - whole(0)) * sign, whole(2) * sign), 0);
  }
  const Value steps =
      build.apply("mul", {build.cast(build.iota(count), type), build.reshape(call.input(2), {})});
  return build.apply("add", {steps, build.reshape(call.input(0), {})});
}

Value convert_shape(Call& call) {
  const Value& x = call.input(0);
  return call.build.slice(Array::of_sizes(Type::i64, {x.rank()}, x.shape()), 0, call.integer("start", 0),
                          call.integer("end", x.rank()));
}

Value convert_reshape(Call& call) {
  const Value& x = call.input(0);
  Shape shape = call.known(1).sizes();
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] == 0 && call.integer("allowzero", 0) == 0) shape[axis] = x.length(axis);
  }
  if (const auto rest = std::ranges::find(shape, Size(-1)); rest != shape.end() && x.known() != nullptr) {
    *rest = 1;
    *rest = product_of(x.shape()) / product_of(shape);
  }
  return call.build.reshape(x, shape);
}

Value convert_flatten(Call& call) {
  const Value& x = call.input(0);
  const int64_t named = call.integer("axis", 1);
  const int axis = named == x.rank() ? x.rank() : x.axis(named);
  const std::span<const Size> shape = x.shape();
  return call.build.reshape(x, {product_of(shape.first(axis)), product_of(shape.subspan(axis))});
}

Value convert_squeeze(Call& call) {
  const Value& x = call.input(0);
  const std::vector<int64_t> axes = call.axes("axes", 1, x.rank());
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    // Without axes, the rank would change with a dimension that can be 1.
    const Size& length = x.length(axis);
    if (axes.empty() ? length.min() > 1 || fixed(length) != 1 : std::ranges::count(axes, axis) == 0)
      shape.push_back(length);
  }
  return call.build.reshape(x, shape);
}

Value convert_unsqueeze(Call& call) {
  Shape shape = call.input(0).shape();
  std::vector<int64_t> axes =
      call.axes("axes", 1, static_cast<int>(shape.size() + call.sizes("axes", 1).size()));
  std::ranges::sort(axes);
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return call.build.reshape(call.input(0), shape);
}

Value convert_transpose(Call& call) {
  std::vector<int64_t> reversed = axes_between(0, call.input(0).rank());
  std::ranges::reverse(reversed);
  return call.build.permute(call.input(0), call.integers("perm", reversed));
}

Value convert_slice(Call& call) {
  const Shape starts = call.sizes("starts", 1), ends = call.sizes("ends", 2);
  const Shape steps = call.has_input(4) ? call.known(4).sizes() : Shape(starts.size(), 1);
  const std::vector<int64_t> axes = named_axes(call, 3, starts.size());
  expect_count(ends.size(), starts.size(), "ends");
  expect_count(steps.size(), starts.size(), "steps");
  expect_count(axes.size(), starts.size(), "axes");
  Value x = call.input(0);
  for (size_t i = 0; i < axes.size(); ++i)
    x = call.build.slice(x, axes[i], clamped_bound(starts[i]), clamped_bound(ends[i]),
                         fixed(clamped_bound(steps[i])));
  return x;
}

Value convert_split(Call& call) {
  const Value& x = call.input(0);
  const int axis = x.axis(call.integer("axis", 0));
  Shape lengths = call.sizes("split", 1);
  if (lengths.empty())
    lengths.assign(call.output_count(), ceil_div(x.length(axis), Size(call.output_count())));
  expect_count(lengths.size(), call.output_count(), "lengths");
  Size begin = lengths[0];
  for (size_t part = 1; part < lengths.size(); ++part) {
    call.set_output(part, call.build.slice(x, axis, begin, begin + lengths[part]));
    begin = begin + lengths[part];
  }
  return call.build.slice(x, axis, 0, lengths[0]);
}

Value convert_expand(Call& call) {
  return call.build.expand(call.input(0), broadcast_shapes(call.input(0).shape(), call.known(1).sizes()));
}

Value convert_tile(Call& call) {
  Value x = call.input(0);
  const Shape repeats = call.known(1).sizes();
  expect_count(repeats.size(), x.rank(), "repeats");
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape shape = x.shape();
    shape.insert(shape.begin() + axis, 1);
    x = call.build.reshape(x, shape);
    shape[axis] = repeats[axis];
    x = call.build.merge_axes(call.build.expand(x, shape), axis, axis + 2);
  }
  return x;
}

Value convert_pad(Call& call) {
  const Value& x = call.input(0);
  const Shape pads = call.sizes("pads", 1);
  const std::vector<int64_t> axes = named_axes(call, 3, x.rank());
  expect_count(pads.size(), 2 * axes.size(), "pads");
  Shape before(x.rank()), after(x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    before[axes[i]] = pads[i];
    after[axes[i]] = pads[axes.size() + i];
  }
  const auto mode = call.choice<ops::PadMode>("mode", {"constant", "edge", "reflect", "wrap"});
  const double value = call.has_input(2) ? call.scalar(2) : call.real("value", 0);
  if (std::ranges::count(pads, Size(0)) == std::ssize(pads)) return x;
  return {x.type(), ops::pad(call.build.graph, call.tensor(0), before, after, mode, value)};
}

Value convert_blocks(Call& call) {
  Builder& build = call.build;
  const Value& x = call.input(0);
  expect_count(x.rank(), 4, "axes");
  const Size block = call.integer("blocksize"), &n = x.length(0), &c = x.length(1), &h = x.length(2),
             &w = x.length(3);
  const bool channels_first = call.text("mode", "DCR") == "CRD";
  if (call.op() == "SpaceToDepth") {
    const Value split = build.reshape(x, {n, c, h / block, block, w / block, block});
    return build.merge_axes(build.permute(split, {0, 3, 5, 1, 2, 4}), 1, 4);
  }
  const Size depth = c / (block * block);
  const Value moved =
      channels_first ? build.permute(build.reshape(x, {n, depth, block, block, h, w}), {0, 1, 4, 2, 5, 3})
                     : build.permute(build.reshape(x, {n, block, block, depth, h, w}), {0, 3, 4, 1, 5, 2});
  return build.reshape(moved, {n, depth, h * block, w * block});
}

}  // namespace

std::vector<Converter> layout_converters() {
  return {{"Constant", convert_constant, "", "value value_int value_ints value_float value_floats"},
          {"ConstantOfShape", convert_constant_of_shape, "k", "value"},
          {"Range", convert_range, "kkk"},
          {"Shape", convert_shape, "v", "start end"},
          {"Size", [](Call& call) { return Value::size(product_of(call.input(0).shape())); }},
          {"Reshape", convert_reshape, "vk", "allowzero", 5},
          {"Flatten", convert_flatten, "v", "axis"},
          {"Squeeze", convert_squeeze, "vk", "axes"},
          {"Unsqueeze", convert_unsqueeze, "vk", "axes"},
          {"Transpose", convert_transpose, "v", "perm"},
          {"Slice", convert_slice, "vkkkk", "starts ends axes"},
          {"Split", convert_split, "vk", "axis split num_outputs", 2, SIZE_MAX},
          {"Concat", [](Call& call) { return call.build.concat(call.inputs(), call.integer("axis")); }, "*",
           "axis", 4},
          {"Expand", convert_expand, "vk"},
          {"Tile", convert_tile, "vk", "", 6},
          {"Pad", convert_pad, "vkkk", "mode=constant|edge|reflect|wrap pads value", 2},
          {"DepthToSpace", convert_blocks, "v", "blocksize mode=DCR|CRD"},
          {"SpaceToDepth", convert_blocks, "v", "blocksize"}};
}

}  // namespace archtune::onnx
