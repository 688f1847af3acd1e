// Ops whose result depends on each element's position, or on indices.
#include "workloads/onnx/call.h"

namespace archtune::onnx {
namespace {

/// The column less the row, for each element of x's last two axes.
Value diagonal_numbers(Builder& build, const Value& x) {
  return build.apply("sub", {build.iota(x.length(-1)), build.along_axis(build.iota(x.length(-2)), 0, 2)});
}

Value counted_from_front(Builder& build, const Value& indices, const Size& length) {
  return build.apply("where", {build.apply("less", {indices, 0.0}),
                               build.apply("add", {indices, Value::size(length)}), indices});
}

/// Whether each position along a new axis is the one that `indices` names.
Value is_at_index(Builder& build, const Value& indices, int axis, const Size& length) {
  return build.apply("equal", {indices, build.along_axis(build.iota(length), axis, indices.rank())});
}

Value convert_gather_elements(Call& call) {
  return {call.input(0).type(),
          ops::gather_elements(call.build.graph, call.tensor(0), call.tensor(1), call.integer("axis", 0))};
}

/// One Gather, over the batch axes and the indexed axes merged.
Value convert_gather_nd(Call& call) {
  Builder& build = call.build;
  const Value &x = call.input(0), &indices = call.input(1);
  const int batch = indices.axis(call.integer("batch_dims", 0));
  const int depth = x.axis(batch + std::max<int64_t>(fixed(indices.length(-1)), 1) - 1) + 1;
  Shape shape = indices.shape();
  shape.pop_back();
  Value flat = Value::size(0);
  for (int axis = 0; axis < depth; ++axis) {
    const Value coordinate =
        axis < batch
            ? build.along_axis(build.iota(x.length(axis)), axis, indices.rank() - 1)
            : counted_from_front(build, build.gather(indices, Value::size(axis - batch), -1), x.length(axis));
    flat = build.apply("add", {build.apply("mul", {flat, Value::size(x.length(axis))}), coordinate});
  }
  return build.gather(build.merge_axes(x, 0, depth), build.expand(flat, shape), 0);
}

/// Exporters write assignments to slices this way. With indices known, it is a Gather from the data's rows
/// followed by the updates'.
Value convert_scatter_nd(Call& call) {
  Builder& build = call.build;
  const Value &x = call.input(0), &indices = call.input(1), &updates = call.input(2);
  const int depth = x.axis(std::max<int64_t>(indices.length(-1).min(), 1) - 1) + 1;
  const Value rows = build.merge_axes(x, 0, depth);
  const Array& targets = call.known(1);
  const int64_t count = targets.count() / depth;
  Shape update_shape = rows.shape();
  update_shape[0] = count;
  std::vector<int64_t> sources = axes_between(0, fixed(rows.length(0)));
  for (int64_t update = 0; update < count; ++update) {
    int64_t row = 0;
    for (int axis = 0; axis < depth; ++axis) {
      const int64_t length = fixed(x.length(axis));
      row = row * length + checked_index(fixed(targets.size(update * depth + axis)), length);
    }
    sources[row] = std::ssize(sources) + update;
  }
  const Value all = build.concat({rows, build.reshape(updates, update_shape)}, 0);
  return build.reshape(
      build.gather(all, Array::of_sizes(Type::i64, {std::ssize(sources)}, shape_from(sources)), 0),
      x.shape());
}

Value convert_trilu(Call& call) {
  const Value diagonal = call.has_input(1) ? call.build.reshape(call.input(1), {}) : Value::size(0);
  const Value kept = call.build.apply(call.integer("upper", 1) != 0 ? "greater_equal" : "less_equal",
                                      {diagonal_numbers(call.build, call.input(0)), diagonal});
  return call.build.apply("where", {kept, call.input(0), 0.0});
}

Value convert_eye_like(Call& call) {
  const Value& x = call.input(0);
  const Value on =
      call.build.apply("equal", {diagonal_numbers(call.build, x), Value::size(call.integer("k", 0))});
  return call.build.cast(on, static_cast<Type>(call.integer("dtype", static_cast<int64_t>(x.type()))));
}

Value convert_one_hot(Call& call) {
  Builder& build = call.build;
  const Size depth = call.known(1).reshaped({}).size(0);
  Shape shape = call.input(0).shape();
  const int axis = Tensor{.shape = Shape(shape.size() + 1)}.axis(call.integer("axis", -1));
  shape.insert(shape.begin() + axis, 1);
  const Value indices =
      counted_from_front(build, build.reshape(build.cast(call.input(0), Type::i64), shape), depth);
  return build.apply(
      "where", {is_at_index(build, indices, axis, depth), build.gather(call.input(2), Value::size(1), 0),
                build.gather(call.input(2), Value::size(0), 0)});
}

Value convert_hardmax(Call& call) {
  const Value& x = call.input(0);
  const int axis = x.axis(call.integer("axis", -1));
  const Value best(Type::i64, ops::argmax(call.build.graph, call.tensor(0), axis, {.keep_axis = true}));
  return call.build.cast(is_at_index(call.build, best, axis, x.length(axis)), x.type());
}

/// A scan in log2(length) passes, each of which adds the sums that lie twice as far back.
Value convert_cum_sum(Call& call) {
  Builder& build = call.build;
  Value sums(call.input(0).type(), build.wide_tensor(call.input(0)));
  const int axis = sums.axis(call.known(1).reshaped({}).size(0).min());
  const Size length = sums.length(axis);
  const auto shifted = [&, reverse = call.integer("reverse", 0) != 0](int64_t by) {
    return reverse ? build.slice(build.pad(sums, axis, 0, by), axis, by, length + by)
                   : build.slice(build.pad(sums, axis, by, 0), axis, 0, length);
  };
  if (call.integer("exclusive", 0) != 0) sums = shifted(1);
  for (int64_t by = 1; by < length.max(); by *= 2) sums = build.apply("add", {sums, shifted(by)});
  return sums;
}

}  // namespace

std::vector<Converter> indexing_converters() {
  return {
      {"Gather",
       [](Call& call) { return call.build.gather(call.input(0), call.input(1), call.integer("axis", 0)); },
       "vv", "axis"},
      {"GatherElements", convert_gather_elements, "vv", "axis"},
      {"GatherND", convert_gather_nd, "vv", "batch_dims"},
      {"ScatterND", convert_scatter_nd, "vkv", "reduction=none"},
      {"Trilu", convert_trilu, "vv", "upper"},
      {"EyeLike", convert_eye_like, "v", "dtype k"},
      {"OneHot", convert_one_hot, "vkv", "axis"},
      {"Hardmax", convert_hardmax, "v", "axis", 13},
      {"CumSum", convert_cum_sum, "vk", "exclusive reverse"}};
}

}  // namespace archtune::onnx
