#version 450
// Fills the output from its tail. A thread takes PER_THREAD quads, and loads them all before it stores any.
#include "kernel.glsl"

void main() {
  if (group_index() >= GROUPS) return;
  int first = group_index() * GROUP_THREADS * PER_THREAD + local_index();
  OUTPUT_QUAD quads[PER_THREAD];
  [[unroll]] for (int i = 0; i < PER_THREAD; ++i) {
    quads[i] = tail_y(min(first + i * GROUP_THREADS, QUADS - 1) * 4, vec4(0));
  }
  [[unroll]] for (int i = 0; i < PER_THREAD; ++i) {
    if (first + i * GROUP_THREADS < QUADS) put_y((first + i * GROUP_THREADS) * 4, quads[i]);
  }
}
