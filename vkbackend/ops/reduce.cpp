#include <numeric>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"
#include "vkbackend/ops/team.h"

namespace archtune {
namespace {

using ReduceKind = ReduceOp::Kind;

/// The input as two boxes of quads: those that the output keeps, in its order, and the items of each.
struct ReduceBoxes {
  ReduceBoxes(const ReduceOp& op, const OpContext& context) {
    const Tensor& x = context.node.inputs[0];
    const int packed = context.output_block().packed_axis;
    along_quads = std::ranges::count(op.axes, packed) > 0;
    length = x.shape[packed];
    for (const int axis : memory_order(x.rank(), packed)) {
      const bool reduced = std::ranges::count(op.axes, axis) > 0;
      (reduced ? items : kept).shape.push_back(axis == packed ? ceil_div(length, 4) : x.shape[axis]);
      (reduced ? items : kept).strides.push_back(axis == packed ? 4 : x.strides[axis]);
      if (reduced) count = count * x.shape[axis];
    }
  }

  Tensor kept, items;
  bool along_quads = false;
  /// Elements along the packed axis, and in each result.
  Size length, count = 1;
};

double identity_of(ReduceKind kind, bool floats) {
  if (kind == ReduceKind::max || kind == ReduceKind::argmax) return floats ? -HUGE_VAL : INT32_MIN;
  if (kind == ReduceKind::min || kind == ReduceKind::argmin) return floats ? HUGE_VAL : INT32_MAX;
  return kind == ReduceKind::product ? 1 : 0;
}

int64_t finishing_lanes(int64_t threads, int64_t splits) { return std::min(threads, splits / 4); }

std::optional<Estimate> estimate_reduce(const OpContext& context, const ReduceBoxes& boxes,
                                        const TeamExchange& exchange, Values values) {
  const int64_t threads = values[0];
  const int64_t splits = values[1];
  const int64_t lanes = values[2];
  if (!exchange.fits(context.can(), threads) || lanes > threads ||
      (splits > 1 &&
       splits * boxes.kept.count().max() * exchange.value_bytes > context.can().max_storage_buffer_bytes)) {
    return std::nullopt;
  }
  const int64_t quads = context.at(boxes.kept.count());
  const int64_t items = context.at(boxes.items.count());
  const auto work = [&](int64_t team, int64_t shares, int64_t each) {
    const int64_t trips = ceil_div(each, 4 * team * shares);
    Work one{.groups = ceil_div(quads, threads / team) * shares, .group_threads = threads, .registers = 40};
    one.instructions = 1.0 * one.groups * threads * (20 + trips * 4 * 14);
    one.cache_bytes = 16.0 * quads * each;
    one.round_trips = trips;
    exchange.add_to(one, team);
    return one;
  };
  Estimate estimate{.main = work(lanes, splits, items)};
  if (splits > 1) {
    estimate.main.scratch_bytes = 1.0 * splits * quads * exchange.value_bytes;
    estimate.finish = work(finishing_lanes(threads, splits), 1, splits);
  }
  const int64_t each = ceil_div(items, lanes * splits);
  const bool busy = each <= 16 || (quads * lanes * splits >= 65536 && (each <= 256 || lanes == threads));
  const bool coalesced = boxes.along_quads ? lanes * 2 > std::min<int64_t>(items, 8) : true;
  estimate.sensible = busy && coalesced && lanes * splits <= power_of_two_from(items);
  return estimate;
}

std::vector<Kernel> reduce_kernels(const ReduceOp& op, const OpContext& context, const ReduceBoxes& boxes,
                                   const TeamExchange& exchange, Values values) {
  const Tensor& x = context.node.inputs[0];
  const int64_t threads = values[0];
  const int64_t splits = values[1];
  const Size quads = boxes.kept.count();
  const auto pass = [&](int64_t lanes, int64_t shares, const Size& items, bool finish) {
    Kernel kernel("ops/reduce.comp", threads, ceil_div(quads, threads / lanes) * shares);
    exchange.declare(kernel)
        .define("KIND", static_cast<int>(op.kind))
        .define("LAST", op.last ? 1 : 0)
        .define("FLOATS", is_float(x.dtype) ? 1 : 0)
        .define("FINISH", finish ? 1 : 0)
        .define("ALONG_QUADS", boxes.along_quads ? 1 : 0)
        .define("LANES", lanes)
        .define("SPLITS", shares)
        .define("QUADS", quads)
        .define("ITEMS", items)
        .define("LENGTH", boxes.length)
        .define("COUNT", boxes.count)
        .define_text("QUAD", quad_type(x.dtype))
        .define_text("IDENTITY", scalar_quad({x.dtype, identity_of(op.kind, is_float(x.dtype))}));
    if (splits > 1) kernel.use_scratch(splits * quads.max() * exchange.value_bytes);
    return shares == 1 ? kernel.write_output(context.program, context.node) : kernel;
  };
  std::vector kernels{pass(values[2], splits, boxes.items.count(), false)
                          .read("x", x)
                          .address_function("kept_address", boxes.kept.shape, boxes.kept.strides, x.offset)
                          .address_function("item_address", boxes.items.shape, boxes.items.strides, 0)};
  if (splits > 1) kernels.push_back(pass(finishing_lanes(threads, splits), 1, splits, true).in_phase(1));
  return kernels;
}

/// Ascending, and all of them for none.
std::vector<int> distinct_axes(const Tensor& x, const std::vector<int64_t>& axes) {
  std::vector<int> sorted(axes.empty() ? x.rank() : 0);
  std::iota(sorted.begin(), sorted.end(), 0);
  for (const int64_t axis : axes) sorted.push_back(x.axis(axis));
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end())
    throw InputError("A reduction has an axis twice. Name each axis once.");
  return sorted;
}

Tensor add_reduce(ComputeGraph& graph, const Tensor& x, ReduceKind kind, const std::vector<int>& axes,
                  bool last = false) {
  ReduceOp op;
  op.kind = kind;
  op.axes = axes;
  op.last = last;
  if (x.dtype == DType::boolean && kind != ReduceKind::max && kind != ReduceKind::min)
    throw InputError("{} was given booleans. Cast them to i32.", op.name());
  if (axes.empty()) return x;
  Shape shape = x.shape;
  for (const int axis : axes) shape[axis] = 1;
  const int packed = x.packed_axis().value_or(x.rank() - 1);
  return add_op(graph, op, {ops::packed_along(graph, x, packed)},
                kind >= ReduceKind::argmax ? DType::i32 : x.dtype, shape, packed);
}

Tensor reduce_keeping_axes(ComputeGraph& graph, const Tensor& x, ops::Reduction reduction,
                           const std::vector<int>& axes) {
  using enum ops::Reduction;
  const auto map = [&](std::string_view name, const Tensor& of) {
    return ops::elementwise(graph, name, {of});
  };
  const auto total = [&](const Tensor& of) { return add_reduce(graph, of, ReduceKind::sum, axes); };
  if (reduction <= product) return add_reduce(graph, x, static_cast<ReduceKind>(reduction), axes);
  if (reduction == l1) return total(map("abs", x));
  // Squares and sums can pass fp16's range on the way to a result that does not.
  const Tensor wide = reduction == sum_of_squares && !is_float(x.dtype) ? x : ops::cast(graph, x, DType::f32);
  Tensor result;
  if (reduction == log_sum_exp) {
    const Tensor shift =
        ops::elementwise(graph, "clip", {add_reduce(graph, wide, ReduceKind::max, axes), -3e38, 3e38});
    result = ops::add(graph, map("log", total(map("exp", ops::sub(graph, wide, shift)))), shift);
  } else {
    result = total(reduction == log_sum ? wide : ops::mul(graph, wide, wide));
    if (reduction != sum_of_squares) result = map(reduction == l2 ? "sqrt" : "log", result);
  }
  return ops::cast(graph, result, x.dtype);
}

Tensor add_arg(ComputeGraph& graph, const Tensor& x, ReduceKind kind, int64_t axis,
               const ops::ArgOptions& options) {
  const Tensor indices = add_reduce(graph, x, kind, {x.axis(axis)}, options.last);
  return options.keep_axis ? indices : ops::squeeze(indices, axis);
}

}  // namespace

