#include <algorithm>

#include "support/error.h"
#include "vkbackend/ops/coordinates.h"

namespace archtune::ops {
namespace {

/// The node's input and output with their axes turned and ordered so that the output's addresses ascend.
/// Axes of size 1 are dropped, but one axis always remains.
std::pair<Tensor, Tensor> in_ascending_order(const Node& node) {
  const Tensor& output = node.output;
  std::vector<int> axes;
  for (int axis = 0; axis < output.rank(); ++axis) {
    if (output.shape[axis] != 1) axes.push_back(axis);
  }
  std::ranges::stable_sort(axes, std::greater<>(), [&](int axis) {
    return output.shape[axis].max() <= 1 ? INT64_MAX
                                         : std::max(output.strides[axis].max(), -output.strides[axis].min());
  });
  const auto reordered = [&](const Tensor& tensor) {
    Tensor view{tensor.dtype, {}, {}, tensor.offset, tensor.block};
    for (const int axis : axes) {
      const bool descends = output.strides[axis].min() < 0;
      if (descends) view.offset = view.offset + (tensor.shape[axis] - 1) * tensor.strides[axis];
      view.shape.push_back(tensor.shape[axis]);
      view.strides.push_back(tensor.strides[axis] * (descends ? -1 : 1));
    }
    if (axes.empty()) view.shape = view.strides = {1};
    return view;
  };
  return {reordered(node.inputs[0]), reordered(output)};
}

/// How far past a multiple of `unit` elements the first row starts, and the most that can be.
std::pair<Size, int64_t> row_phase(const Tensor& y, int64_t unit = 4) {
  const Size phase = y.offset - y.offset / unit * unit;
  return {phase, phase.is_constant() ? phase.min() : unit - 1};
}

/// Long rows are taken in whole cache lines, so that no line is written in two parts.
int64_t row_unit(const Tensor& y) {
  constexpr int64_t kLineElements = 32;
  const auto keeps_phase = [](const Size& stride) { return stride.divisible_by(kLineElements); };
  const bool is_long = y.shape.back().min() >= 16 * kLineElements;
  return is_long && std::all_of(y.strides.begin(), y.strides.end() - 1, keeps_phase) ? kLineElements : 4;
}

bool rows_own_their_quads(const Tensor& y) {
  if (y.strides.back() != 1) return false;
  const int64_t phase = row_phase(y).second;
  Size span = y.shape.back() + phase;
  for (int axis = y.rank() - 1; axis-- > 0;) {
    if (!y.strides[axis].divisible_by(4) || (phase > 0 && (y.strides[axis] - span).min() < 0)) return false;
    span = span + (y.shape[axis] - 1) * y.strides[axis];
  }
  return true;
}

Kernel copy_kernel(const Tensor& x, const Tensor& y, bool by_rows, const Size& count, Values values) {
  Shape indexed = y.shape;
  if (by_rows) indexed.back() = 1;
  Kernel kernel = quads_kernel("ops/copy_offset.comp", count, values);
  kernel.define("BY_ROWS", by_rows ? 1 : 0)
      .define_text("QUAD", quad_type(y.dtype))
      .read("x", x)
      .update("y", y)
      .address_function("x_address", indexed, x.strides, x.offset)
      .address_function("y_address", indexed, y.strides, y.offset);
  return kernel;
}

Variant copy_rows_variant(const OpContext& context, const Tensor& x, const Tensor& y) {
  const int64_t unit = row_unit(y);
  const Size phase = row_phase(y, unit).first;
  const Size& length = y.shape.back();
  const Size row_quads = round_up(length + row_phase(y, unit).second, unit) / 4;
  const Size count = product_of(std::span(y.shape).first(y.rank() - 1)) * row_quads;
  Tensor in_step = x;
  in_step.offset = x.offset - y.offset;
  const bool aligned = x.strides.back() == 1 && phase.is_constant() && in_step.packed_along(x.rank() - 1);
  Variant variant = quads_space(context, count, aligned ? 1 : 4, aligned ? 12 : 30);
  variant.name = "rows";
  variant.kernels = [=](Values values) {
    return std::vector{copy_kernel(x, y, true, count, values)
                           .define("LENGTH", length)
                           .define("ROW_QUADS", row_quads)
                           .define("PHASE", phase)
                           .define("X_STEP", x.strides.back())
                           .define("ALIGNED", aligned ? 1 : 0)
                           .define("WHOLE_QUADS", phase == 0 && length.divisible_by(unit) ? 1 : 0)};
  };
  return variant;
}

class CopyOffsetOp : public Op {
 public:
  std::string name() const override { return "copy_offset"; }
  bool accepts_tail() const override { return false; }
  std::vector<Variant> variants(const OpContext& context) const override {
    const auto views = in_ascending_order(context.node);
    const Size count = views.second.count();
    Variant elements = quads_space(context, count, 1, 30.0 * views.second.rank());
    elements.name = "elements";
    elements.kernels = [=](Values values) {
      return std::vector{copy_kernel(views.first, views.second, false, count, values)};
    };
    if (!rows_own_their_quads(views.second)) return {elements};
    return {copy_rows_variant(context, views.first, views.second), elements};
  }
};

}  // namespace

void copy_into(ComputeGraph& graph, const Tensor& source, const Tensor& destination) {
  for (int axis = 0; axis < destination.rank(); ++axis) {
    if (destination.strides[axis] == 0 && destination.shape[axis].max() > 1 && destination.count().max() > 0)
      throw InputError("A broadcast view cannot be written, since its elements coincide. Copy it first.");
  }
  const bool converts = !is_float(source.dtype) || !is_float(destination.dtype);
  Tensor x = converts ? cast(graph, source, destination.dtype) : source;
  if (x.block == destination.block) x = copy(graph, x, {.packed_axis = x.packed_axis()});
  graph.add_node({.op = std::make_shared<const CopyOffsetOp>(),
                  .inputs = {broadcast_to(x, destination.shape)},
                  .output = destination,
                  .updates = true});
}

void copy_offset(ComputeGraph& graph, const Tensor& source, const Tensor& destination, const Shape& box,
                 const Shape& source_offset, const Shape& destination_offset) {
  Shape kept = box;
  const auto corner = [&](const Tensor& tensor, const Shape& offset) {
    require_one_each("copy_offset's box", box.size(), tensor);
    require_one_each("copy_offset's offset", offset.size(), tensor);
    Tensor view = tensor;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      const Size room = tensor.shape[axis] - offset[axis];
      if (offset[axis].min() < 0 || box[axis].max() < 0 || (room - box[axis]).max() < 0) {
        throw InputError("A box of {} at {} does not lie inside a tensor of shape {}. Move it or shrink it.",
                         describe(box), describe(offset), describe(tensor.shape));
      }
      kept[axis] = larger(smaller(kept[axis], room), 0);
      view.offset = view.offset + offset[axis] * tensor.strides[axis];
    }
    return view;
  };
  Tensor from = corner(source, source_offset);
  Tensor to = corner(destination, destination_offset);
  from.shape = to.shape = kept;
  copy_into(graph, from, to);
}

}  // namespace archtune::ops
