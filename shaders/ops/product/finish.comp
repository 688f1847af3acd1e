#version 450
// Adds up the partial sums of a product whose k was split over workgroups, always in the same order.
#include "kernel.glsl"
#include "ops/product/output.glsl"

layout(binding = SCRATCH_BINDING, std430) readonly restrict buffer PartialSums { vec4 partial_sums[]; };

void main() {
  int quads = CEIL_DIV(COLUMNS, 4 * JOINED);
  if (thread_index() >= BATCHES * M * quads) return;
  int row = DIV(thread_index(), quads), column = MOD(thread_index(), quads) * 4 * JOINED;
  vec4 sums[JOINED];
  [[unroll]] for (int j = 0; j < JOINED; ++j) {
    sums[j] = vec4(0);
    [[unroll]] for (int split = 0; split < SPLIT; ++split) sums[j] += partial_sums[(sum_address(split * BATCHES * M + row, column) >> 2) + j];
  }
  put(0, row, column, finish(row, column, sums));
}