std::string ReduceOp::name() const {
  constexpr std::array kNames{"reduce_sum",     "reduce_mean", "reduce_max", "reduce_min",
                              "reduce_product", "argmax",      "argmin"};
  return kNames[static_cast<size_t>(kind)];
}

std::string ReduceOp::attributes() const { return last ? "last" : ""; }

double ReduceOp::operations(const Node& node, SymValues sizes) const {
  return node.inputs[0].count().at(sizes);
}

std::vector<Variant> ReduceOp::variants(const OpContext& context) const {
  const ReduceBoxes boxes(*this, context);
  const auto variant = [&](const char* variant_name, int64_t subgroup) {
    const TeamExchange exchange{subgroup, kind >= Kind::argmax ? 32 : 16};
    return Variant{
        .name = variant_name,
        .parameters = {{"threads", {128, 256, 64}},
                       {"splits", {1, 8, 64, 512}},
                       {"lanes", {1, 2, 4, 8, 16, 32, 64, 128, 256}}},
        .estimate = [=,
                     &context](Values values) { return estimate_reduce(context, boxes, exchange, values); },
        .kernels = [=, this, &context](
                       Values values) { return reduce_kernels(*this, context, boxes, exchange, values); }};
  };
  const int64_t subgroup = TeamExchange::shuffling(context.can());
  if (subgroup == 1) return {variant("plain", 1)};
  return {variant("shuffled", subgroup), variant("plain", 1)};
}

Tensor ops::reduce(ComputeGraph& graph, const Tensor& x, Reduction reduction,
                   const std::vector<int64_t>& axes, bool keep_axes) {
  const std::vector<int> sorted = distinct_axes(x, axes);
  Tensor result = reduce_keeping_axes(graph, x, reduction, sorted);
  for (auto axis = sorted.rbegin(); !keep_axes && axis != sorted.rend(); ++axis)
    result = squeeze(result, *axis);
  return result;
}

Tensor ops::argmax(ComputeGraph& graph, const Tensor& x, int64_t axis, const ArgOptions& options) {
  return add_arg(graph, x, ReduceKind::argmax, axis, options);
}
Tensor ops::argmin(ComputeGraph& graph, const Tensor& x, int64_t axis, const ArgOptions& options) {
  return add_arg(graph, x, ReduceKind::argmin, axis, options);
}

}  // namespace archtune
