// A pointer chase: each load gives the place of the next. With WRITES, lays the chains.
// Each walker, one thread of a warp, has a cycle of its own through places in a scrambled order.
#version 450
#define ARGUMENTS                                                                           \
  uint first; uint walkers; uint cycle; uint cells; int grid_x; int grid_y; int block_x; int block_y; \
  int block_z; uint paired; uint pair_bit; uint steps_a_round;
#include "probes/proof.glsl"
#include "probes/surface.glsl"

// A one-to-one map of 0 .. count - 1 onto itself that no prefetcher can follow.
uint scramble(uint index, uint count) {
  const int bits = findMSB(max(count, 2u) - 1u) + 1;
  const uint mask = (1u << bits) - 1u;
  do {
    [[unroll]] for (int turn = 0; turn < 3; ++turn) {
      index = (index * 0x2C1B3C6Du + 0x297A2D39u) & mask;
      index ^= index >> ((bits + 1) / 2);
    }
  } while (index >= count);
  return index;
}

// The cells of a grid are numbered x fastest. Paired, two visits in a row differ only in `pair_bit`.
ivec3 place_of(uint walker, uint position) {
  const uint visit = walker * push.cycle + position % push.cycle;
  uint cell = scramble(visit >> push.paired, push.cells >> push.paired);
  if (push.paired != 0u) {
    const uint below = push.pair_bit - 1u;
    // Half of the pairs run backwards, so that the second place cannot be guessed either.
    const uint second = (visit ^ (visit >> 1) * 0x9E3779B1u >> 31) & 1u;
    cell = (cell & below) | (cell & ~below) << 1 | second * push.pair_bit;
  }
  const int row = int(cell) / push.grid_x;
  const ivec3 in_grid = ivec3(int(cell) % push.grid_x, row % push.grid_y, row / push.grid_y);
  return address_of(in_grid * ivec3(push.block_x, push.block_y, push.block_z), push.grid_x * push.block_x);
}

#ifdef WRITES

void main() {
  const uint visit = push.first + uint(thread_index());
  const uint walker = visit / push.cycle, position = visit % push.cycle;
  if (walker < push.walkers) store(place_of(walker, position), uvec4(place_of(walker, position + 1u), 0));
  prove(0u, 0u);
}

#else

void main() {
  const uint from_last = uint(GROUP_THREADS - 1 - local_index());
  const uint walker = from_last / WARP;
  const bool walks = from_last % WARP == 0u && walker < push.walkers;
  ivec3 at = walks ? place_of(walker, push.first) : ivec3(0);
  uint step = 0u;
  while (step < push.steps) {
    const uint pause = min(step + push.steps_a_round, push.steps);
    for (; walks && step < pause; ++step) {
      [[unroll]] for (int access = 0; access < ACCESSES; ++access) {
        const ivec3 next = ivec3(load(at));
        at = ivec3(next.x, DIMENSIONS > 1 ? next.y : 0, DIMENSIONS > 2 ? next.z : 0);
      }
    }
    if (!walks) step = pause;
#if GROUP_THREADS > 1
    // Walkers that ran ahead would finish early, and leave the rest a cache that looks larger than it is.
    barrier();
#endif
  }
  if (walks) prove(step, uint(at == place_of(walker, push.first + push.steps * ACCESSES)));
}

#endif
