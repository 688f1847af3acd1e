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
#define FRAGMENTS_K (STEPS * STEP_FRAGMENTS)
#define ROW_OCTETS (STAGE_K / 8)
#define X_ITEMS (STAGED_ROWS * ROW_OCTETS)
#define X_LOADS CEIL_DIV(X_ITEMS, GROUP_THREADS)
#define SUBGROUP_QUADS (FRAGMENTS_N * FRAGMENT_N / 4)
// Odd pitches put neighbouring rows in different banks.
#define STAGE_PITCH (ROW_OCTETS + 1)
#define SUMS_PITCH (SUBGROUP_QUADS + 1)
#define ROW_STRIDE (ONE_ROW == 1 ? 0 : STAGE_PITCH)
#define ROW_OUTPUTS (SUBGROUP_QUADS / JOINED)

// First the stages of x, and then the sums on their way out.
shared uvec4 staged[SHARED_BYTES / 16];

Tile tile;
int own_n, own_m, own_k;
Row rows[X_LOADS];
Octet next_x[X_LOADS];
Step next_w[STEPS][FRAGMENTS_N];
SumFragment sums[FRAGMENTS_M][FRAGMENTS_N];

void fetch_x(int stage) {
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) {
    if (has_item(i, X_ITEMS)) next_x[i] = fetch_octet(rows[i], stage * STAGE_K + item_at(i, ROW_OCTETS).x * 8);
  }
}

void fetch_weights(int stage) {
  int first_fragment = DIV(tile.column, FRAGMENT_N) + own_n * FRAGMENTS_N;
  [[unroll]] for (int s = 0; s < STEPS; ++s) {
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) {
      next_w[s][n] = fetch_step(first_fragment + n, (stage * SUBGROUPS_K + own_k) * STEPS + s);
    }
  }
}

int buffer_start(int stage) { return ((stage - tile.split * STAGES) & 1) * (ONE_ROW == 1 ? 1 : TILE_M) * STAGE_PITCH; }

void store_x(int stage) {
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) {
    ivec2 item = item_at(i, ROW_OCTETS);
    if (has_item(i, X_ITEMS)) {
      staged[buffer_start(stage) + item.y * STAGE_PITCH + item.x] = clean_octet(next_x[i], stage * STAGE_K + item.x * 8);
    }
  }
}

int row_fragment_start(int stage, int m, int f) {
  return buffer_start(stage) + (own_m * FRAGMENTS_M + m) * FRAGMENT_M * ROW_STRIDE + (own_k * STEPS * STEP_K + f * FRAGMENT_K) / 8;
}
#define LOAD_ROWS(into, stage, m, f) \
  coopMatLoad(into, staged, row_fragment_start(stage, m, f), ROW_STRIDE, gl_CooperativeMatrixLayoutColumnMajor)

void add_products(WeightFragment weights[FRAGMENTS_N], RowFragment x, int m) {
  [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) sums[m][n] = coopMatMulAdd(weights[n], x, sums[m][n]);
}

// With OVERLAP the barrier comes before a stage's last products, and the next stage's first rows are loaded
// while those run, so the matrix units never wait for shared memory. That costs registers: at 1 x is fetched
// two stages ahead, and at 2, for stages long enough to hide the fetch, only one.
RowFragment first_rows;

void hand_over_to(int stage, int last) {
  store_x(stage);
  if (OVERLAP == 1) fetch_x(min(stage + 1, last));
  barrier();
  LOAD_ROWS(first_rows, stage, 0, 0);
}

void run_stage(int stage, int last, bool more) {
  Step steps[STEPS][FRAGMENTS_N] = next_w;
  int next = UNROLL == 1 ? stage + 1 : min(stage + 1, last);
  // Fetching before the barrier keeps the compiler from moving the loads down to where they are used.
  if (more && OVERLAP != 1) fetch_x(next);
  if (more) fetch_weights(next);
  if (OVERLAP == 0) barrier();
  [[unroll]] for (int f = 0; f < FRAGMENTS_K; ++f) {
    WeightFragment weights[FRAGMENTS_N];
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) weights[n] = unpack_fragment(steps[f / STEP_FRAGMENTS][n], f % STEP_FRAGMENTS);
    if (OVERLAP > 0 && f == 0) add_products(weights, first_rows, 0);
    [[unroll]] for (int m = 0; m < FRAGMENTS_M - 1; ++m) {
      if (OVERLAP > 0 && f == 0 && m == 0) continue;
      RowFragment x;
      LOAD_ROWS(x, stage, m, f);
      add_products(weights, x, m);
    }
    RowFragment x;
    LOAD_ROWS(x, stage, FRAGMENTS_M - 1, f);
    if (more && OVERLAP > 0 && f == FRAGMENTS_K - 1) hand_over_to(stage + 1, last);
    add_products(weights, x, FRAGMENTS_M - 1);
  }
  if (more && OVERLAP == 0) store_x(stage + 1);
}

