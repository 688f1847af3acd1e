// The least that a kernel can do and still prove that it ran.
#version 450
#include "probes/proof.glsl"

void main() { prove(0u, 0u); }
