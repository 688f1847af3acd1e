// Threads stand side by side and walk along one axis of a texture, each waiting for its last read.
#version 450
#define ARGUMENTS uint threads; int along; int across; int length_mask; uint zero;
#include "probes/proof.glsl"
#include "probes/surface.glsl"

void main() {
  const int lane = GROUP_THREADS - 1 - local_index();
  if (lane >= int(push.threads)) return;
  const ivec3 start = lane * ivec3(equal(ivec3(0, 1, 2), ivec3(push.across)));
  const ivec3 forward = ivec3(equal(ivec3(0, 1, 2), ivec3(push.along)));
  uint sum = 0u;
  uint step = 0u;
  for (; step < push.steps; ++step) {
    sum += sum_of(load(start + forward * (int(step + (sum & push.zero)) & push.length_mask)));
  }
  prove(step, sum);
}
