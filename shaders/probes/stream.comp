// Each thread reads or writes ACCESSES elements that lie far apart, so that only the workgroup's shape
// decides which neighbours are touched together.
#version 450
#define ARGUMENTS int width; int x; int y; int z; int slices_apart;
#include "probes/proof.glsl"
#include "probes/surface.glsl"

void main() {
  const ivec3 outermost = DIMENSIONS == 3 ? ivec3(0, 0, 1) : ivec3(0, 1, 0);
  ivec3 place = ivec3(gl_GlobalInvocationID) + ivec3(push.x, push.y, push.z);
  uint sum = 0u;
  [[unroll]] for (int access = 0; access < ACCESSES; ++access) {
#ifdef WRITES
    store(address_of(place, push.width), pattern(place));
#else
    sum += sum_of(load(address_of(place, push.width)));
#endif
    place += outermost * push.slices_apart;
  }
  prove(ACCESSES, sum);
}
