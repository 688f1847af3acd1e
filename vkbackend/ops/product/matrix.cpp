// The variant for matrix units; see shaders/ops/product/matrix.comp.
#include <algorithm>

#include "support/numbers.h"
#include "vkbackend/ops/product/fragment_layout.h"

namespace archtune::product {
namespace {

/// What most GPUs have. It prunes the space and says which groups fill a core; occupancy uses the measured
/// figure.
constexpr int64_t kCoreRegisters = 65536;

/// What every setting of one node shares.
struct MatrixProblem {
  SharedProblem problem;
  FragmentLayout layout;
  /// How many rows of x one instruction can take, the most first.
  std::vector<int64_t> fragment_heights;
  /// A lone row is staged once and stands for all of a fragment's, which leaves room for deeper stages.
  bool one_row = problem->m.max() == 1;
  /// A CPU's driver has no matrix units, and takes very long to compile much of their code.
  bool imitated = problem->context.device.info().type == "cpu";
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
        unroll(v[8]),
        one_row(matrix.one_row),
        tiling{subgroups_n * subgroups_m * subgroups_k * matrix.layout.order().lanes,
               subgroup_rows * subgroups_m,
               subgroup_columns * subgroups_n,
               depth * subgroups_k,
               v[6],
               v[9]} {
    const auto height = std::ranges::find_if(matrix.fragment_heights,
                                             [&](int64_t rows) { return subgroup_rows % rows == 0; });
    if (height != matrix.fragment_heights.end()) fragment_m = *height;
  }

  int64_t shared_bytes() const {
    const int64_t stages = 2 * (one_row ? 1 : tiling.rows) * (tiling.stage_k / 8 + 1);
    const int64_t sums = subgroups_k * subgroups_m * subgroups_n * fragment_m * (subgroup_columns / 4 + 1);
    return 16 * std::max(stages, sums);
  }

