// The variant for few rows; see shaders/ops/product/vector.comp.
#include <algorithm>

#include "vkbackend/ops/product/problem.h"

namespace archtune::product {

Variant vector_variant(const SharedProblem& problem) {
  // A chunk is four 16-byte loads a thread, and for int4 weights has one scale.
  const int64_t unit_k = column_unit_k(*problem);
  const int64_t chunk_k = problem->weight_type == WeightType::tensor ? 4 : 4 * unit_k;
  enum { kRows, kThreads, kColumns, kChunks, kSplit };
  const auto tiling_of = [chunk_k](Values v) {
    return Tiling{v[kThreads], v[kRows], v[kColumns], v[kThreads] / (v[kColumns] / 4) * v[kChunks] * chunk_k,
                  v[kSplit]};
  };
  return {.name = "vector",
          .parameters = {{"rows", {8, 4, 2, 1}},
                         {"threads", {256, 128, 64, 512, 1024}},
                         {"columns", {32, 16, 8, 64}},
                         {"chunks", {1, 2, 4}},
                         {"split", {1, 2, 4, 8}}},
          .constants_layout = "columns",
          .estimate =
              [problem, tiling_of, chunk_k](Values v) {
                const Tiling tiling = tiling_of(v);
                auto estimate = problem->estimate(tiling, v[kRows] * v[kThreads] * 16);
                if (!estimate) return estimate;
                Work& work = estimate->main;
                const auto& now = problem->now;
                const double weights = static_cast<double>(work.groups) * tiling.columns * tiling.stage_k *
                                       problem->stages(tiling);
                const double decoding = problem->weight_type == WeightType::q4    ? 3.2
                                        : problem->weight_type == WeightType::f16 ? 1.5
                                                                                  : 0.3;
                work.instructions = weights * (decoding + 1.1 * tiling.rows) +
                                    40.0 * work.groups * tiling.threads * (1 + tiling.rows);
                // Every thread reads x for itself, from the first cache.
                work.shared_traffic_bytes =
                    weights / 4 * tiling.rows * 4 / 2 + 32.0 * work.groups * tiling.threads * tiling.rows;
                work.registers = 28 + 20 * v[kChunks] + 10 * tiling.rows;
                // Compilers tend to move each of a chunk's loads down to where it is used.
                work.round_trips = 1 + 4 * v[kChunks] * problem->stages(tiling);
                work.barriers = 3;
                estimate->sensible = estimate->sensible && now.m <= 32 && tiling.rows < 2 * now.m &&
                                     4 * tiling.rows >= now.m &&
                                     tiling.stage_k < 2 * std::max(now.k, 8 * chunk_k) &&
                                     tiling.rows * v[kChunks] * chunk_k <= 256;
                return estimate;
              },
          .kernels =
              [problem, tiling_of, chunk_k](Values v) {
                return problem->kernels(
                    "ops/product/vector.comp", tiling_of(v), column_layout(*problem),
                    [&](Kernel& kernel) { kernel.define("CHUNK_K", chunk_k).define("CHUNKS", v[kChunks]); });
              }};
}

}  // namespace archtune::product
