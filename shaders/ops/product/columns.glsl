// The right operand of the kernels that need no matrix units. A unit is UNIT_K steps of k for four columns.
// Packed weights lie as [block of 32 columns][unit of k][8 units], and so do scales and zero points by group.

#ifdef PACKED_BINDING
int packed_index(int column, int position, int positions) {
  int quad = min(column, COLUMNS - 1) >> 2;
  return ((quad >> 3) * positions + (K_IS_WHOLE ? position : min(position, positions - 1))) * 8 + (quad & 7);
}

#define Unit uvec4
Unit fetch_unit(int batch, int column, int k) {
  return packed4[WEIGHTS_START / 16 + packed_index(column, DIV(k, UNIT_K), PACKED_K / UNIT_K)];
}
#endif

#ifdef WEIGHTS_Q4
struct Scaling {
  vec4 scale, zero;
};

Scaling fetch_scaling(int column, int k) {
  int index = packed_index(column, DIV(k, Q4_GROUP), CEIL_DIV(PACKED_K, Q4_GROUP));
#ifdef HALF_SCALES
  vec4 scale = unpack_halves(packed2[SCALES_START / 8 + index]);
#else
  vec4 scale = uintBitsToFloat(packed4[SCALES_START / 16 + index]);
#endif
#ifdef ZEROS_START
  return Scaling(scale, vec4((uvec4(packed1[ZEROS_START / 4 + index]) >> uvec4(0, 8, 16, 24)) & 255u));
#else
  return Scaling(scale, vec4(8));
#endif
}

// Before the scale. Or-ing a nibble into the mantissa of the right power of two adds it exactly, and is
// faster than a shift and a conversion.
vec4 unit_value(Unit unit, int step, Scaling scaling) {
  int shift = 4 * (step & 3);
  uint power = uint(127 + 23 - shift) << 23;
  uvec4 nibbles = (step < 4 ? unit : unit >> 16) & (15u << shift);
  precise vec4 value = uintBitsToFloat(nibbles | in_register(power)) - (uintBitsToFloat(power) + scaling.zero);
  return value;
}
#else
struct Scaling {
  float scale;
};

Scaling fetch_scaling(int column, int k) { return Scaling(1.0); }

#if defined(WEIGHTS_F16)
vec4 unit_value(Unit unit, int step, Scaling scaling) { return unpack_halves(step == 0 ? unit.xy : unit.zw); }
#elif defined(WEIGHTS_F32)
vec4 unit_value(Unit unit, int step, Scaling scaling) { return uintBitsToFloat(unit); }
#elif UNIT_K == 1
// A tensor packed along n.
#define Unit vec4
Unit fetch_unit(int batch, int column, int k) {
  return k < X_LENGTH && column < COLUMNS ? load_w(matrix_start(batch) + k * W_STRIDE + column) : vec4(0);
}
vec4 unit_value(Unit unit, int step, Scaling scaling) { return unit; }
#else
// A tensor packed along k.
#define Unit mat4
Unit fetch_unit(int batch, int column, int k) {
  Unit unit = mat4(0);
  if (k < K) {
    [[unroll]] for (int i = 0; i < 4; ++i) {
      unit[i] = clean_quad(load_w(matrix_start(batch) + min(column + i, COLUMNS - 1) * W_STRIDE + k), k);
    }
  }
  return unit;
}
vec4 unit_value(Unit unit, int step, Scaling scaling) { return vec4(unit[0][step], unit[1][step], unit[2][step], unit[3][step]); }
#endif
#endif
