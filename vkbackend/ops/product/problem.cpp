#include "vkbackend/ops/product/problem.h"

#include <algorithm>
#include <cstring>

#include "support/error.h"
#include "support/numbers.h"

namespace archtune::product {
namespace {

constexpr int64_t kFinishThreads = 128;

Shape without_last(const Shape& shape, size_t count) { return {shape.begin(), shape.end() - count}; }

/// The most columns whose weights fit one binding.
int64_t columns_per_part(const WeightLayout& layout, int64_t columns, const Capabilities& can) {
  constexpr int64_t kGranule = 32;
  // Shaders index a part's words with int32, and the bias needs room too.
  const int64_t limit = std::min({can.max_storage_buffer_bytes, can.max_allocation_bytes, kGiB}) - 256;
  const int64_t most = limit / (layout.bytes(kGranule) + kGranule * 4) * kGranule;
  if (most == 0) {
    throw InputError(
        "32 rows of these weights take more than the {} that this device can bind. Use a smaller k.",
        format_quantity(limit, "B"));
  }
  return std::min(columns, round_up(ceil_div(columns, ceil_div(columns, most)), kGranule));
}

}  // namespace

Problem::Problem(const ProductOp& product, const OpContext& node_context)
    : op(product),
      context(node_context),
      x(context.node.inputs[0]),
      weight_type(op.quantized    ? WeightType::q4
                  : !op.dense     ? WeightType::tensor
                  : allows_fp16() ? WeightType::f16
                                  : WeightType::f32),
      joined(op.twin ? 2 : 1) {
  const Shape& y = context.node.output.shape;
  const bool batched = weight_type == WeightType::tensor;
  batches = batched ? product_of(without_last(y, 2)) : 1;
  m = op.window ? y[0] * y[2] * y[3] : batched ? y[y.size() - 2] : product_of(without_last(y, 1));
  n = op.window ? y[1] : y.back();
  if (op.twin) n = 2 * round_up(n, 4);
  length = op.window ? x.shape[1] : x.shape.back();
  pitch = round_up(length, 4);
  k = op.window ? pitch * op.window->size[0] * op.window->size[1] : pitch;
  now = {context.at(batches), context.at(m), context.at(n), context.at(k)};
}

double Problem::weight_bytes_each() const {
  if (weight_type == WeightType::q4) return 0.5 + 2.0 / op.quantized->group;
  if (weight_type == WeightType::tensor) return device_size_of(context.node.inputs[1].dtype);
  return weight_type == WeightType::f16 ? 2 : 4;
}

std::pair<const ProductOp*, int64_t> Problem::source(int64_t column) const {
  if (!op.twin) return {&op, column};
  const int64_t rows = op.quantized ? op.quantized->n : op.dense->shape[0];
  return {column / 4 % 2 == 0 ? &op : op.twin.get(), std::min(column / 8 * 4 + column % 4, rows - 1)};
}

void Problem::dense_row(int64_t column, std::span<float> row) const {
  const auto [product, source_row] = source(column);
  const int64_t channels = length.max();
  const int64_t taps = k.max() / pitch.max();
  const HostTensor& weights = *product->dense;
  std::ranges::fill(row, 0.0F);
  for (int64_t channel = 0, index = source_row * channels * taps; channel < channels; ++channel) {
    for (int64_t tap = 0; tap < taps; ++tap, ++index) {
      row[tap * pitch.max() + channel] = weights.dtype == DType::f32
                                             ? weights.span<float>()[index]
                                             : float_from_half(weights.span<uint16_t>()[index]);
    }
  }
}

int64_t Problem::stages(const Tiling& tiling) const { return ceil_div(now.k, tiling.stage_k * tiling.split); }

int64_t Problem::partial_sum_bytes(int64_t split) const {
  return split * batches.max() * m.max() * round_up(n.max(), 4) * 4;
}

std::optional<Estimate> Problem::estimate(const Tiling& tiling, int64_t shared_bytes) const {
  const Capabilities& can = context.can();
  if (!can.fits_group({tiling.threads, 1, 1}) || shared_bytes > can.max_shared_bytes) return std::nullopt;
  if (tiling.split > 1 &&
      partial_sum_bytes(tiling.split) > std::min(can.max_storage_buffer_bytes, 256 * kMiB))
    return std::nullopt;

  const int64_t tiles = now.batches * ceil_div(now.m, tiling.rows) * ceil_div(now.n, tiling.columns);
  const int64_t passes = stages(tiling);
  const int64_t group_k = passes * tiling.stage_k;
  const double outputs = static_cast<double>(now.batches) * now.m * now.n;
  const double operand_bytes =
      std::min(tiling.rows, now.m) * device_size_of(x.dtype) + tiling.columns * weight_bytes_each();
  Estimate estimate{.main = {.groups = ceil_div(tiles * tiling.split, tiling.turns),
                             .group_threads = tiling.threads,
                             .shared_bytes = shared_bytes}};
  estimate.main.cache_bytes =
      operand_bytes * group_k * tiles * tiling.split + outputs * device_size_of(x.dtype);
  estimate.main.round_trips = estimate.main.barriers = passes * tiling.turns + 1;
  if (tiling.split > 1) {
    estimate.main.scratch_bytes = outputs * 4 * tiling.split;
    estimate.finish = Work{.groups = ceil_div(static_cast<int64_t>(outputs), 4 * kFinishThreads),
                           .group_threads = kFinishThreads,
                           .instructions = outputs * (8 + 2 * tiling.split),
                           .cache_bytes = estimate.main.scratch_bytes,
                           .scratch_bytes = estimate.main.scratch_bytes};
  }
  // No GPU has so many cores that a split pays past this many threads.
  constexpr int64_t kEnoughThreads = 1 << 19;
  const bool split_helps = group_k * (tiling.split - 1) < now.k &&
                           estimate.main.groups * tiling.threads <= kEnoughThreads &&
                           estimate.main.scratch_bytes <= 32 * kMiB && group_k >= 128;
  estimate.sensible = tiling.split == 1 || split_helps;
  return estimate;
}

void Problem::define_x(Kernel& kernel) const {
  kernel.read("x", x).define("X_LENGTH", length).define("X_PITCH", pitch);
  if (!op.window) {
    kernel.address_function("row_start", without_last(x.shape, 1), without_last(x.strides, 1), x.offset);
    return;
  }
  const Shape& y = context.node.output.shape;
  const ops::Window& window = *op.window;
  kernel.define("X_OFFSET", x.offset)
      .define("X_IMAGE_STRIDE", x.strides[0])
      .define("WINDOW_WIDTH", window.size[1]);
  kernel.define("X_HEIGHT", x.shape[2])
      .define("X_WIDTH", x.shape[3])
      .define("Y_HEIGHT", y[2])
      .define("Y_WIDTH", y[3]);
  for (const int axis : {0, 1}) {
    const std::string name = axis == 0 ? "Y" : "X";
    kernel.define("X_" + name + "_STRIDE", x.strides[2 + axis]).define("STRIDE_" + name, window.stride[axis]);
    kernel.define("DILATION_" + name, window.dilation[axis]).define("PAD_" + name, window.pad_before[axis]);
  }
}

int64_t Problem::bias_bytes(int64_t columns) const {
  return op.bias.empty() ? 0 : round_up(columns * 4, 256);
}

Packed Problem::packed_part(const WeightLayout& layout, int64_t first, int64_t columns) const {
  // Ops that share weights and have no bias or twin share their packed form too.
  const void* weights = op.quantized ? static_cast<const void*>(op.quantized.get()) : op.dense.get();
  const int64_t start = bias_bytes(columns);
  return {op.bias.empty() && !op.twin ? weights : &op,
          fmt::format("{} {} {}", layout.name, static_cast<int>(weight_type), first),
          start + layout.bytes(columns),
          [*this, pack = layout.pack, first, columns, start](std::span<std::byte> bytes) {
            for (int64_t column = 0; column < columns && start > 0; ++column) {
              const auto [product, row] = source(first + column);
              std::memcpy(&bytes[column * sizeof(float)], &product->bias[row], sizeof(float));
            }
            pack(first, columns, bytes.subspan(start));
          }};
}

std::vector<Kernel> Problem::kernels(const std::string& shader, const Tiling& tiling,
                                     const WeightLayout& layout,
                                     const std::function<void(Kernel&)>& customize) const {
  const bool constant = weight_type != WeightType::tensor;
  const int64_t part = constant ? columns_per_part(layout, n.max(), context.can()) : n.max();
  std::vector<Kernel> all;
  for (int64_t first = 0; first < n.max(); first += part) {
    const Size columns = constant ? Size(std::min(part, n.max() - first)) : n;
    const auto add_output = [&](Kernel& kernel, bool is_last) {
      kernel.define("BATCHES", batches)
          .define("M", m)
          .define("COLUMNS", columns)
          .define("FIRST_COLUMN", first);
      kernel.define("Y_PITCH", round_up(n, 4)).define("SPLIT", tiling.split);
      if (!op.bias.empty()) kernel.define("HAS_BIAS", 1);
      if (constant) kernel.read_packed(packed_part(layout, first, columns.max()));
      if (tiling.split > 1) kernel.use_scratch(partial_sum_bytes(tiling.split));
      kernel.define("JOINED", is_last ? joined : 1);
      if (is_last) {
        kernel.write_output(context.program, context.node);
      } else {
        kernel.define("WRITES_PARTIAL_SUMS", 1);
      }
    };
    const Size tiles = batches * ceil_div(m, tiling.rows) * ceil_div(columns, tiling.columns) * tiling.split;
    Kernel& kernel = all.emplace_back(shader, tiling.threads, ceil_div(tiles, tiling.turns));
    kernel.define("TILES", tiles).define("TURNS", tiling.turns);
    kernel.define("K", k)
        .define("TILE_M", tiling.rows)
        .define("TILE_N", tiling.columns)
        .define("STAGE_K", tiling.stage_k);
    kernel.define("STAGES", larger(ceil_div(k, tiling.stage_k * tiling.split), 1));
    kernel.define_text("K_IS_WHOLE",
                       k.min() > 0 && k.divisible_by(tiling.stage_k * tiling.split) ? "true" : "false");
    define_x(kernel);
    if (weight_type == WeightType::q4) kernel.define("WEIGHTS_Q4", 1).define("Q4_GROUP", op.quantized->group);
    if (op.dense) kernel.define(weight_type == WeightType::f16 ? "WEIGHTS_F16" : "WEIGHTS_F32", 1);
    layout.define(kernel, columns.max(), bias_bytes(columns.max()));
    add_output(kernel, tiling.split == 1);
    customize(kernel);
    if (tiling.split > 1) {
      const Size groups = ceil_div(batches * m * ceil_div(columns, 4 * joined), kFinishThreads);
      add_output(all.emplace_back("ops/product/finish.comp", kFinishThreads, groups).in_phase(1), true);
    }
  }
  return all;
}

}  // namespace archtune::product
