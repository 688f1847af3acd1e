// Keeps LIVE values alive in each thread, all in one dependent chain.
// With CENSUS, groups also count how many of them are running at once.
#version 450
#define ARGUMENTS uint factor;
#include "probes/proof.glsl"

#ifdef CENSUS
layout(binding = 1) buffer Census {
  uint running;
  uint peak;
};
#endif

void main() {
#ifdef CENSUS
  if (local_index() == 0) atomicMax(peak, atomicAdd(running, 1u) + 1u);
  barrier();
#endif
  uint values[LIVE];
  values[0] = uint(GROUP_THREADS - local_index());
  [[unroll]] for (int index = 1; index < LIVE; ++index) values[index] = values[index - 1] * push.factor + 1u;
  uint step = 0u;
  for (; step < push.steps; ++step) {
    [[unroll]] for (int turn = 0; turn < TURNS; ++turn) {
      [[unroll]] for (int index = 0; index < LIVE; ++index) {
        values[index] = values[index] * push.factor + values[(index + LIVE - 1) % LIVE];
      }
    }
  }
  uint checksum = values[LIVE - 1];
#ifdef CENSUS
  barrier();
  // Using the result makes the group wait until it has been counted out.
  if (local_index() == 0) checksum += uint(atomicAdd(running, ~0u) == 0u);
  barrier();
#endif
  prove(step, checksum);
}
