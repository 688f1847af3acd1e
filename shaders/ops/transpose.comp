#version 450
// A thread loads four quads, one under the other, and turns them. With STAGED the group's tile then passes
// through shared memory, so that neighbours store next to each other as they loaded.
#include "kernel.glsl"

#define HEIGHT (GROUP_THREADS / WIDTH)

#if STAGED
// Half of the tile at a time, so that twice as many groups fit a core. The odd pitch spreads a column over the banks.
shared QUAD tile[2][WIDTH][HEIGHT + 1];
#endif

QUAD rows[4];
QUAD turned(int i) { return QUAD(rows[0][i], rows[1][i], rows[2][i], rows[3][i]); }

void store_turned(int plane, ivec2 to, QUAD quad) {
  if (to.x < ACROSS && to.y < DOWN) store_y(y_plane(plane) + to.x * Y_STRIDE + to.y, quad);
}

void main() {
  if (group_index() >= GROUPS) return;
  ivec2 tiles = max(ivec2(CEIL_DIV(ACROSS, 4 * WIDTH), CEIL_DIV(DOWN, 4 * HEIGHT)), 1);
  int plane = DIV(group_index(), tiles.x * tiles.y), index = MOD(group_index(), tiles.x * tiles.y);
  index = patch_order(index, tiles.x * tiles.y, tiles.x, 1, min(BAND, tiles.y));
  ivec2 corner = 4 * ivec2(WIDTH, HEIGHT) * ivec2(MOD(index, tiles.x), DIV(index, tiles.x));
  // Unstaged, a subgroup has to cover a few quads each way.
  int cell = STAGED == 1 ? local_index() : patch_order(local_index(), GROUP_THREADS, WIDTH, min(WIDTH, 8), HEIGHT);
  ivec2 square = ivec2(MOD(cell, WIDTH), DIV(cell, WIDTH));
  ivec2 at = corner + 4 * square;

  int start = x_plane(plane) + min(at.x, (ACROSS - 1) & ~3);
  [[unroll]] for (int i = 0; i < 4; ++i) rows[i] = load_x(start + min(at.y + i, DOWN - 1) * X_STRIDE);

#if STAGED
  [[unroll]] for (int first = 0; first < 4; first += 2) {
    if (first > 0) barrier();
    [[unroll]] for (int i = 0; i < 2; ++i) tile[i][square.x][square.y] = turned(first + i);
    barrier();
    [[unroll]] for (int i = 0; i < 2; ++i) {
      cell = texture_order(local_index() + i * GROUP_THREADS, 2 * GROUP_THREADS, HEIGHT);
      int across = DIV(cell, 2 * HEIGHT), which = MOD(DIV(cell, HEIGHT), 2), down = MOD(cell, HEIGHT);
      store_turned(plane, corner + ivec2(4 * across + first + which, 4 * down), tile[which][across][down]);
    }
  }
#else
  [[unroll]] for (int i = 0; i < 4; ++i) store_turned(plane, at + ivec2(i, 0), turned(i));
#endif
}
