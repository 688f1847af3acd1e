#version 450
// A thread makes four channels of TILE pixels that lie side by side.
#include "kernel.glsl"

// A row of output channels for each input channel of a group and each tap, then one of biases.
layout(binding = PACKED_BINDING, std430) readonly restrict buffer Weights { vec4 weights[]; };

#define CHANNEL_QUADS CEIL_DIV(OUT_CHANNELS, 4)

// For each of four output channels, the `channel`-th input of its group.
vec4 inputs_at(int start, int quad, int channel, ivec2 pixel) {
  bool inside = all(lessThan(uvec2(pixel), uvec2(X_SIZES[2], X_SIZES[3])));
  // A load that needs no branch can start before the one ahead of it has ended.
  int address = inside ? start + pixel.x * X_STRIDES[2] + pixel.y * X_STRIDES[3] : 0;
  ivec4 at = address + min(4 * quad + ivec4(0, 1, 2, 3), OUT_CHANNELS - 1) / GROUP_OUTPUTS * GROUP_INPUTS + channel;
#if GROUP_INPUTS == 1 && GROUP_OUTPUTS == 1
  vec4 values = load_x(address + 4 * quad);
#elif GROUP_OUTPUTS % 4 == 0
  vec4 values = vec4(at_x(at.x));
#else
  vec4 values = vec4(at_x(at.x), at_x(at.y), at_x(at.z), at_x(at.w));
#endif
  return inside ? values : vec4(0);
}

void main() {
  int tiles = max(CEIL_DIV(Y_SIZES[3], TILE), 1), height = max(Y_SIZES[2], 1);
  int quad = MOD(thread_index(), CHANNEL_QUADS), rest = DIV(thread_index(), CHANNEL_QUADS);
  int line = DIV(rest, tiles), image = DIV(line, height);
  if (group_index() >= GROUPS || image >= Y_SIZES[0]) return;
  ivec2 at = ivec2(MOD(line, height), MOD(rest, tiles) * TILE), corner = at * STRIDE - PAD_BEFORE;
  int start = X_OFFSET + image * X_STRIDES[0];

  vec4 sums[TILE];
  [[unroll]] for (int i = 0; i < TILE; ++i) sums[i] = weights[GROUP_INPUTS * WINDOW.x * WINDOW.y * CHANNEL_QUADS + quad];
  for (int channel = 0; channel < GROUP_INPUTS; ++channel) {
    TAP_LOOP for (int row = 0; row < WINDOW.x; ++row) {
      ivec2 first = corner + ivec2(row * DILATION.x, 0);
#if SPAN > 0
      // The tile's windows overlap, so each pixel is loaded once.
      vec4 pixels[SPAN];
      [[unroll]] for (int i = 0; i < SPAN; ++i) pixels[i] = inputs_at(start, quad, channel, first + ivec2(0, i));
#define PIXEL(i) pixels[i]
      [[unroll]]
#else
#define PIXEL(i) inputs_at(start, quad, channel, first + ivec2(0, i))
      TAP_LOOP
#endif
      for (int column = 0; column < WINDOW.y; ++column) {
        vec4 weight = weights[((channel * WINDOW.x + row) * WINDOW.y + column) * CHANNEL_QUADS + quad];
        [[unroll]] for (int i = 0; i < TILE; ++i) sums[i] += weight * PIXEL(i * STRIDE.y + column * DILATION.y);
      }
    }
  }
  [[unroll]] for (int i = 0; i < TILE; ++i) {
    if (at.y + i < Y_SIZES[3]) store_y(4 * ((line * Y_SIZES[3] + at.y + i) * CHANNEL_QUADS + quad), sums[i]);
  }
}
