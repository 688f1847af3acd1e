// Weights as the A operand of the matrix units, packed in the order in which each lane holds its elements,
// so that they go from memory to registers with no trip through shared memory. A step is STEP_FRAGMENTS
// fragments along k. Weights lie as [fragment of columns][step][load][lane], and scales as [..][step][slot].

#define WeightFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_N, FRAGMENT_K, gl_MatrixUseA>
#define STEP_K (STEP_FRAGMENTS * FRAGMENT_K)

struct Step {
  uvec4 loads[STEP_LOADS];
#ifdef WEIGHTS_Q4
  uint scales[SCALE_WORDS];
#endif
};

// Past the edges it repeats the last fragment or step, whose products are dropped or meet zeros.
Step fetch_step(int column_fragment, int step) {
  const int steps = CEIL_DIV(K, STEP_K);
  if (COLUMNS % TILE_N != 0) column_fragment = min(column_fragment, CEIL_DIV(COLUMNS, FRAGMENT_N) - 1);
  int index = column_fragment * steps + (K_IS_WHOLE ? step : min(step, steps - 1)), lane = int(gl_SubgroupInvocationID);
  Step fetched;
  [[unroll]] for (int i = 0; i < STEP_LOADS; ++i) fetched.loads[i] = packed4[WEIGHTS_START / 16 + (index * STEP_LOADS + i) * LANES + lane];
#ifdef WEIGHTS_Q4
  // Lanes that hold the same columns share a slot.
  int slot = index * SLOTS + MOD(DIV(lane, LANES_PER_SLOT), SLOTS);
#if SCALE_WORDS % 2 == 0
  [[unroll]] for (int i = 0; i < SCALE_WORDS; i += 2) {
    uvec2 words = packed2[SCALES_START / 8 + slot * (SCALE_WORDS / 2) + i / 2];
    fetched.scales[i] = words.x;
    fetched.scales[i + 1] = words.y;
  }
#else
  [[unroll]] for (int i = 0; i < SCALE_WORDS; ++i) fetched.scales[i] = packed1[SCALES_START / 4 + slot * SCALE_WORDS + i];
#endif
#endif
  return fetched;
}

#ifdef WEIGHTS_Q4
// A slot holds, for each group of the step, a scale for each of the lane's columns; then any zero points.
float16_t slot_half(Step step, int first, int element) {
  int index = first + int(((element < 8 ? ELEMENT_COLUMNS_LOW : ELEMENT_COLUMNS_HIGH) >> (4 * (element & 7))) & 15u);
  return unpackFloat2x16(step.scales[index / 2])[index % 2];
}

f16vec2 slot_pair(Step step, int first, int pair) { return f16vec2(slot_half(step, first, 2 * pair), slot_half(step, first, 2 * pair + 1)); }

// Or-ing two nibbles into the mantissas of 1024 or 64 adds them exactly, as a pair of halves.
f16vec2 element_pair(Step step, int fragment, int pair) {
  int word_index = fragment * (LANE_ELEMENTS / 8) + pair / 4;
  uint word = step.loads[word_index / 4][word_index % 4] >> (4 * (pair & 2));
  bool high = (pair & 1) != 0;
  f16vec2 raised = unpackFloat2x16(high ? (word & 0x00f000f0u) | in_register(0x54005400u) : (word & 0x000f000fu) | in_register(0x64006400u));
  int first = fragment * FRAGMENT_K / Q4_GROUP * LANE_COLUMNS;
#ifdef SLOT_ZEROS
  f16vec2 zero = slot_pair(step, SLOT_ZEROS + first, pair);
#else
  f16vec2 zero = f16vec2(8);
#endif
  precise f16vec2 centred = raised - (f16vec2(high ? 64 : 1024) + zero);
  return centred * slot_pair(step, first, pair);
}
#else
f16vec2 element_pair(Step step, int fragment, int pair) {
  int word_index = fragment * (LANE_ELEMENTS / 2) + int((PAIR_WORDS >> (4 * pair)) & 15u);
  return unpackFloat2x16(step.loads[word_index / 4][word_index % 4]);
}
#endif

WeightFragment unpack_fragment(Step step, int fragment) {
  WeightFragment weights;
  [[unroll]] for (int pair = 0; pair < LANE_ELEMENTS / 2; ++pair) {
    f16vec2 values = element_pair(step, fragment, pair);
    weights[2 * pair] = values.x;
    weights[2 * pair + 1] = values.y;
  }
  return weights;
}
