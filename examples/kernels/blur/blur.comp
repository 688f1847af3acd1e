#version 450
// A box blur of an RGBA8 image. The same source reads a buffer or a texture, and writes either.
#extension GL_EXT_control_flow_attributes : require

layout(local_size_x = GROUP_X, local_size_y = GROUP_Y) in;
layout(push_constant) uniform Size { ivec2 size; };

#if SOURCE == STORAGE_BUFFER
layout(binding = 0) readonly buffer Source { uint source[]; };
vec4 load(ivec2 at) {
  at = clamp(at, ivec2(0), size - 1);
  return unpackUnorm4x8(source[at.y * size.x + at.x]);
}
#else
layout(binding = 0) uniform sampler2D source;
// The sampler clamps to the edge and unpacks the bytes, at no cost to the shader.
vec4 load(ivec2 at) { return textureLod(source, (vec2(at) + 0.5) / vec2(size), 0); }
#endif

#if TARGET == STORAGE_BUFFER
layout(binding = 1) writeonly buffer Target { uint target[]; };
void store(ivec2 at, vec4 colour) { target[at.y * size.x + at.x] = packUnorm4x8(colour); }
#else
layout(binding = 1, rgba8) writeonly uniform image2D target;
void store(ivec2 at, vec4 colour) { imageStore(target, at, colour); }
#endif

void main() {
  // A thread makes ROWS pixels, one above another, which share most of their rows' sums.
  ivec2 first = ivec2(gl_GlobalInvocationID.xy) * ivec2(1, ROWS);
  if (first.x >= size.x) return;
  vec4 sums[ROWS];
  [[unroll]] for (int row = 0; row < ROWS; ++row) sums[row] = vec4(0);
  [[unroll]] for (int y = -RADIUS; y < ROWS + RADIUS; ++y) {
    vec4 across = vec4(0);
    [[unroll]] for (int x = -RADIUS; x <= RADIUS; ++x) across += load(first + ivec2(x, y));
    [[unroll]] for (int row = 0; row < ROWS; ++row) {
      if (abs(y - row) <= RADIUS) sums[row] += across;
    }
  }
  [[unroll]] for (int row = 0; row < ROWS; ++row) {
    if (first.y + row < size.y) store(first + ivec2(0, row), sums[row] / ((2 * RADIUS + 1) * (2 * RADIUS + 1)));
  }
}
