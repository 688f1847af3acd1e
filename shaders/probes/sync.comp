// Repeats one kind of synchronization. Each adds up to a known total.
#version 450
#ifdef SUBGROUP_ADD
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif
#define ARGUMENTS uint one; uint counter_mask;
#include "probes/proof.glsl"

layout(binding = 1) buffer Counters { uint counters[]; };
shared uint words[2 * GROUP_THREADS];

void main() {
  const int self = local_index();
  words[self] = 0u;
  barrier();
  uint total = 0u;
  uint step = 0u;
  for (; step < push.steps; ++step) {
    [[unroll]] for (int turn = 0; turn < TURNS; ++turn) {
#if defined(BARRIER)
      // A value passes to the far half of the group, as it must for a barrier to be worth having.
      words[turn % 2 * GROUP_THREADS + self] = total + push.one;
      barrier();
      total = words[turn % 2 * GROUP_THREADS + (self ^ GROUP_THREADS / 2)];
#elif defined(SUBGROUP_ADD)
      total = subgroupAdd(gl_SubgroupInvocationID == 0u ? total + push.one : 0u);
#elif defined(SHARED_ATOMIC)
      total = atomicAdd(words[self], push.one) + 1u;
#else
      // Using the old value keeps the add from being merged with the next.
      total += uint(atomicAdd(counters[uint(thread_index()) & push.counter_mask], push.one) != ~0u);
#endif
    }
  }
  prove(step, total);
}
