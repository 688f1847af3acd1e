// Fills the output from `QUAD result_at(int address)` and the tail. A thread takes PER_THREAD quads, and
// loads for them all before it stores any.
void main() {
  if (group_index() >= GROUPS) return;
  int first = group_index() * GROUP_THREADS * PER_THREAD + local_index();
  int addresses[PER_THREAD];
  OUTPUT_QUAD quads[PER_THREAD];
  [[unroll]] for (int i = 0; i < PER_THREAD; ++i) {
    addresses[i] = 4 * texture_order(min(first + i * GROUP_THREADS, QUADS - 1), QUADS, TEXTURE_WIDTH);
    quads[i] = tail_y(addresses[i], result_at(addresses[i]));
  }
  [[unroll]] for (int i = 0; i < PER_THREAD; ++i) {
    if (first + i * GROUP_THREADS < QUADS) put_y(addresses[i], quads[i]);
  }
}
