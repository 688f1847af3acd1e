// Packs weights for shaders/ops/product/columns.glsl.
#include <algorithm>
#include <cstring>

#include "support/numbers.h"
#include "support/parallel.h"
#include "vkbackend/ops/product/problem.h"

namespace archtune::product {
namespace {

constexpr int64_t kBlockColumns = 32;

/// The byte sizes of a part's three arrays.
struct ColumnArrays {
  int64_t packed_k = 0, groups = 0;
  bool half_scales = false;
  int64_t weights = 0, scales = 0, zeros = 0;
};

ColumnArrays column_arrays(const Problem& problem, int64_t columns) {
  const int64_t padded = round_up(columns, kBlockColumns);
  ColumnArrays arrays{.packed_k = round_up(problem.k.max(), 32)};
  arrays.weights = padded * arrays.packed_k / column_unit_k(problem) * 4;
  if (const auto& q4 = problem.op.quantized) {
    arrays.groups = q4->groups_per_row();
    arrays.half_scales = problem.op.scales_are_halves;
    arrays.scales = padded * arrays.groups * (arrays.half_scales ? 2 : 4);
    arrays.zeros = q4->zero_points.empty() ? 0 : padded * arrays.groups;
  }
  return arrays;
}

/// Writes one column's `values` to [block of columns][position][column in the block].
template <typename T, typename Value>
void scatter_column(std::byte* array, int64_t column, int64_t positions, const Value& value_at) {
  T* start = reinterpret_cast<T*>(array) + column / kBlockColumns * positions * kBlockColumns +
             column % kBlockColumns;
  for (int64_t position = 0; position < positions; ++position)
    start[position * kBlockColumns] = value_at(position);
}

void pack_q4_column(const Q4Weights& q4, const ColumnArrays& arrays, int64_t source, int64_t column,
                    std::byte* bytes) {
  const int64_t first_group = source * arrays.groups;
  scatter_column<uint32_t>(bytes, column, arrays.packed_k / 8, [&](int64_t unit) {
    uint32_t word = 0;
    std::memcpy(&word, &q4.nibbles[first_group * q4.group / 2 + unit * 4], 4);
    return word;
  });
  const auto scale = [&](int64_t group) { return q4.scales[first_group + group]; };
  if (arrays.half_scales) {
    scatter_column<uint16_t>(bytes + arrays.weights, column, arrays.groups,
                             [&](int64_t group) { return half_from_float(scale(group)); });
  } else {
    scatter_column<float>(bytes + arrays.weights, column, arrays.groups, scale);
  }
  if (arrays.zeros == 0) return;
  scatter_column<uint8_t>(bytes + arrays.weights + arrays.scales, column, arrays.groups,
                          [&](int64_t group) { return q4.zero_points[first_group + group]; });
}

void pack_dense_column(const Problem& problem, std::span<const float> row, int64_t column, std::byte* bytes) {
  if (problem.weight_type == WeightType::f32) {
    scatter_column<float>(bytes, column, std::ssize(row), [&](int64_t k) { return row[k]; });
    return;
  }
  // A unit is two steps of k, each as the halves of four columns.
  const int64_t units = std::ssize(row) / 2;
  uint16_t* start = reinterpret_cast<uint16_t*>(bytes) + column / kBlockColumns * units * kBlockColumns * 2 +
                    column % kBlockColumns / 4 * 8 + column % 4;
  for (int64_t k = 0; k < std::ssize(row); ++k)
    start[k / 2 * kBlockColumns * 2 + k % 2 * 4] = half_from_float(row[k]);
}

void define_tensor_weights(const Problem& problem, Kernel& kernel) {
  const Tensor& w = problem.context.node.inputs[1];
  kernel.read("w", w).define("W_STRIDE", w.strides[w.rank() - (column_unit_k(problem) == 1 ? 2 : 1)]);
  kernel.address_function("matrix_start", {w.shape.begin(), w.shape.end() - 2},
                          {w.strides.begin(), w.strides.end() - 2}, w.offset);
}

}  // namespace

int64_t column_unit_k(const Problem& problem) {
  if (problem.weight_type != WeightType::tensor) {
    return problem.weight_type == WeightType::q4 ? 8 : problem.weight_type == WeightType::f16 ? 2 : 1;
  }
  const Tensor& w = problem.context.node.inputs[1];
  return w.packed_along(w.rank() - 1) ? 1 : 4;
}

WeightLayout column_layout(const Problem& problem) {
  return {.name = "columns",
          .bytes =
              [problem](int64_t columns) {
                const ColumnArrays arrays = column_arrays(problem, columns);
                return arrays.weights + arrays.scales + arrays.zeros;
              },
          .pack =
              [problem](int64_t first, int64_t columns, std::span<std::byte> bytes) {
                const ColumnArrays arrays = column_arrays(problem, columns);
                parallel_for(ceil_div(columns, kBlockColumns), [&](size_t block) {
                  std::vector<float> row(problem.op.dense ? arrays.packed_k : 0);
                  const int64_t begin = static_cast<int64_t>(block) * kBlockColumns;
                  for (int64_t column = begin; column < std::min(columns, begin + kBlockColumns); ++column) {
                    if (problem.op.quantized) {
                      const auto [product, source] = problem.source(first + column);
                      pack_q4_column(*product->quantized, arrays, source, column, bytes.data());
                    } else {
                      problem.dense_row(first + column, row);
                      pack_dense_column(problem, row, column, bytes.data());
                    }
                  }
                });
              },
          .define =
              [problem](Kernel& kernel, int64_t columns, int64_t start) {
                kernel.define("UNIT_K", column_unit_k(problem));
                if (problem.weight_type == WeightType::tensor) return define_tensor_weights(problem, kernel);
                const ColumnArrays arrays = column_arrays(problem, columns);
                kernel.define("PACKED_K", arrays.packed_k)
                    .define("WEIGHTS_START", start)
                    .define("SCALES_START", start + arrays.weights);
                if (arrays.half_scales) kernel.define("HALF_SCALES", 1);
                if (arrays.zeros > 0) kernel.define("ZEROS_START", start + arrays.weights + arrays.scales);
              }};
}

}  // namespace archtune::product
