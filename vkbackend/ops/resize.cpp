#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"

namespace archtune {
namespace {

/// Output i comes from (i * times + plus) / over.
struct SourceLine {
  Size times, plus, over;
};

SourceLine source_line(const ops::ResizeOptions& options, const ResizeOp::Axis& axis, const Size& from,
                       const Size& to) {
  using enum ops::ResizeOptions::Coordinates;
  const Size& up = axis.new_size;
  const Size& down = axis.old_size;
  const Size several = smaller(larger(to - 1, 0), 1);
  switch (options.coordinates) {
    case asymmetric:
      return {down, 0, up};
    case align_corners:
      if (up * from == down * to) return {from - 1, 0, to - 1};
      return {(from - 1) * down, 0, up * from - down};
    case tf_half_pixel_for_nn:
      return {2 * down, down, 2 * up};
    case pytorch_half_pixel:
      return {2 * down, (down - up) * several, 2 * up};
    case half_pixel:
      break;
  }
  return {2 * down, down - up, 2 * up};
}

/// The simplest fraction that a scale, which a model holds as a float, stands for.
ResizeOp::Axis scaled_axis(int index, double scale) {
  constexpr double kExtreme = 0x1p20;
  if (!(scale >= 1 / kExtreme && scale <= kExtreme))
    throw InputError("resize has a scale of {}. Use one from 2^-20 to 2^20.", scale);
  for (int64_t down = 1;; ++down) {
    const int64_t up = std::llround(scale * down);
    if (std::abs(up - scale * down) <= 0x1p-23 * up) return {index, up, down};
  }
}

int resize_taps_of(ops::ResizeOptions::Mode mode) { return 1 << static_cast<int>(mode); }

}  // namespace

std::string ResizeOp::attributes() const {
  constexpr std::array kModes{"nearest", "linear", "cubic"};
  return fmt::format("{},coordinates={}", kModes[static_cast<size_t>(options.mode)],
                     static_cast<int>(options.coordinates));
}

double ResizeOp::reads_per_output() const { return std::pow(resize_taps_of(options.mode), axes.size()); }

std::vector<Variant> ResizeOp::variants(const OpContext& context) const {
  const Node& node = context.node;
  const auto declare = [this, &node](Kernel& kernel) {
    std::map<std::string, Shape> lists;
    for (const Axis& axis : axes) {
      const SourceLine line =
          source_line(options, axis, node.inputs[0].shape[axis.index], node.output.shape[axis.index]);
      lists["AXES"].emplace_back(axis.index);
      lists["TIMES"].push_back(line.times);
      lists["PLUS"].push_back(line.plus);
      lists["OVER"].push_back(larger(line.over, 1));
    }
    for (const auto& [name, values] : lists) kernel.define_list(name, values);
    constexpr std::array kRoundsUp{"rest > over - rest", "rest >= over - rest", "false", "rest > 0"};
    read_x(kernel, node)
        .define("AXIS_COUNT", axes.size())
        .define("TAPS", resize_taps_of(options.mode))
        .define("EXCLUDE_OUTSIDE", options.exclude_outside ? 1 : 0)
        .define_text("CUBIC_A", scalar_quad({DType::f32, options.cubic_a}) + ".x")
        .define_text("ROUNDS_UP", kRoundsUp[static_cast<size_t>(options.rounding)]);
  };
  const int packed = context.output_block().packed_axis;
  const bool whole_quads =
      node.inputs[0].packed_along(packed) && std::ranges::count(axes, packed, &Axis::index) == 0;
  const double taps = reads_per_output();
  return {coordinates_variant(context, whole_quads, {"ops/resize.comp", declare, taps, 30 + 8 * taps})};
}

Tensor ops::resize(ComputeGraph& graph, const Tensor& x, const Shape& shape, const ResizeOptions& options) {
  require_one_each("resize's shape", shape.size(), x);
  if (!options.scales.empty()) require_one_each("resize's `scales`", options.scales.size(), x);
  if (options.mode != ResizeOptions::Mode::nearest) require_floats("A resize that interpolates", x);
  std::vector<ResizeOp::Axis> changed;
  for (int index = 0; index < x.rank(); ++index) {
    const Size& from = x.shape[index];
    const Size& to = shape[index];
    const Size multiple = to / larger(from, 1);
    const ResizeOp::Axis axis = !options.scales.empty() ? scaled_axis(index, options.scales[index])
                                : multiple * from == to ? ResizeOp::Axis{index, multiple, 1}
                                                        : ResizeOp::Axis{index, to, from};
    if (to == from && axis.new_size == axis.old_size) continue;
    const SourceLine line = source_line(options, axis, from, to);
    if (from.max() == 0 || (line.times * to + line.plus + line.over).max() > INT32_MAX) {
      throw InputError(
          "resize cannot take a size of {} to {} in 32-bit arithmetic. Use a simpler scale, and sizes "
          "from 1 to about 30000.",
          from.text(), to.text());
    }
    changed.push_back(axis);
  }
  Tensor result = x;
  for (size_t next = 0; next < changed.size();) {
    ResizeOp op;
    op.options = options;
    Shape resized = result.shape;
    for (; op.axes.size() < 2 && next < changed.size(); ++next) {
      op.axes.push_back(changed[next]);
      resized[changed[next].index] = shape[changed[next].index];
    }
    result = add_op(graph, op, {result}, x.dtype, resized);
  }
  return result;
}

}  // namespace archtune
