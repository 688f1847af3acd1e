// Combines a Partial across a team of threads. The shader defines `merged(a, b)`, and `shuffled(a, mask)` if
// SUBGROUP is over 1.

// The thread's place in its group. Shuffles need it to follow the subgroups.
int member_index() {
#if SUBGROUP > 1
  return int(gl_SubgroupID * SUBGROUP + gl_SubgroupInvocationID);
#else
  return local_index();
#endif
}

shared Partial exchange[GROUP_THREADS];

// Gives each of `count` threads, `stride` apart, their total. Both are constant powers of two, and the whole
// group calls it.
Partial across_team(Partial value, int stride, int count) {
  int end = stride * count;
#if SUBGROUP > 1
  [[unroll]] for (int bit = 0; (1 << bit) < SUBGROUP; ++bit) {
    if ((1 << bit) >= stride && (1 << bit) < end) value = merged(value, shuffled(value, 1 << bit));
  }
#endif
  // Each round takes up to 8 values.
  [[unroll]] for (int round_index = 0; round_index < 4; ++round_index) {
    int apart = max(stride, SUBGROUP) << (3 * round_index), taken = min(end / apart, 8);
    if (taken < 2) continue;
    if (round_index > 0 || stride > 1) barrier();
    exchange[member_index()] = value;
    barrier();
    int first = member_index() & ~((taken - 1) * apart);
    value = exchange[first];
    [[unroll]] for (int i = 1; i < 8; ++i) {
      if (i < taken) value = merged(value, exchange[first + i * apart]);
    }
  }
  return value;
}