void wait_for_team() {
  if (SUBGROUPS_K == 1) {
    subgroupBarrier();
  } else {
    barrier();
  }
}

// The subgroups that divide k are a team. It turns its sums into rows through shared memory, one fragment's
// rows at a time.
void emit_sums(Tile summed) {
  const int threads = SUBGROUPS_K * LANES, items = min(FRAGMENT_M, STAGED_ROWS) * ROW_OUTPUTS;
  const int passes = CEIL_DIV(items, threads), subgroup_share = FRAGMENT_M * SUMS_PITCH;
  int start = (own_m * SUBGROUPS_N + own_n) * SUBGROUPS_K * subgroup_share, member = own_k * LANES + int(gl_SubgroupInvocationID);
  barrier();
  [[unroll]] for (int m = 0; m < FRAGMENTS_M; ++m) {
    if (m > 0) wait_for_team();
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) {
      coopMatStore(sums[m][n], staged, start + own_k * subgroup_share + n * FRAGMENT_N / 4, SUMS_PITCH, gl_CooperativeMatrixLayoutColumnMajor);
    }
    wait_for_team();
    Finished values[passes];
    ivec2 places[passes];
    [[unroll]] for (int i = 0; i < passes; ++i) {
      if (!has_item(i, items, member, threads)) continue;
      ivec2 item = item_at(i, ROW_OUTPUTS, member, threads) * ivec2(JOINED, 1);
      vec4 joined[JOINED];
      [[unroll]] for (int j = 0; j < JOINED; ++j) {
        int first = start + item.y * SUMS_PITCH + item.x + j;
        joined[j] = uintBitsToFloat(staged[first]);
        [[unroll]] for (int k = 1; k < SUBGROUPS_K; ++k) joined[j] += uintBitsToFloat(staged[first + k * subgroup_share]);
      }
      places[i] = ivec2((own_n * SUBGROUP_QUADS + item.x) * 4, (own_m * FRAGMENTS_M + m) * FRAGMENT_M + item.y);
      values[i] = finish_in(summed, places[i].y, places[i].x, joined);
    }
    [[unroll]] for (int i = 0; i < passes; ++i) {
      if (has_item(i, items, member, threads)) put_in(summed, places[i].y, places[i].x, values[i]);
    }
  }
}

void begin_tile(int number) {
  tile = tile_numbered(number);
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) rows[i] = row_in(tile, item_at(i, ROW_OCTETS).y);
  fetch_x(tile.split * STAGES);
  fetch_weights(tile.split * STAGES);
}

void sum_tile() {
  [[unroll]] for (int m = 0; m < FRAGMENTS_M; ++m) {
    [[unroll]] for (int n = 0; n < FRAGMENTS_N; ++n) sums[m][n] = SumFragment(0.0);
  }
  int first = tile.split * STAGES, last = first + STAGES - 1;
  // The last tile's sums may still be on their way out of shared memory.
  if (TURNS > 1) barrier();
  if (OVERLAP > 0) {
    hand_over_to(first, last);
  } else {
    store_x(first);
  }
  // Unrolled, the stages take turns with two sets of registers, and nothing is copied between them.
  int rounds = UNROLL == 1 ? STAGES - 1 : STAGES / UNROLL;
  [[dont_unroll]] for (int done = 0; done < rounds; ++done) {
    [[unroll]] for (int i = 0; i < UNROLL; ++i) run_stage(first + done * UNROLL + i, last, true);
  }
  [[unroll]] for (int i = 0; i < UNROLL; ++i) {
    int done = rounds * UNROLL + i;
    if (done < STAGES) run_stage(first + done, last, i + 1 < UNROLL && done + 1 < STAGES);
  }
}

// A group takes up to TURNS tiles, and fetches the start of each while it stores the one before.
void main() {
  if (group_index() >= GROUPS) return;
  own_n = MOD(gl_SubgroupID, SUBGROUPS_N);
  own_m = MOD(DIV(gl_SubgroupID, SUBGROUPS_N), SUBGROUPS_M);
  own_k = MOD(DIV(gl_SubgroupID, SUBGROUPS_N * SUBGROUPS_M), SUBGROUPS_K);
  begin_tile(group_index());
#if TURNS == 1
  sum_tile();
  emit_sums(tile);
#else
  int turns = TILES % TURNS == 0 ? TURNS : CEIL_DIV(TILES - group_index(), GROUPS);
  [[dont_unroll]] for (int turn = 0; turn < turns; ++turn) {
    sum_tile();
    Tile summed = tile;
    begin_tile(group_index() + min(turn + 1, turns - 1) * GROUPS);
    emit_sums(summed);
  }
#endif
}
