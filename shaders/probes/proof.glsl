// What every probe kernel shares: its push constants, and the proof that it did its work.
// A kernel lists its own push constants in ARGUMENTS before it includes this.
#include "common/group.glsl"

#ifndef ARGUMENTS
#define ARGUMENTS
#endif

layout(push_constant) uniform Push {
  uint serial;
  uint steps;
  uint checksum;
  ARGUMENTS
} push;

struct Verdict {
  uint passed;
  uint failed;
};
layout(binding = 0) writeonly buffer Proof { Verdict verdicts[]; };

// The last thread of the last group speaks for the dispatch.
bool is_witness() {
  return local_index() == GROUP_THREADS - 1 && all(equal(gl_WorkGroupID + 1u, gl_NumWorkGroups));
}

void prove(uint steps, uint checksum) {
  // Any thread might write here, so the compiler must keep every thread's work.
  if (checksum == ~push.checksum) verdicts[PROOF_SLOTS].failed = 1u;
  if (!is_witness()) return;
  if (steps == push.steps && checksum == push.checksum) {
    verdicts[push.serial % PROOF_SLOTS].passed = push.serial;
  } else {
    verdicts[push.serial % PROOF_SLOTS].failed = push.serial;
  }
}

uint sum_of(uvec4 words) { return words.x + words.y + words.z + words.w; }
