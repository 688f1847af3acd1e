#version 450
#include "kernel.glsl"
#include "ops/coordinates.glsl"

// PARTS is PART(0) PART(1)..., and an offset already allows for where its part starts.
#define PART(i) if (at[AXIS] < ENDS[i]) return FETCH(part##i, OFFSETS[i] + dot_strides(at, STRIDES##i));

QUAD element(int at[RANK]) {
  PARTS
  return QUAD(0);
}
