// The register-tiled variant, for any GPU; see shaders/ops/product/tiled.comp.
#include <algorithm>

#include "support/numbers.h"
#include "vkbackend/ops/product/problem.h"

namespace archtune::product {
namespace {

struct TiledSetting {
  explicit TiledSetting(Values v)
      : thread_m(v[2]), thread_n(v[3]), tiling{v[0] / thread_m * (v[1] / thread_n), v[0], v[1], v[4], v[5]} {}

  int64_t stage_bytes() const { return 4 * tiling.stage_k * (tiling.rows + 4 + tiling.columns); }
  /// A second buffer saves a barrier in each stage.
  int64_t buffers(const Capabilities& can) const { return 2 * stage_bytes() <= can.max_shared_bytes ? 2 : 1; }

  int64_t thread_m, thread_n;
  Tiling tiling;
};

std::optional<Estimate> estimate_tiled(const Problem& problem, const TiledSetting& setting) {
  const auto& [thread_m, thread_n, tiling] = setting;
  if (thread_n < 4 * problem.joined) return std::nullopt;
  const int64_t buffers = setting.buffers(problem.context.can());
  auto estimate = problem.estimate(tiling, buffers * setting.stage_bytes());
  if (!estimate) return estimate;
  Work& work = estimate->main;
  const double steps = static_cast<double>(work.groups) * tiling.stage_k * problem.stages(tiling);
  // No sums are made while a stage is stored, so an element costs far more than its own instructions.
  const double staging =
      tiling.rows * (problem.op.window ? 42.0 : 40.0) + tiling.columns * (problem.op.quantized ? 24.0 : 12.0);
  work.instructions =
      steps * (tiling.threads * (thread_m * thread_n + (thread_m + thread_n) / 4.0) + staging) +
      static_cast<double>(work.groups) * tiling.threads * (60 + 3 * thread_m * thread_n);
  // Neighbouring threads read the same values, which shared memory broadcasts.
  work.shared_traffic_bytes =
      steps * 4 * (tiling.threads * (thread_m + thread_n) / 2.0 + tiling.rows + tiling.columns);
  const int64_t prefetched = ceil_div(tiling.stage_k * (tiling.rows + tiling.columns), tiling.threads);
  work.registers = 30 + thread_m * thread_n + thread_m + 2 * thread_n + prefetched;
  work.independence = thread_m * thread_n / 4.0;
  work.barriers *= 3 - buffers;
  estimate->sensible = estimate->sensible && tiling.threads >= 32 && tiling.threads <= 512 &&
                       prefetched <= 48 && tiling.rows < 2 * std::max<int64_t>(problem.now.m, 16) &&
                       tiling.columns < 2 * std::max<int64_t>(problem.now.n, 32) &&
                       tiling.stage_k < 2 * std::max<int64_t>(problem.now.k, 8);
  return estimate;
}

}  // namespace

Variant tiled_variant(const SharedProblem& problem) {
  return {.name = "tiled",
          .parameters = {{"rows", {64, 32, 16, 128, 256}},
                         {"columns", {64, 32, 128, 256}},
                         {"thread_rows", {4, 8, 2, 16}},
                         {"thread_columns", {4, 8}},
                         {"depth", {16, 8, 32}},
                         {"split", kSplits}},
          .constants_layout = "columns",
          .estimate = [problem](Values values) { return estimate_tiled(*problem, TiledSetting(values)); },
          .kernels =
              [problem](Values values) {
                const TiledSetting setting(values);
                return problem->kernels(
                    "ops/product/tiled.comp", setting.tiling, column_layout(*problem), [&](Kernel& kernel) {
                      kernel.define("THREAD_M", setting.thread_m).define("THREAD_N", setting.thread_n);
                      kernel.define("BUFFERS", setting.buffers(problem->context.can()));
                    });
              }};
}

}  // namespace archtune::product
