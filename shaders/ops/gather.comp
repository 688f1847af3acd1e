#version 450
// Both tensors' strides are by the output's axes.
#include "kernel.glsl"
#include "ops/coordinates.glsl"

QUAD element(int at[RANK]) {
  if (LENGTH == 0) return QUAD(0);
  int index = at_indices(INDICES_OFFSET + dot_strides(at, INDICES_STRIDES));
  index = clamp(index < 0 ? index + LENGTH : index, 0, max(LENGTH - 1, 0));
  return FETCH(x, X_OFFSET + dot_strides(at, X_STRIDES) + index * STEP);
}
