#version 450
// A product of few rows, whose time is that of reading the weights once. A thread takes four columns and
// a slice of k, a chunk at a time; the slices' sums meet in shared memory.
#include "kernel.glsl"
#include "ops/product/tile.glsl"
#include "ops/product/columns.glsl"

#define QUADS (TILE_N / 4)
#define SLICES (GROUP_THREADS / QUADS)
#define UNITS (CHUNK_K / UNIT_K)

shared vec4 slice_sums[TILE_M][GROUP_THREADS];

void main() {
  if (group_index() >= GROUPS) return;
  Tile tile = tile_numbered(group_index());
  int column = MOD(local_index(), QUADS) * 4, slice = DIV(local_index(), QUADS);
  Row rows[TILE_M];
  vec4 sums[TILE_M];
  [[unroll]] for (int r = 0; r < TILE_M; ++r) {
    rows[r] = row_in(tile, r);
    sums[r] = vec4(0);
  }

  [[dont_unroll]] for (int stage = 0; stage < STAGES; ++stage) {
    int first_k = ((tile.split * STAGES + stage) * CHUNKS * SLICES + slice) * CHUNK_K;
    if (!K_IS_WHOLE && first_k >= K) break;
    Unit units[CHUNKS][UNITS];
    Scaling scalings[CHUNKS];
    [[unroll]] for (int c = 0; c < CHUNKS; ++c) {
      int k = first_k + c * SLICES * CHUNK_K;
      [[unroll]] for (int u = 0; u < UNITS; ++u) units[c][u] = fetch_unit(tile.batch, tile.column + column, k + u * UNIT_K);
      scalings[c] = fetch_scaling(tile.column + column, k);
    }
    [[unroll]] for (int c = 0; c < CHUNKS; ++c) {
      vec4 unscaled[TILE_M];
      [[unroll]] for (int r = 0; r < TILE_M; ++r) unscaled[r] = vec4(0);
      [[unroll]] for (int step = 0; step < CHUNK_K; step += 4) {
        int k = first_k + c * SLICES * CHUNK_K + step;
        mat4 weights;
        [[unroll]] for (int i = 0; i < 4; ++i) weights[i] = unit_value(units[c][(step + i) / UNIT_K], (step + i) % UNIT_K, scalings[c]);
        [[unroll]] for (int r = 0; r < TILE_M; ++r) {
          vec4 x = clean_quad(fetch_quad(rows[r], k), k);
          [[unroll]] for (int i = 0; i < 4; ++i) unscaled[r] += weights[i] * x[i];
        }
      }
      [[unroll]] for (int r = 0; r < TILE_M; ++r) sums[r] += unscaled[r] * scalings[c].scale;
    }
  }

  // Eight slices become one at each barrier.
  [[unroll]] for (int slices = SLICES; slices > 1; slices = max(slices / 8, 1)) {
    int left = max(slices / 8, 1);
    if (slice >= left && slice < slices) {
      [[unroll]] for (int r = 0; r < TILE_M; ++r) slice_sums[r][local_index()] = sums[r];
    }
    barrier();
    if (slice < left) {
      [[unroll]] for (int other = 1; other < 8; ++other) {
        if (other * left >= slices) break;
        [[unroll]] for (int r = 0; r < TILE_M; ++r) sums[r] += slice_sums[r][local_index() + other * left * QUADS];
      }
    }
  }
#if JOINED == 2
  if (slice == 0) {
    [[unroll]] for (int r = 0; r < TILE_M; ++r) slice_sums[r][local_index()] = sums[r];
  }
  barrier();
#endif
  if (slice != 0 || MOD(local_index(), JOINED) != 0) return;
  [[unroll]] for (int r = 0; r < TILE_M; ++r) {
    vec4 joined[JOINED];
    [[unroll]] for (int j = 0; j < JOINED; ++j) joined[j] = j == 0 ? sums[r] : slice_sums[r][local_index() + j];
    put_in(tile, r, column, finish_in(tile, r, column, joined));
  }
}
