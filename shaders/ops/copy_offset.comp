#version 450
// Writes a view whose addresses ascend, and nothing beside it. One thread owns each quad that it touches.
#include "kernel.glsl"

#if BY_ROWS

// No two rows share a quad. The quad at `index` gets these lanes from the source.
bvec4 fetch(int index, out int address, out QUAD quad) {
  int row_quads = max(ROW_QUADS, 1);
  index = texture_order(index, QUADS, 2 * row_quads > TEXTURE_WIDTH ? row_quads : TEXTURE_WIDTH);
  int row = DIV(index, row_quads);
  int first = 4 * MOD(index, row_quads) - PHASE;
  address = y_address(row) + first;
  ivec4 lanes = first + ivec4(0, 1, 2, 3), from = x_address(row) + clamp(lanes, 0, max(LENGTH - 1, 0)) * X_STEP;
  if (ALIGNED == 1) {
    quad = load_x(from.x & ~3);
  } else if (X_STEP == 1) {
    QUAD low = load_x(from.x & ~3), high = load_x(from.w & ~3);
    [[unroll]] for (int i = 0; i < 4; ++i) quad[i] = (from[i] > (from.x | 3) ? high : low)[from[i] & 3];
  } else {
    quad = QUAD(at_x(from.x), at_x(from.y), at_x(from.z), at_x(from.w));
  }
  return WHOLE_QUADS == 1 ? bvec4(true) : lessThan(uvec4(lanes), uvec4(LENGTH));
}

#else

// The element at `index` owns its quad if it is the first there, and brings those that follow it.
bvec4 fetch(int index, out int address, out QUAD quad) {
  address = y_address(index) & ~3;
  quad = QUAD(0);
  bvec4 written = bvec4(false);
  if (index > 0 && y_address(index - 1) >= address) return written;
  [[unroll]] for (int i = 0; i < 4; ++i) {
    int next = min(index + i, QUADS - 1), lane = y_address(next) - address;
    if (lane >= 4) break;
    bvec4 here = equal(ivec4(0, 1, 2, 3), ivec4(lane));
    quad = mix(quad, QUAD(at_x(x_address(next))), here);
    written = mix(written, here, here);
  }
  return written;
}

#endif

void main() {
  if (group_index() >= GROUPS) return;
  int first = group_index() * GROUP_THREADS * PER_THREAD + local_index();
  int addresses[PER_THREAD];
  QUAD quads[PER_THREAD];
  bvec4 written[PER_THREAD];
  [[unroll]] for (int i = 0; i < PER_THREAD; ++i) {
    written[i] = fetch(min(first + i * GROUP_THREADS, QUADS - 1), addresses[i], quads[i]);
  }
  [[unroll]] for (int i = 0; i < PER_THREAD; ++i) {
    if (first + i * GROUP_THREADS >= QUADS || !any(written[i])) continue;
    if (!all(written[i])) quads[i] = mix(load_y(addresses[i]), quads[i], written[i]);
    put_y(addresses[i], quads[i]);
  }
}
