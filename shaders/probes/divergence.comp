// Runs of `run` neighbouring threads take one of two loops in turn. A warp that holds both kinds runs both.
#version 450
#define ARGUMENTS uint run; uint one;
#include "probes/proof.glsl"

void main() {
  const uint from_last = uint(GROUP_THREADS - 1 - local_index());
  const uint first_steps = (from_last & push.run) == 0u ? push.steps : 0u;
  uvec4 values = uvec4(0u, 1u, 2u, 3u) + from_last;
  uint step = 0u;
  for (; step < first_steps; ++step) {
    [[unroll]] for (int turn = 0; turn < TURNS; ++turn) values = values * values + push.one;
  }
  for (; step < push.steps; ++step) {
    [[unroll]] for (int turn = 0; turn < TURNS; ++turn) values = values * values.yzwx + push.one;
  }
  prove(step, sum_of(values));
}
