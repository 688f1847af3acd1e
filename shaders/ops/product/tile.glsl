// A workgroup's share of a product: TILE_M rows, TILE_N columns, and one of SPLIT stretches of k.
#include "ops/product/output.glsl"

struct Tile {
  int batch, row, column, split;
};

// Groups that run together cover a band of rows and a few columns, so that both operands are reused from cache.
Tile tile_numbered(int number) {
  const int band_height = 16;
  int row_tiles = CEIL_DIV(M, TILE_M), column_tiles = CEIL_DIV(COLUMNS, TILE_N);
  int plane = DIV(number, row_tiles * column_tiles), index = MOD(number, row_tiles * column_tiles);
  int row, column;
  if (row_tiles <= band_height) {
    row = MOD(index, row_tiles);
    column = DIV(index, row_tiles);
  } else {
    int first = DIV(index, band_height * column_tiles) * band_height, inside = MOD(index, band_height * column_tiles);
    int height = row_tiles % band_height == 0 ? band_height : min(band_height, row_tiles - first);
    row = first + MOD(inside, height);
    column = DIV(inside, height);
  }
  return Tile(BATCHES == 1 ? 0 : DIV(plane, SPLIT), row * TILE_M, column * TILE_N, MOD(plane, SPLIT));
}

// From here on `row` and `column` count from the tile's corner, and may lie past the output's edge. Loads
// then repeat the last row or column, and stores are dropped.
int clamped_row(Tile tile, int row) { return M % TILE_M == 0 ? tile.row + row : min(tile.row + row, M - 1); }

Finished finish_in(Tile tile, int row, int column, vec4 sums[JOINED]) {
  column += tile.column;
  if (COLUMNS % TILE_N != 0) column = min(column, (COLUMNS - 1) & -(4 * JOINED));
  return finish(tile.batch * M + clamped_row(tile, row), column, sums);
}

void put_in(Tile tile, int row, int column, Finished value) {
  if ((M % TILE_M == 0 || tile.row + row < M) && (COLUMNS % TILE_N == 0 || tile.column + column < COLUMNS)) {
    put(tile.split, tile.batch * M + tile.row + row, tile.column + column, value);
  }
}

// A team of `threads` fills a grid `width` items wide in passes, one item a member. Where a pass covers whole
// lines, this form lets the compiler see that a member's items differ by constants.
ivec2 item_at(int pass, int width, int member, int threads) {
  int index = member + (threads % width == 0 ? 0 : pass * threads);
  return ivec2(MOD(index, width), DIV(index, width) + (threads % width == 0 ? pass * (threads / width) : 0));
}
ivec2 item_at(int pass, int width) { return item_at(pass, width, local_index(), GROUP_THREADS); }

bool has_item(int pass, int items, int member, int threads) { return (pass + 1) * threads <= items || pass * threads + member < items; }
bool has_item(int pass, int items) { return has_item(pass, items, local_index(), GROUP_THREADS); }

// An instruction takes one literal. Hiding a second in a register lets "mask and or" be one instruction.
uint in_register(uint constant) { return constant + gl_WorkGroupID.z; }

// The left operand. Its rows are K long, in runs of X_PITCH of which X_LENGTH are real: one run for a
// matrix, and one for each tap of a convolution's window.
#ifdef WINDOW_WIDTH
struct Row {
  int start, top, left;
};

Row row_in(Tile tile, int row) {
  int pixel = clamped_row(tile, row);
  int top = MOD(DIV(pixel, Y_WIDTH), Y_HEIGHT) * STRIDE_Y - PAD_Y, left = MOD(pixel, Y_WIDTH) * STRIDE_X - PAD_X;
  return Row(X_OFFSET + DIV(pixel, Y_WIDTH * Y_HEIGHT) * X_IMAGE_STRIDE + top * X_Y_STRIDE + left * X_X_STRIDE, top, left);
}

int place_in_run(int k) { return MOD(k, X_PITCH); }

// False where the operand is zero.
bool locate(Row row, int k, out int address) {
  int tap = DIV(k, X_PITCH);
  int down = DIV(tap, WINDOW_WIDTH) * DILATION_Y, across = MOD(tap, WINDOW_WIDTH) * DILATION_X;
  address = row.start + down * X_Y_STRIDE + across * X_X_STRIDE + place_in_run(k);
  return (K_IS_WHOLE || k < K) && uint(row.top + down) < uint(X_HEIGHT) && uint(row.left + across) < uint(X_WIDTH);
}
#else
struct Row {
  int start;
};

Row row_in(Tile tile, int row) { return Row(row_start(tile.batch * M + clamped_row(tile, row))); }

int place_in_run(int k) { return k; }

bool locate(Row row, int k, out int address) {
  address = row.start + k;
  return K_IS_WHOLE || k < K;
}
#endif

// Fetching and cleaning are apart, so that other work can hide the fetch's latency.
vec4 fetch_quad(Row row, int k) {
  int address;
  vec4 quad = vec4(0);
  if (locate(row, k, address)) quad = load_x(address);
  return quad;
}

vec4 clean_quad(vec4 quad, int k) { return X_LENGTH % 4 == 0 ? quad : keep_lanes(quad, X_LENGTH - place_in_run(k), 0); }
