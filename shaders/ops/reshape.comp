#version 450
// For a reshape that strides cannot express.
#include "kernel.glsl"
#include "ops/coordinates.glsl"

QUAD element(int at[RANK]) { return FETCH(x, x_address(min(dot_strides(at, ROW_MAJOR), X_COUNT - 1))); }
