#version 450
// Along each of AXES, output i comes from (i * TIMES + PLUS) / OVER. Integers keep ties exact.
#include "kernel.glsl"
#include "ops/coordinates.glsl"

struct Taps {
  int offsets[TAPS];
  float weights[TAPS];
};

float cubic(float d) {
  return d <= 1.0 ? ((CUBIC_A + 2.0) * d - (CUBIC_A + 3.0)) * d * d + 1.0 : CUBIC_A * (((d - 5.0) * d + 8.0) * d - 4.0);
}

Taps taps_along(int which, int i) {
  int size = X_SIZES[AXES[which]], over = OVER[which];
  int numerator = i * TIMES[which] + PLUS[which];
  int below = floor_div(numerator, over), rest = numerator - below * over;
  if (TAPS == 1) below += int(ROUNDS_UP);
  Taps taps;
  float total = 0.0;
  [[unroll]] for (int tap = 0; tap < TAPS; ++tap) {
    int ahead = tap - (TAPS - 1) / 2, position = below + ahead;
    float d = abs(float(ahead) - float(rest) / float(over));
    bool excluded = EXCLUDE_OUTSIDE == 1 && uint(position) >= uint(size);
    taps.weights[tap] = excluded ? 0.0 : TAPS == 2 ? 1.0 - d : cubic(d);
    taps.offsets[tap] = max(min(position, size - 1), 0) * X_STRIDES[AXES[which]];
    total += taps.weights[tap];
  }
  [[unroll]] for (int tap = 0; tap < TAPS * EXCLUDE_OUTSIDE; ++tap) taps.weights[tap] /= total;
  return taps;
}

QUAD element(int at[RANK]) {
  Taps first = taps_along(0, at[AXES[0]]), second = taps_along(AXIS_COUNT - 1, at[AXES[AXIS_COUNT - 1]]);
  at[AXES[0]] = at[AXES[AXIS_COUNT - 1]] = 0;
  int start = X_OFFSET + dot_strides(at, X_STRIDES);
#if TAPS == 1
  return FETCH(x, start + first.offsets[0] + (AXIS_COUNT - 1) * second.offsets[0]);
#else
  vec4 sum = vec4(0);
  [[unroll]] for (int tap = 0; tap < (AXIS_COUNT == 2 ? TAPS * TAPS : TAPS); ++tap) {
    int i = tap % TAPS, j = tap / TAPS;
    sum += first.weights[i] * (AXIS_COUNT == 2 ? second.weights[j] : 1.0) *
           FETCH(x, start + first.offsets[i] + (AXIS_COUNT - 1) * second.offsets[j]);
  }
  return sum;
#endif
}
