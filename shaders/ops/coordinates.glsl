// For an op that defines `element`: its output at some coordinates. With WHOLE_QUADS that is the quad which
// starts there. Without, it is called for each lane, and only the first lane of its result counts.

#if WHOLE_QUADS
#define FETCH(tensor, address) load_##tensor(address)
#else
#define FETCH(tensor, address) QUAD(at_##tensor(address))
#endif

int dot_strides(int at[RANK], int strides[RANK]) {
  int address = 0;
  [[unroll]] for (int axis = 0; axis < RANK; ++axis) address += at[axis] * strides[axis];
  return address;
}

QUAD element(int at[RANK]);

QUAD result_at(int address) {
  int at[RANK];
  int sizes[RANK] = Y_SIZES;
  int quads = max(CEIL_DIV(sizes[PACKED_AXIS], 4), 1);
  at[PACKED_AXIS] = 4 * MOD(address >> 2, quads);
  int rest = DIV(address >> 2, quads);
  [[unroll]] for (int axis = RANK - 1; axis >= 0; --axis) {
    if (axis == PACKED_AXIS) continue;
    at[axis] = MOD(rest, max(sizes[axis], 1));
    rest = DIV(rest, max(sizes[axis], 1));
  }
#if WHOLE_QUADS
  return element(at);
#else
  QUAD result;
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    result[lane] = element(at).x;
    at[PACKED_AXIS] = min(at[PACKED_AXIS] + 1, max(sizes[PACKED_AXIS] - 1, 0));
  }
  return result;
#endif
}

#include "common/quads.glsl"
