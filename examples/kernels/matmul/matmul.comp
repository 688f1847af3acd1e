#version 450
// C = A B through tiles in shared memory. Every parameter is a specialization constant, so an app can
// ship one SPIR-V module and set them from a plan.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x_id = 0, local_size_y_id = 1) in;
// Each thread makes ROWS x COLUMNS of C; each step takes DEPTH of the inner axis.
layout(constant_id = 2) const uint ROWS = 1;
layout(constant_id = 3) const uint COLUMNS = 1;
layout(constant_id = 4) const uint DEPTH = 8;

layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };
layout(push_constant) uniform Sizes { uint m, n, k; };

const uint THREADS = gl_WorkGroupSize.x * gl_WorkGroupSize.y;
const uint TILE_M = gl_WorkGroupSize.y * ROWS;
const uint TILE_N = gl_WorkGroupSize.x * COLUMNS;
shared float tile_a[TILE_M * DEPTH];
shared float tile_b[DEPTH * TILE_N];

void main() {
  uvec2 corner = gl_WorkGroupID.xy * uvec2(TILE_N, TILE_M);
  uvec2 own = gl_LocalInvocationID.xy;
  float sums[ROWS * COLUMNS];
  [[unroll]] for (uint i = 0; i < ROWS * COLUMNS; ++i) sums[i] = 0;

  for (uint start = 0; start < k; start += DEPTH) {
    for (uint i = gl_LocalInvocationIndex; i < TILE_M * DEPTH; i += THREADS) {
      uint row = corner.y + i / DEPTH, inner = start + i % DEPTH;
      tile_a[i] = row < m && inner < k ? a[row * k + inner] : 0;
    }
    for (uint i = gl_LocalInvocationIndex; i < DEPTH * TILE_N; i += THREADS) {
      uint inner = start + i / TILE_N, column = corner.x + i % TILE_N;
      tile_b[i] = inner < k && column < n ? b[inner * n + column] : 0;
    }
    barrier();
    for (uint inner = 0; inner < DEPTH; ++inner) {
      [[unroll]] for (uint i = 0; i < ROWS * COLUMNS; ++i) {
        sums[i] += tile_a[(own.y * ROWS + i / COLUMNS) * DEPTH + inner] *
                   tile_b[inner * TILE_N + i % COLUMNS * gl_WorkGroupSize.x + own.x];
      }
    }
    barrier();
  }

  [[unroll]] for (uint i = 0; i < ROWS * COLUMNS; ++i) {
    uint row = corner.y + own.y * ROWS + i / COLUMNS;
    uint column = corner.x + i % COLUMNS * gl_WorkGroupSize.x + own.x;
    if (row < m && column < n) c[row * n + column] = sums[i];
  }
}
