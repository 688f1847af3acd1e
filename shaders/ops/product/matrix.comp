#version 450
// A product on the matrix units, computed transposed: the weights are the A operand, straight from memory,
// and the rows of x are the B operand, through two buffers of shared memory. Subgroups divide the tile's
// columns, its rows and each stage's k; each sums FRAGMENTS_N by FRAGMENTS_M fragments in fp32.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#include "kernel.glsl"
#include "ops/product/tile.glsl"
#include "ops/product/fragments.glsl"
#include "ops/product/octets.glsl"

#define RowFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_M, gl_MatrixUseB>
#define SumFragment coopmat<float, gl_ScopeSubgroup, FRAGMENT_N, FRAGMENT_M, gl_MatrixUseAccumulator>

#define STEPS (STAGE_K / SUBGROUPS_K / STEP_K)
#define ROW_OCTETS (STAGE_K / 8)
#define X_ITEMS (STAGED_ROWS * ROW_OCTETS)
#define X_LOADS CEIL_DIV(X_ITEMS, GROUP_THREADS)
// Odd pitches put neighbouring rows in different banks.
#define STAGE_PITCH (ROW_OCTETS + 1)
#define SUMS_PITCH (TILE_N / 4 + 1)

// First the stages of x, and then the sums on their way out.
shared uvec4 staged[SHARED_BYTES / 16];

Tile tile;
int own_n, own_m, own_k;
Row rows[X_LOADS];
Octet next_x[X_LOADS];
Step next_w[STEPS][FRAGMENTS_N];
SumFragment sums[FRAGMENTS_M][FRAGMENTS_N];

int item(int load) { return load * GROUP_THREADS + local_index(); }
bool has_item(int load, int items) { return (load + 1) * GROUP_THREADS <= items || item(load) < items; }

void fetch_stage(int stage) {
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) {
    if (has_item(i, X_ITEMS)) next_x[i] = fetch_octet(rows[i], stage * STAGE_K + MOD(item(i), ROW_OCTETS) * 8);
  }
  [[unroll]] for (int s = 0; s < STEPS; ++s) {
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) {
      next_w[s][n] = fetch_step(DIV(tile.column, FRAGMENT_N) + own_n * FRAGMENTS_N + n, (stage * SUBGROUPS_K + own_k) * STEPS + s);
    }
  }
}

void store_stage(int stage, int start) {
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) {
    int octet = MOD(item(i), ROW_OCTETS);
    if (has_item(i, X_ITEMS)) {
      staged[start + DIV(item(i), ROW_OCTETS) * STAGE_PITCH + octet] = clean_octet(next_x[i], stage * STAGE_K + octet * 8);
    }
  }
}

void multiply_stage(Step steps[STEPS][FRAGMENTS_N], int start) {
  start += own_m * FRAGMENTS_M * FRAGMENT_M * STAGE_PITCH + own_k * STEPS * STEP_K / 8;
  [[unroll]] for (int f = 0; f < STEPS * STEP_FRAGMENTS; ++f) {
    WeightFragment weights[FRAGMENTS_N];
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) weights[n] = unpack_fragment(steps[f / STEP_FRAGMENTS][n], f % STEP_FRAGMENTS);
    [[unroll]] for (int m = 0; m < FRAGMENTS_M; ++m) {
      RowFragment x;
      coopMatLoad(x, staged, start + m * FRAGMENT_M * STAGE_PITCH + f * FRAGMENT_K / 8, STAGE_PITCH, gl_CooperativeMatrixLayoutColumnMajor);
      [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) sums[m][n] = coopMatMulAdd(weights[n], x, sums[m][n]);
    }
  }
}

// One fragment of rows from each subgroup at a time, so that whole rows of the tile leave together.
void emit_sums() {
  const int rows_at_once = SUBGROUPS_M * FRAGMENT_M, items = min(rows_at_once, STAGED_ROWS) * TILE_N / 4;
  [[unroll]] for (int m = 0; m < FRAGMENTS_M; ++m) {
    barrier();
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) {
      int start = (own_k * rows_at_once + own_m * FRAGMENT_M) * SUMS_PITCH + (own_n * FRAGMENTS_N + n) * FRAGMENT_N / 4;
      coopMatStore(sums[m][n], staged, start, SUMS_PITCH, gl_CooperativeMatrixLayoutColumnMajor);
    }
    barrier();
    [[unroll]] for (int i = 0; i < CEIL_DIV(items, GROUP_THREADS); ++i) {
      if (!has_item(i, items)) continue;
      int row = DIV(item(i), TILE_N / 4), quad = MOD(item(i), TILE_N / 4);
      vec4 sum = uintBitsToFloat(staged[row * SUMS_PITCH + quad]);
      [[unroll]] for (int k = 1; k < SUBGROUPS_K; ++k) sum += uintBitsToFloat(staged[(k * rows_at_once + row) * SUMS_PITCH + quad]);
      emit_in(tile, (DIV(row, FRAGMENT_M) * FRAGMENTS_M + m) * FRAGMENT_M + MOD(row, FRAGMENT_M), quad * 4, sum);
    }
  }
}

void main() {
  if (group_index() >= GROUPS) return;
  tile = own_tile();
  own_n = MOD(gl_SubgroupID, SUBGROUPS_N);
  own_m = MOD(DIV(gl_SubgroupID, SUBGROUPS_N), SUBGROUPS_M);
  own_k = MOD(DIV(gl_SubgroupID, SUBGROUPS_N * SUBGROUPS_M), SUBGROUPS_K);
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) rows[i] = row_in(tile, DIV(item(i), ROW_OCTETS));
  [[unroll]] for (int m = 0; m < FRAGMENTS_M; ++m) {
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) sums[m][n] = SumFragment(0.0);
  }

  int first = tile.split * STAGES;
  fetch_stage(first);
  [[dont_unroll]] for (int stage = 0; stage < STAGES; ++stage) {
    int start = (stage & 1) * TILE_M * STAGE_PITCH;
    store_stage(first + stage, start);
    Step steps[STEPS][FRAGMENTS_N] = next_w;
    if (stage + 1 < STAGES) fetch_stage(first + stage + 1);
    barrier();
    multiply_stage(steps, start);
  }
  emit_sums();
}
