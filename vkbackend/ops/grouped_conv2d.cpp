#include <algorithm>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/ops/coordinates.h"
#include "vkbackend/ops/op_kinds.h"
#include "vkbackend/ops/product.h"

namespace archtune {
namespace {

int64_t weights_per_output(const GroupedConvOp& op) { return op.weights.count() / op.weights.shape[0]; }

Packed grouped_weights(const GroupedConvOp& op) {
  return {&op, "channel_rows", op.constant_bytes(), [&op](std::span<std::byte> bytes) {
            const int64_t channels = op.weights.shape[0];
            const int64_t rows = weights_per_output(op);
            auto* packed = reinterpret_cast<float*>(bytes.data());
            for (int64_t row = 0; row < rows; ++row, packed += round_up(channels, 4)) {
              for (int64_t channel = 0; channel < channels; ++channel)
                packed[channel] = static_cast<float>(op.weights.at(channel * rows + row));
            }
            std::ranges::copy(op.bias, packed);
          }};
}

/// The pixels of a row that a tile's windows cover, if it pays to load them all once; else 0.
int64_t shared_span(const ops::Window& window, int64_t tile) {
  const int64_t span = (tile - 1) * window.stride[1] + (window.size[1] - 1) * window.dilation[1] + 1;
  return span < tile * window.size[1] && span <= 20 ? span : 0;
}

Size tile_threads(const Shape& y, int64_t tile) {
  return y[0] * ceil_div(y[1], 4) * y[2] * ceil_div(y[3], tile);
}

}  // namespace

std::string GroupedConvOp::name() const {
  return weights.shape[1] == 1 ? "depthwise_conv2d" : "grouped_conv2d";
}

std::string GroupedConvOp::attributes() const { return fmt::format("{},groups={}", window.text(), groups); }

int64_t GroupedConvOp::constant_bytes() const {
  return (weights_per_output(*this) + 1) * round_up(weights.shape[0], 4) * 4;
}

double GroupedConvOp::operations(const Node& node, SymValues sizes) const {
  return 2 * Op::operations(node, sizes) * weights_per_output(*this);
}

std::vector<Variant> GroupedConvOp::variants(const OpContext& context) const {
  const Shape& shape = context.node.output.shape;
  const int64_t group_outputs = weights.shape[0] / groups;
  const auto estimate = [=, this, &context](Values values) -> std::optional<Estimate> {
    const int64_t threads = values[0];
    const int64_t tile = values[1];
    if (!context.can().fits_group({threads, 1, 1})) return std::nullopt;
    const int64_t busy = context.at(tile_threads(shape, tile));
    const int64_t span = shared_span(window, tile);
    const bool one_load = group_outputs % 4 == 0 || (group_outputs == 1 && weights.shape[1] == 1);
    const auto taps = static_cast<double>(weights_per_output(*this));
    const double loads = (span > 0 ? taps / window.size[1] * span : taps * tile) * (one_load ? 1 : 4);
    const double quad_bytes = 4.0 * device_size_of(context.node.inputs[0].dtype);
    return Estimate{
        .main = {.groups = ceil_div(busy, threads),
                 .group_threads = threads,
                 .registers = 28 + 4 * tile + 4 * std::max(span, tile),
                 .instructions = busy * (40 + 8 * loads + tile * (4 * taps + 8.0 * context.node.tail.size())),
                 .cache_bytes = busy * ((loads + tile) * quad_bytes + 16 * taps),
                 .round_trips = std::max(taps / 16, 1.0)},
        .sensible = tile < 2 * context.at(shape[3])};
  };
  const auto kernels = [=, this, &context](Values values) {
    Kernel kernel("ops/grouped_conv2d.comp", values[0], ceil_div(tile_threads(shape, values[1]), values[0]));
    define_window(read_x(kernel, context.node), window)
        .define("TILE", values[1])
        .define("SPAN", shared_span(window, values[1]))
        .define("OUT_CHANNELS", weights.shape[0])
        .define("GROUP_INPUTS", weights.shape[1])
        .define("GROUP_OUTPUTS", group_outputs)
        .define_list("Y_SIZES", shape)
        .read_packed(grouped_weights(*this));
    return std::vector{kernel.write_output(context.program, context.node)};
  };
  return {{.name = "tiles",
           .parameters = {{"threads", {128, 64, 256}}, {"tile", {2, 1, 4, 8}}},
           .estimate = estimate,
           .kernels = kernels}};
}

Tensor grouped_conv2d(ComputeGraph& graph, const Tensor& x, HostTensor weights,
                      const ops::ConvOptions& options, const ops::Window& window) {
  const Shape shape{x.shape[0], weights.shape[0], window.positions(0, x.shape[2]),
                    window.positions(1, x.shape[3])};
  GroupedConvOp op;
  op.weights = std::move(weights);
  op.bias = options.bias;
  op.groups = options.groups;
  op.window = window;
  return add_op(graph, std::move(op), {ops::packed_along(graph, x, 1)}, x.dtype, shape, 1);
}

}  // namespace archtune
