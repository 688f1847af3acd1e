// The variant for matrix units; see shaders/ops/product/matrix.comp.
#include <algorithm>

#include "support/numbers.h"
#include "vkbackend/ops/product/fragment_layout.h"

namespace archtune::product {
namespace {

/// What every setting of one node shares.
struct MatrixProblem {
  SharedProblem problem;
  FragmentLayout layout;
  /// How many rows of x one instruction can take, the most first.
  std::vector<int64_t> fragment_heights;
  /// A lone row is staged once and stands for all of a fragment's, which leaves room for deeper stages.
  bool one_row = problem->m.max() == 1;
};

struct MatrixSetting {
  MatrixSetting(const MatrixProblem& matrix, Values v)
      : subgroup_rows(v[0]),
        subgroup_columns(v[1]),
        subgroups_n(v[2]),
        subgroups_m(v[3]),
        subgroups_k(v[4]),
        depth(v[5]),
        overlap(v[7]),
        one_row(matrix.one_row),
        tiling{subgroups_n * subgroups_m * subgroups_k * matrix.layout.order().lanes,
               subgroup_rows * subgroups_m, subgroup_columns * subgroups_n, depth * subgroups_k, v[6]} {
    const auto height = std::ranges::find_if(matrix.fragment_heights,
                                             [&](int64_t rows) { return subgroup_rows % rows == 0; });
    if (height != matrix.fragment_heights.end()) fragment_m = *height;
  }

  int64_t shared_bytes() const {
    const int64_t stages = 2 * (one_row ? 1 : tiling.rows) * (tiling.stage_k / 8 + 1);
    const int64_t sums = subgroups_k * subgroups_m * fragment_m * (tiling.columns / 4 + 1);
    return 16 * std::max(stages, sums);
  }

  int64_t subgroup_rows, subgroup_columns, subgroups_n, subgroups_m, subgroups_k, depth, overlap;
  bool one_row;
  Tiling tiling;
  int64_t fragment_m = 0;
};

/// Whether the subgroups' tiles and their arrangement, the first five parameters, suit the problem.
bool has_sensible_tile(const MatrixProblem& matrix, const MatrixSetting& setting) {
  const Tiling& tiling = setting.tiling;
  const auto& now = matrix.problem->now;
  const int64_t subgroups = setting.subgroups_n * setting.subgroups_m * setting.subgroups_k;
  if (subgroups < 2 || subgroups > 16 || (setting.subgroups_k > 1 && setting.subgroups_m > 1)) return false;
  const int64_t padded_m = round_up(now.m, matrix.fragment_heights.back());
  // Rows cost the matrix units little next to fetching weights for them, so a subgroup takes many.
  const bool reuses_weights =
      setting.subgroup_rows >= std::min<int64_t>(padded_m / 4, now.n * now.k > 4 * kMiB ? 32 : 16);
  return reuses_weights && 2 * round_up(now.m, tiling.rows) < 3 * padded_m &&
         tiling.columns < 2 * std::max<int64_t>(now.n, 32);
}

std::optional<Estimate> estimate_matrix(const MatrixProblem& matrix, const MatrixSetting& setting) {
  const Problem& problem = *matrix.problem;
  const FragmentOrder& order = matrix.layout.order();
  const Tiling& tiling = setting.tiling;
  if (setting.fragment_m == 0 || setting.subgroup_columns % order.rows != 0 ||
      setting.depth % matrix.layout.step_k() != 0) {
    return std::nullopt;
  }
  // The first fragment of rows must not also be the last.
  if (setting.overlap != 0 && setting.subgroup_rows < 2 * setting.fragment_m) return std::nullopt;
  auto estimate = problem.estimate(tiling, setting.shared_bytes());
  if (!estimate) return estimate;

  Work& work = estimate->main;
  const auto& now = problem.now;
  const int64_t staged_rows = std::min(tiling.rows, now.m);
  const int64_t fragments_n = setting.subgroup_columns / order.rows;
  const int64_t weight_registers =
      fragments_n * setting.depth / matrix.layout.step_k() * matrix.layout.step_registers();
  const int64_t x_registers =
      ceil_div(staged_rows * tiling.stage_k / 8, tiling.threads) * (2 * device_size_of(problem.x.dtype) + 1);
  const int64_t sum_registers = setting.subgroup_rows * setting.subgroup_columns / order.lanes;
  // Dense weights are multiplied where they landed; int4 ones need room to be unpacked.
  work.registers = 20 + sum_registers * 6 / 5 + x_registers * (2 + setting.overlap) / 2 +
                   (problem.op.quantized ? 2 * weight_registers + fragments_n * order.elements_per_lane / 2
                                         : weight_registers * 3 / 2);

  const double steps = static_cast<double>(work.groups) * tiling.stage_k * problem.stages(tiling);
  const double tile_sums =
      static_cast<double>(work.groups) * setting.subgroups_k * tiling.rows * tiling.columns;
  const double weights = steps * tiling.columns * setting.subgroups_m;
  work.matrix_operations = 2 * steps * tiling.rows * tiling.columns;
  work.instructions = weights * (problem.op.quantized ? 2.5 : 0.7) +
                      steps * staged_rows * (problem.op.window ? 2.5 : 1) + 3 * tile_sums +
                      80.0 * work.groups * tiling.threads;
  work.shared_traffic_bytes = 2 * steps * (staged_rows + tiling.rows * setting.subgroups_n) +
                              weights * problem.weight_bytes_each() + 8 * tile_sums;
  const int64_t store_barriers = 2 * setting.subgroup_rows / setting.fragment_m;
  work.barriers = work.barriers / (1 + setting.overlap) + store_barriers;

  const bool wastes_little =
      2 * problem.stages(tiling) * tiling.stage_k * tiling.split <= 3 * round_up(now.k, 64);
  estimate->sensible = estimate->sensible && has_sensible_tile(matrix, setting) && wastes_little &&
                       work.registers <= 288 &&
                       std::min<int64_t>(work.registers, 256) * tiling.threads <= 65536 &&
                       (setting.overlap == 0 || (sum_registers >= 64 && problem.stages(tiling) >= 8));
  return estimate;
}

bool lies_in_octets(const Problem& problem) {
  const Tensor& x = problem.x;
  const int packed = problem.op.window ? 1 : x.rank() - 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis != packed && x.shape[axis] != 1 && !x.strides[axis].divisible_by(8)) return false;
  }
  return x.offset.divisible_by(8) && problem.pitch.divisible_by(8);
}

