#version 450
// A thread loads four quads, one under the other, and turns them. With STAGED the group's tile then passes
// through shared memory, so that neighbours store next to each other as they loaded.
#include "kernel.glsl"

#define HEIGHT (GROUP_THREADS / WIDTH)

#if STAGED
// The odd pitch spreads a column over the banks.
shared QUAD tile[4 * WIDTH * (HEIGHT + 1)];
int tile_cell(int row, int quad) { return ((row & 3) * WIDTH + (row >> 2)) * (HEIGHT + 1) + quad; }
#endif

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

  QUAD rows[4];
  int start = x_plane(plane) + min(at.x, (ACROSS - 1) & ~3);
  [[unroll]] for (int i = 0; i < 4; ++i) rows[i] = load_x(start + min(at.y + i, DOWN - 1) * X_STRIDE);

  [[unroll]] for (int i = 0; i < 4; ++i) {
    QUAD turned = QUAD(rows[0][i], rows[1][i], rows[2][i], rows[3][i]);
#if STAGED
    tile[tile_cell(4 * square.x + i, square.y)] = turned;
  }
  barrier();
  [[unroll]] for (int i = 0; i < 4; ++i) {
    cell = texture_order(local_index() + i * GROUP_THREADS, 4 * GROUP_THREADS, HEIGHT);
    QUAD turned = tile[tile_cell(DIV(cell, HEIGHT), MOD(cell, HEIGHT))];
    ivec2 to = corner + ivec2(DIV(cell, HEIGHT), 4 * MOD(cell, HEIGHT));
#else
    ivec2 to = at + ivec2(i, 0);
#endif
    if (to.x < ACROSS && to.y < DOWN) store_y(y_plane(plane) + to.x * Y_STRIDE + to.y, turned);
  }
}
