// Integer helpers for sizes and addresses.

// As Size's division: rounds down, and gives 0 for a divisor of 0.
int floor_div(int a, int b) { return b == 0 ? 0 : a >= 0 ? a / b : -((b - 1 - a) / b); }

// For values that are never negative; the unsigned forms compile to fewer instructions.
#define DIV(a, b) int(uint(a) / uint(b))
#define MOD(a, b) int(uint(a) % uint(b))
#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))

// Keeps the first `count` lanes of a quad and replaces the rest, which may be padding that holds NaN.
vec4 keep_lanes(vec4 quad, int count, float other) {
  return mix(vec4(other), quad, lessThan(ivec4(0, 1, 2, 3), ivec4(count)));
}

// A finite value past fp16's range stays finite, so that it cannot turn into NaN later.
vec4 saturate_half(vec4 quad) {
  return mix(quad, clamp(quad, -65504.0, 65504.0), lessThanEqual(abs(quad), vec4(3.4028234e38)));
}

uvec2 pack_halves(vec4 quad) { return uvec2(packHalf2x16(quad.xy), packHalf2x16(quad.zw)); }
vec4 unpack_halves(uvec2 bits) { return vec4(unpackHalf2x16(bits.x), unpackHalf2x16(bits.y)); }
