#version 450
#include "kernel.glsl"
#include "ops/coordinates.glsl"

#define CONSTANT 0
#define EDGE 1
#define REFLECT 2
#define WRAP 3

QUAD element(int at[RANK]) {
  int sizes[RANK] = X_SIZES, before[RANK] = BEFORE, padded[RANK] = PADDED;
  bool inside = true;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) {
    if (padded[axis] == 0) continue;
    int i = at[axis] - before[axis], size = sizes[axis];
    inside = inside && (MODE == CONSTANT ? uint(i) < uint(size) : size > 0);
    if (MODE == EDGE) i = max(min(i, size - 1), 0);
    if (MODE == WRAP) i -= floor_div(i, size) * size;
    if (MODE == REFLECT) i = size - 1 - abs(MOD(abs(i), max(2 * size - 2, 1)) - (size - 1));
    at[axis] = i;
  }
  return inside ? FETCH(x, X_OFFSET + dot_strides(at, X_STRIDES)) : VALUE;
}
