// Every thread draws a number from its group's counter at each step, and writes it out.
#version 450
#include "probes/proof.glsl"

layout(binding = 1) writeonly buffer Tickets { uint tickets[]; };
shared uint counter;

void main() {
  if (local_index() == 0) counter = 0u;
  barrier();
  uint step = 0u;
  for (; step < push.steps; ++step) {
    tickets[(group_index() * push.steps + step) * GROUP_THREADS + local_index()] = atomicAdd(counter, 1u);
  }
  barrier();
  prove(step, counter);
}
