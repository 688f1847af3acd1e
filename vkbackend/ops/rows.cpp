// Softmax, log-softmax, layer norm and RMS norm.
#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"
#include "vkbackend/ops/team.h"

namespace archtune {
namespace {

constexpr int64_t kRowSummaryBytes = 16;

enum class RowMethod { held, split, streamed };

/// How one setting deals out the rows.
struct RowLayout {
  RowLayout(const OpContext& context, int axis, RowMethod method, Values values)
      : threads(values[0]), row_sizes(context.node.output.shape), length(std::exchange(row_sizes[axis], 1)) {
    const int64_t quads = std::max<int64_t>(ceil_div(length.max(), 4), 1);
    lanes = power_of_two_from(ceil_div(quads, values[1]));
    if (method != RowMethod::held) lanes = std::min(lanes, threads);
    held = std::min(values[1], ceil_div(quads, lanes));
    chunks = ceil_div(length, 4 * lanes * held);
    parts = method == RowMethod::streamed ? smaller(chunks, values[2]) : chunks;
  }
  Size rows() const { return product_of(row_sizes); }
  Size groups() const { return ceil_div(rows(), threads / lanes) * parts; }
  int64_t scratch_bytes() const {
    return std::max<int64_t>(rows().max() * chunks.max(), 1) * kRowSummaryBytes;
  }

