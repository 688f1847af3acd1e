#version 450
// One chain of dependent multiply-adds, whose time follows the core's clock and nothing else.
#include "common/group.glsl"

layout(binding = 0, std430) buffer Value { float value; };

void main() {
  float x = value;
  for (int step = 0; step < 4096; ++step) {
    [[unroll]] for (int i = 0; i < 8; ++i) x = fma(x, x, -1.0);
  }
  value = x;
}
