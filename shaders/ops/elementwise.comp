#version 450
// The tail does all the work.
#include "kernel.glsl"

QUAD result_at(int address) { return QUAD(0); }

#include "common/quads.glsl"
