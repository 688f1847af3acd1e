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

// Reorders `count` cells that lie in rows of `width`, so that consecutive indices fill patches of
// `patch_width` by `patch_height`. Cells below the last whole band of patches keep their order.
int patch_order(int index, int count, int width, int patch_width, int patch_height) {
  int band = width * patch_height;
  int start = DIV(index, band) * band;
  if (start + band > count) return index;
  int left = DIV(index - start, patch_width * patch_height) * patch_width;
  int inside = index - start - left * patch_height;
  int here = MOD(width, patch_width) == 0 ? patch_width : min(patch_width, width - left);
  return start + DIV(inside, here) * width + left + MOD(inside, here);
}

// Textures are cached in 2D patches, and buffers in lines.
int texture_order(int index, int count, int width) {
  return TEXTURE_WIDTH == 0 ? index : patch_order(index, count, max(width, 1), 8, 8);
}