std::vector<Kernel> matrix_kernels(const MatrixProblem& matrix, const MatrixSetting& setting) {
  const Problem& problem = *matrix.problem;
  return problem.kernels(
      "ops/product/matrix.comp", setting.tiling, matrix.layout.as_weight_layout(), [&](Kernel& kernel) {
        kernel.with_full_subgroups()
            .define("FRAGMENT_M", setting.fragment_m)
            .define("SHARED_BYTES", setting.shared_bytes());
        kernel.define("FRAGMENTS_M", setting.subgroup_rows / setting.fragment_m);
        kernel.define("FRAGMENTS_N", setting.subgroup_columns / matrix.layout.order().rows);
        kernel.define("SUBGROUPS_M", setting.subgroups_m)
            .define("SUBGROUPS_N", setting.subgroups_n)
            .define("SUBGROUPS_K", setting.subgroups_k);
        kernel.define("OVERLAP", setting.overlap).define("ONE_ROW", matrix.one_row ? 1 : 0);
        kernel.define("STAGED_ROWS", std::min(setting.tiling.rows, problem.m.max()));
        if (problem.x.dtype == DType::f16) kernel.define("X_IS_HALF", 1);
        if (lies_in_octets(problem)) kernel.define("X_IN_OCTETS", 1);
      });
}

}  // namespace

std::optional<Variant> matrix_variant(const SharedProblem& problem) {
  const auto layout = FragmentLayout::find(*problem);
  if (!layout) return std::nullopt;
  const auto matrix = std::make_shared<MatrixProblem>(MatrixProblem{problem, *layout});
  for (const MatrixShape& shape : problem->context.can().matrix_shapes) {
    if (shape == MatrixShape{layout->order().rows, shape.n, layout->order().columns})
      matrix->fragment_heights.push_back(shape.n);
  }
  std::ranges::sort(matrix->fragment_heights, std::greater<>());
  return Variant{.name = "matrix",
                 .parameters = {{"subgroup_rows", {64, 32, 16, 8, 48, 80, 96, 128}},
                                {"subgroup_columns", {32, 16, 64, 8}},
                                {"subgroups_n", {4, 2, 1, 8}},
                                {"subgroups_m", {1, 2, 4}},
                                {"subgroups_k", {1, 2, 4, 8, 16}},
                                {"depth", {64, 32, 128, 256}},
                                {"split", kSplits},
                                {"overlap", {0, 1}}},
                 .constants_layout = "fragments",
                 .estimate = [matrix](Values values) { return estimate_matrix(*matrix, {*matrix, values}); },
                 .kernels = [matrix](Values values) { return matrix_kernels(*matrix, {*matrix, values}); },
                 .may_be_default = problem->context.device.info().type != "cpu",
                 .screen = [matrix](Values values) { return has_sensible_tile(*matrix, {*matrix, values}); },
                 .screened = 5};
}

}  // namespace archtune::product
