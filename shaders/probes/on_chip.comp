// Reads a table of ENTRIES in shared memory, a uniform buffer or the push constants.
// Every word of entry i holds (i + 1) % ENTRIES. With CHASE each read gives the index of the next.
#version 450
#ifdef SPACE_push_constant
#define ARGUMENTS uint mask; uint lane_stride; uint unused[3]; ENTRY table[ENTRIES];
#else
#define ARGUMENTS uint mask; uint lane_stride;
#endif
#include "probes/proof.glsl"

#if defined(SPACE_push_constant)
#define table push.table
#elif defined(SPACE_uniform)
layout(binding = 1) uniform Table { ENTRY table[ENTRIES]; };
#else
shared ENTRY table[ENTRIES];
#endif

void main() {
#ifdef SPACE_shared
  for (int index = local_index(); index < ENTRIES; index += GROUP_THREADS) {
    table[index] = ENTRY((index + 1) % ENTRIES);
  }
  barrier();
  uint index = uint(GROUP_THREADS - 1 - local_index()) * push.lane_stride & push.mask;
#else
  // Constants are built for all threads reading the same entry.
  uint index = 0u;
#endif
  // Each thread has a sum of its own, though all read the same.
  ENTRY sum = ENTRY(GROUP_THREADS - 1 - local_index());
  uint step = 0u;
  for (; step < push.steps; ++step) {
    [[unroll]] for (int turn = 0; turn < TURNS; ++turn) {
#if CHASE
      index = table[index].x;
#else
      index = (index + GAP * READS + GAP) & push.mask;
      [[unroll]] for (int read = 0; read < READS; ++read) sum += table[index + read * GAP];
#endif
    }
  }
  prove(step, index + sum_of(uvec4(sum)));
}
