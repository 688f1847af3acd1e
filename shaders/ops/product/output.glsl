// Where a product's sums go. This dispatch has COLUMNS of the product's columns, from FIRST_COLUMN.
// JOINED neighbouring quads of sums make one quad of the output: two for twins, else one.

#ifdef PACKED_BINDING
layout(binding = PACKED_BINDING, std430) readonly buffer Packed4 { uvec4 packed4[]; };
layout(binding = PACKED_BINDING, std430) readonly buffer Packed2 { uvec2 packed2[]; };
layout(binding = PACKED_BINDING, std430) readonly buffer Packed1 { uint packed1[]; };
#endif

// `row` counts through all batches.
int sum_address(int row, int column) { return row * Y_PITCH + FIRST_COLUMN + column; }

// Finishing loads and putting stores. They are apart so that a thread can have many loads in flight.
#ifdef WRITES_PARTIAL_SUMS
layout(binding = SCRATCH_BINDING, std430) writeonly restrict buffer PartialSums { vec4 partial_sums[]; };

#define Finished vec4
Finished finish(int row, int column, vec4 sums[JOINED]) { return sums[0]; }

void put(int split, int row, int column, Finished value) {
  partial_sums[sum_address(split * BATCHES * M + row, column) >> 2] = value;
}
#else
#define Finished OUTPUT_QUAD
int output_address(int row, int column) { return DIV(sum_address(row, column), JOINED); }

Finished finish(int row, int column, vec4 sums[JOINED]) {
#ifdef HAS_BIAS
  [[unroll]] for (int j = 0; j < JOINED; ++j) sums[j] += uintBitsToFloat(packed4[(column >> 2) + j]);
#endif
#if JOINED == 2
  twin_value = sums[1];
#endif
  return tail_y(output_address(row, column), sums[0]);
}

void put(int split, int row, int column, Finished value) { put_y(output_address(row, column), value); }
#endif