  int64_t subgroup_rows, subgroup_columns, subgroups_n, subgroups_m, subgroups_k, depth, overlap, unroll;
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

int64_t sum_registers(const MatrixProblem& matrix, const MatrixSetting& setting) {
  return setting.subgroup_rows * setting.subgroup_columns / matrix.layout.order().lanes;
}

int64_t live_registers(const MatrixProblem& matrix, const MatrixSetting& setting) {
  const Problem& problem = *matrix.problem;
  const FragmentOrder& order = matrix.layout.order();
  const Tiling& tiling = setting.tiling;
  const int64_t fragments_n = setting.subgroup_columns / order.rows;
  const int64_t weights =
      fragments_n * setting.depth / matrix.layout.step_k() * matrix.layout.step_registers();
  const int64_t x = ceil_div(std::min(tiling.rows, problem.now.m) * tiling.stage_k / 8, tiling.threads) *
                    (2 * device_size_of(problem.x.dtype) + 1);
  // Dense weights are multiplied where they landed; int4 ones need room to be unpacked.
  return 20 + sum_registers(matrix, setting) * 6 / 5 + x * (setting.overlap == 1 ? 3 : 2) / 2 +
         (problem.op.quantized ? 2 * weights + fragments_n * order.elements_per_lane / 2 : weights * 3 / 2) +
         (setting.unroll - 1) * (weights + x) / 4;
}

bool fills_core(int64_t registers, const Tiling& tiling) {
  return 2 * registers * tiling.threads > kCoreRegisters;
}

/// See Variant::screen.
size_t screen_matrix(const MatrixProblem& matrix, const MatrixSetting& setting) {
  enum : size_t { kNone = 0, kTile = 5, kDepth, kSplit, kOverlap, kUnroll, kTurns };
  const Problem& problem = *matrix.problem;
  const Tiling& tiling = setting.tiling;
  if (!has_sensible_tile(matrix, setting)) return kTile;
  if (setting.shared_bytes() > problem.context.can().max_shared_bytes) return kDepth;
  const int64_t stages = problem.stages(tiling);
  if (2 * stages * tiling.stage_k * tiling.split > 3 * round_up(problem.now.k, 64)) return kSplit;
  // Overlapping and unrolling lengthen the code, and pay only in a long enough loop.
  const int64_t sums = sum_registers(matrix, setting);
  if (setting.overlap > 0 && (sums < 64 || stages < 8)) return kOverlap;
  if (setting.overlap == 2 && sums * setting.depth < int64_t{128} * 64) return kOverlap;
  if (setting.unroll > 1 && (problem.op.quantized || stages < 4 || matrix.imitated)) return kUnroll;
  if (tiling.turns > 1 && (setting.overlap == 0 || tiling.split > 1)) return kTurns;
  const int64_t registers = live_registers(matrix, setting);
  if (registers > 288 || std::min<int64_t>(registers, 256) * tiling.threads > kCoreRegisters) return kUnroll;
  return tiling.turns > 1 && !fills_core(registers, tiling) ? kTurns : kNone;
}

std::optional<Estimate> estimate_matrix(const MatrixProblem& matrix, const MatrixSetting& setting) {
  const Problem& problem = *matrix.problem;
  const Tiling& tiling = setting.tiling;
  if (setting.fragment_m == 0 || setting.subgroup_columns % matrix.layout.order().rows != 0 ||
      setting.depth % matrix.layout.step_k() != 0) {
    return std::nullopt;
  }
  // The first fragment of rows must not also be the last.
  if (setting.overlap != 0 && setting.subgroup_rows < 2 * setting.fragment_m) return std::nullopt;
  auto estimate = problem.estimate(tiling, setting.shared_bytes());
  if (!estimate) return estimate;

  Work& work = estimate->main;
  work.registers = live_registers(matrix, setting);
  const int64_t staged_rows = std::min(tiling.rows, problem.now.m);
  const int64_t stages = problem.stages(tiling) * tiling.turns;
  const double steps = static_cast<double>(work.groups) * tiling.stage_k * stages;
  const double tile_sums =
      static_cast<double>(work.groups) * tiling.turns * setting.subgroups_k * tiling.rows * tiling.columns;
  const double weights = steps * tiling.columns * setting.subgroups_m;
  const double each_weight = problem.op.quantized ? 2 : setting.unroll == 1 ? 0.4 : 0.25;
  // Between two groups that each fill a core, its matrix units idle for about this many steps of k.
  const double idle_steps =
      fills_core(work.registers, tiling) && setting.overlap != 0 ? 128.0 * work.groups : 0;
  work.matrix_operations = 2 * (steps + idle_steps) * tiling.rows * tiling.columns;
  work.instructions = weights * each_weight + steps * staged_rows * (problem.op.window ? 6 : 4) +
                      14 * tile_sums + (40.0 + 20 * stages) * work.groups * tiling.threads;
  work.shared_traffic_bytes = 2 * steps * (staged_rows + tiling.rows * setting.subgroups_n) +
                              weights * problem.weight_bytes_each() + 8 * tile_sums;
  // Unrolled, one stage's loads can start before the last one's have arrived.
  if (setting.unroll > 1) work.round_trips *= 0.65;
  // Without overlap the matrix units run dry at each barrier.
  const int64_t store_barriers = 2 * tiling.turns * setting.subgroup_rows / setting.fragment_m;
  work.barriers = work.barriers * (setting.overlap == 0 ? 6 : 1.5) + store_barriers;

  estimate->sensible =
      estimate->sensible && screen_matrix(matrix, setting) == 0 && (tiling.turns == 1 || work.groups >= 16);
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
        kernel.define("OVERLAP", setting.overlap)
            .define("UNROLL", setting.unroll)
            .define("ONE_ROW", matrix.one_row ? 1 : 0);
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
                                {"overlap", {0, 1, 2}},
                                {"unroll", {1, 2}},
                                {"turns", {1, 2, 4}}},
                 .constants_layout = "fragments",
                 .estimate = [matrix](Values values) { return estimate_matrix(*matrix, {*matrix, values}); },
                 .kernels = [matrix](Values values) { return matrix_kernels(*matrix, {*matrix, values}); },
                 .may_be_default = !matrix->imitated,
                 .screen = [matrix](Values values) { return screen_matrix(*matrix, {*matrix, values}); }};
}

}  // namespace archtune::product
