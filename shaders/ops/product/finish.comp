#version 450
// Adds up the partial sums of a product whose k was split over workgroups, always in the same order.
#include "kernel.glsl"
#include "ops/product/output.glsl"

layout(binding = SCRATCH_BINDING, std430) readonly restrict buffer PartialSums { vec4 partial_sums[]; };

void main() {
  int quads = CEIL_DIV(COLUMNS, 4);
  if (thread_index() >= BATCHES * M * quads) return;
  int row = DIV(thread_index(), quads), column = MOD(thread_index(), quads) * 4;
  vec4 sum = vec4(0);
  [[unroll]] for (int split = 0; split < SPLIT; ++split) sum += partial_sums[output_address(split * BATCHES * M + row, column) >> 2];
  put(0, row, column, finish(row, column, sum));
}