  int64_t threads;
  Shape row_sizes;
  /// Of a row: its elements, the times that it fills a team's registers, and the teams that share it.
  Size length, chunks, parts;
  /// The threads of a team, and the quads that each holds.
  int64_t lanes = 1, held = 1;
};

std::optional<Estimate> estimate_rows(const RowOp& op, const OpContext& context, RowMethod method,
                                      const TeamExchange& exchange, Values values) {
  const RowLayout layout(context, op.axis, method, values);
  if (!exchange.fits(context.can(), layout.threads) || layout.lanes > layout.threads ||
      (method == RowMethod::split && layout.scratch_bytes() > context.can().max_storage_buffer_bytes)) {
    return std::nullopt;
  }
  const int64_t rows = context.at(layout.rows());
  const int64_t chunks = context.at(layout.chunks);
  const double quads = 1.0 * rows * chunks * layout.lanes * layout.held;
  const double reading_instructions = quads * (op.kind == RowOp::Kind::rms_norm ? 10 : 22);
  const double reading_bytes = quads * 4 * device_size_of(context.node.inputs[0].dtype);
  Work work{.groups = context.at(layout.groups()),
            .group_threads = layout.threads,
            .patch_width = layout.lanes,
            .registers = 20 + 4 * layout.held,
            .instructions = reading_instructions,
            .cache_bytes = reading_bytes};
  exchange.add_to(work, layout.lanes);
  Estimate estimate{.main = work};
  work.instructions += quads * (4 + 8 * context.node.tail.size());
  work.cache_bytes = context.program.bytes_moved(context.node, context.sizes);
  if (method == RowMethod::streamed) {
    const int64_t parts = std::max<int64_t>(context.at(layout.parts), 1);
    work.instructions += parts * reading_instructions;
    work.cache_bytes += parts * reading_bytes;
    work.round_trips = chunks + ceil_div(chunks, parts);
  }
  if (method == RowMethod::split) {
    estimate.main.scratch_bytes = 1.0 * rows * chunks * kRowSummaryBytes;
    work.round_trips = 2;
    estimate.finish = work;
  } else {
    estimate.main = work;
  }
  const bool idle_teams = layout.threads > std::max<int64_t>(64, 2 * rows * layout.lanes - 1);
  const bool repeats_another =
      values[1] >= 2 * layout.held || (method == RowMethod::streamed && values[2] > chunks);
  estimate.sensible =
      !idle_teams && !repeats_another && (method == RowMethod::held || layout.chunks.max() > 1);
  return estimate;
}

std::vector<Kernel> row_kernels(const RowOp& op, const OpContext& context, RowMethod method,
                                const TeamExchange& exchange, Values values) {
  const RowLayout layout(context, op.axis, method, values);
  const Tensor& x = context.node.inputs[0];
  Kernel kernel("ops/rows.comp", layout.threads, layout.groups());
  exchange.declare(kernel)
      .define("KIND", static_cast<int>(op.kind))
      .define("SPLIT", method == RowMethod::split ? 1 : 0)
      .define("STREAMED", method == RowMethod::streamed ? 1 : 0)
      .define("SUMMARIZE", 0)
      .define("LANES", layout.lanes)
      .define("HELD", layout.held)
      .define("CHUNKS", larger(layout.chunks, 1))
      .define("PARTS", larger(layout.parts, 1))
      .define("ROWS", layout.rows())
      .define("LENGTH", layout.length)
      .define("FULL", layout.length.divisible_by(4 * layout.lanes * layout.held) ? 1 : 0)
      .define_text("EPSILON", scalar_quad({DType::f32, op.epsilon}) + ".x")
      .read("x", x)
      .address_function("x_row", layout.row_sizes, x.strides, x.offset);
  if (method != RowMethod::split) return {kernel.write_output(context.program, context.node)};
  Kernel summarize = kernel.use_scratch(layout.scratch_bytes());
  return {summarize.define("SUMMARIZE", 1), kernel.in_phase(1).write_output(context.program, context.node)};
}

Tensor add_rows(ComputeGraph& graph, const Tensor& x, RowOp::Kind kind, int64_t axis, double epsilon = 0) {
  RowOp op;
  op.kind = kind;
  op.axis = x.axis(axis);
  op.epsilon = epsilon;
  require_floats(op.name(), x);
  return add_op(graph, op, {ops::packed_along(graph, x, op.axis)}, x.dtype, x.shape, op.axis);
}

Tensor add_norm(ComputeGraph& graph, const Tensor& x, RowOp::Kind kind, const ops::NormOptions& options) {
  const int axis = x.axis(options.axis);
  Shape rows(x.shape.begin(), x.shape.begin() + axis);
  rows.push_back(product_of(std::span(x.shape).subspan(axis)));
  const Tensor normal = add_rows(graph, ops::reshape(graph, x, rows), kind, -1, options.epsilon);
  Tensor y = ops::reshape(graph, normal, x.shape);
  if (options.scale) y = ops::mul(graph, y, ops::broadcast_to(*options.scale, x.shape));
  if (options.bias) y = ops::add(graph, y, ops::broadcast_to(*options.bias, x.shape));
  return ops::cast(graph, y, x.dtype);
}

}  // namespace

std::string RowOp::name() const {
  constexpr std::array kNames{"softmax", "log_softmax", "layer_norm", "rms_norm"};
  return kNames[static_cast<size_t>(kind)];
}

std::string RowOp::attributes() const { return fmt::format("axis={}", axis); }

double RowOp::operations(const Node& node, SymValues sizes) const {
  return (kind == Kind::rms_norm ? 3 : 5) * Op::operations(node, sizes);
}

std::vector<Variant> RowOp::variants(const OpContext& context) const {
  const auto variant = [&](const char* variant_name, RowMethod method, int64_t subgroup,
                           std::vector<Parameter> parameters) {
    const TeamExchange exchange{subgroup, kind == Kind::layer_norm ? 16 : 8};
    return Variant{
        variant_name, std::move(parameters), "",
        [=, this, &context](Values values) {
          return estimate_rows(*this, context, method, exchange, values);
        },
        [=, this, &context](Values values) { return row_kernels(*this, context, method, exchange, values); }};
  };
  const int64_t subgroup = TeamExchange::shuffling(context.can());
  const std::vector<Parameter> teams{{"threads", {256, 128, 64, 512, 1024}},
                                     {"per_thread", {4, 2, 1, 8, 16}}};
  return {variant("held", RowMethod::held, subgroup, teams),
          variant("split", RowMethod::split, subgroup, teams),
          variant("streamed", RowMethod::streamed, 1,
                  {{"threads", {128, 512, 1024}}, {"per_thread", {4, 8}}, {"parts", {1, 2, 4}}})};
}

Tensor ops::softmax(ComputeGraph& graph, const Tensor& x, int64_t axis) {
  return add_rows(graph, x, RowOp::Kind::softmax, axis);
}
Tensor ops::log_softmax(ComputeGraph& graph, const Tensor& x, int64_t axis) {
  return add_rows(graph, x, RowOp::Kind::log_softmax, axis);
}
Tensor ops::layer_norm(ComputeGraph& graph, const Tensor& x, const NormOptions& options) {
  return add_norm(graph, x, RowOp::Kind::layer_norm, options);
}
Tensor ops::rms_norm(ComputeGraph& graph, const Tensor& x, const NormOptions& options) {
  return add_norm(graph, x, RowOp::Kind::rms_norm, options);
}

}  // namespace archtune
