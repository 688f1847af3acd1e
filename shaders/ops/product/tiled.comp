#version 450
// A product in fp32 for any GPU. Each stage brings STAGE_K steps of both operands into shared memory, and
// a thread sums THREAD_M rows by THREAD_N columns in registers while the next stage is on its way.
#include "kernel.glsl"
#include "ops/product/tile.glsl"
#include "ops/product/columns.glsl"

#define THREADS_N (TILE_N / THREAD_N)
#define THREADS_M (TILE_M / THREAD_M)
#define STRIP min(THREADS_N, 8)
#define ROW_QUADS (STAGE_K / 4)
#define COLUMN_QUADS (TILE_N / 4)
#define X_ITEMS (TILE_M * ROW_QUADS)
#define W_ITEMS (COLUMN_QUADS * STAGE_K / UNIT_K)
#define X_LOADS CEIL_DIV(X_ITEMS, GROUP_THREADS)
#define W_LOADS CEIL_DIV(W_ITEMS, GROUP_THREADS)
#define RUN min(THREAD_M, 4)

// Turned, so that one read gives a step of k for a run of rows. The padding spreads the steps over the banks.
shared float staged_x[BUFFERS][STAGE_K][TILE_M + 4];
shared vec4 staged_w[BUFFERS][STAGE_K][COLUMN_QUADS];

Tile tile;
Row rows[X_LOADS];
vec4 next_x[X_LOADS];
Unit next_w[W_LOADS];
Scaling next_scaling[W_LOADS];

void fetch_stage(int first_k) {
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) {
    if (has_item(i, X_ITEMS)) next_x[i] = fetch_quad(rows[i], first_k + item_at(i, ROW_QUADS).x * 4);
  }
  [[unroll]] for (int i = 0; i < W_LOADS; ++i) {
    if (!has_item(i, W_ITEMS)) continue;
    int column = tile.column + item_at(i, COLUMN_QUADS).x * 4, k = first_k + item_at(i, COLUMN_QUADS).y * UNIT_K;
    next_w[i] = fetch_unit(tile.batch, column, k);
    next_scaling[i] = fetch_scaling(column, k);
  }
}

void store_stage(int first_k, int into) {
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) {
    if (!has_item(i, X_ITEMS)) continue;
    ivec2 item = item_at(i, ROW_QUADS);
    vec4 quad = clean_quad(next_x[i], first_k + item.x * 4);
    [[unroll]] for (int step = 0; step < 4; ++step) staged_x[into][item.x * 4 + step][item.y] = quad[step];
  }
  [[unroll]] for (int i = 0; i < W_LOADS; ++i) {
    if (!has_item(i, W_ITEMS)) continue;
    // Quads that are joined go to one thread.
    int quad = item_at(i, COLUMN_QUADS).x, place = MOD(quad, JOINED) * THREADS_N + DIV(quad, JOINED);
    [[unroll]] for (int step = 0; step < UNIT_K; ++step) {
      staged_w[into][item_at(i, COLUMN_QUADS).y * UNIT_K + step][place] =
          unit_value(next_w[i], step, next_scaling[i]) * next_scaling[i].scale;
    }
  }
}

int row_of(int own_row, int r) { return (r / RUN * THREADS_M + own_row) * RUN + r % RUN; }

void main() {
  if (group_index() >= GROUPS) return;
  tile = tile_numbered(group_index());
  // A thread's runs of rows and quads of columns interleave with its neighbours', so that their reads coalesce.
  // Threads run in strips eight wide, so that those that run together share rows as well as columns.
  int own_row = MOD(DIV(local_index(), STRIP), THREADS_M);
  int own_quad = DIV(local_index(), STRIP * THREADS_M) * STRIP + MOD(local_index(), STRIP);
  [[unroll]] for (int i = 0; i < X_LOADS; ++i) rows[i] = row_in(tile, item_at(i, ROW_QUADS).y);
  vec4 sums[THREAD_M][THREAD_N / 4];
  [[unroll]] for (int r = 0; r < THREAD_M; ++r) {
    [[unroll]] for (int q = 0; q < THREAD_N / 4; ++q) sums[r][q] = vec4(0);
  }

  int first_k = tile.split * STAGES * STAGE_K;
  fetch_stage(first_k);
  store_stage(first_k, 0);
  [[dont_unroll]] for (int stage = 0; stage < STAGES; ++stage) {
    int current = stage & (BUFFERS - 1);
    // The last stage fetches itself again: a branch would cost registers. Fetching before the barrier keeps
    // the compiler from moving the loads down to where they are used.
    if (stage + 1 < STAGES) first_k += STAGE_K;
    fetch_stage(first_k);
    barrier();

    [[unroll]] for (int step = 0; step < STAGE_K; ++step) {
      vec4 weights[THREAD_N / 4];
      float x[THREAD_M];
      [[unroll]] for (int q = 0; q < THREAD_N / 4; ++q) weights[q] = staged_w[current][step][q * THREADS_N + own_quad];
      [[unroll]] for (int r = 0; r < THREAD_M; ++r) x[r] = staged_x[current][step][row_of(own_row, r)];
      [[unroll]] for (int r = 0; r < THREAD_M; ++r) {
        [[unroll]] for (int q = 0; q < THREAD_N / 4; ++q) sums[r][q] += weights[q] * x[r];
      }
    }
    if (BUFFERS == 1) barrier();
    store_stage(first_k, BUFFERS - 1 - current);
  }

  [[unroll]] for (int q = 0; q < THREAD_N / 4; q += JOINED) {
    int column = (q * THREADS_N + own_quad * JOINED) * 4;
    Finished values[THREAD_M];
    [[unroll]] for (int r = 0; r < THREAD_M; ++r) {
      vec4 joined[JOINED];
      [[unroll]] for (int j = 0; j < JOINED; ++j) joined[j] = sums[r][q + j];
      values[r] = finish_in(tile, row_of(own_row, r), column, joined);
    }
    [[unroll]] for (int r = 0; r < THREAD_M; ++r) put_in(tile, row_of(own_row, r), column, values[r]);
  }
}
