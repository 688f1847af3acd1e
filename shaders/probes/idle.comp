// Does nothing and touches nothing, so that dispatches of it need no barriers.
#version 450
#include "common/group.glsl"

void main() {}
