#version 450
#include "kernel.glsl"
#include "ops/coordinates.glsl"

vec4 element(int at[RANK]) {
  ivec2 size = ivec2(X_SIZES[2], X_SIZES[3]);
  ivec2 corner = ivec2(at[2], at[3]) * STRIDE - PAD_BEFORE;
  int start = X_OFFSET + at[0] * X_STRIDES[0] + at[1];
  vec4 nothing = vec4(AVERAGE == 1 ? 0.0 : uintBitsToFloat(0xff800000u)), total = nothing;
  int count = 0;
  TAP_LOOP for (int tap = 0; tap < WINDOW.x * WINDOW.y; ++tap) {
    ivec2 pixel = corner + ivec2(tap / WINDOW.y, tap % WINDOW.y) * DILATION;
    bool inside = all(lessThan(uvec2(pixel), uvec2(size)));
    // A load that needs no branch can start before the one ahead of it has ended.
    vec4 value = load_x(inside ? start + pixel.x * X_STRIDES[2] + pixel.y * X_STRIDES[3] : 0);
    value = inside ? value : nothing;
    total = AVERAGE == 1 ? total + value : max(total, value);
    count += int(COUNT_PADDING == 1 ? all(lessThan(pixel, size + PAD_AFTER)) : inside);
  }
  return AVERAGE == 1 ? total / float(max(count, 1)) : total;
}
