// Every group goes round and round the same workgroup-sized tiles, each starting at another tile.
#version 450
#define ARGUMENTS uint tiles; uint row_shift; uint slice_shift;
#include "probes/proof.glsl"
#include "probes/surface.glsl"

void main() {
  // Multiples of the golden ratio spread any run of groups evenly.
  uint tile, fraction;
  umulExtended((gl_NumWorkGroups.x - 1u - gl_WorkGroupID.x) * 0x9E3779B9u, push.tiles, tile, fraction);
  const uint row_mask = (1u << push.row_shift) - 1u;
  const uint slice_mask = (1u << push.slice_shift) - 1u;
  uint sum = 0u;
  uint step = 0u;
  for (; step < push.steps; ++step) {
    [[unroll]] for (int access = 0; access < ACCESSES; ++access) {
#if DIMENSIONS == 1
      uvec3 corner = uvec3(tile, 0u, 0u);
#elif DIMENSIONS == 2
      uvec3 corner = uvec3(tile & row_mask, tile >> push.row_shift, 0u);
#else
      uvec3 corner = uvec3(tile & row_mask, (tile & slice_mask) >> push.row_shift, tile >> push.slice_shift);
#endif
      sum += sum_of(load(ivec3(corner * gl_WorkGroupSize + gl_LocalInvocationID)));
      tile = tile + 1u == push.tiles ? 0u : tile + 1u;
    }
  }
  prove(step, sum);
}
