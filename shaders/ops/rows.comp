#version 450
// Softmax and the norms. A team of LANES threads holds a row in registers, or one of its CHUNKS, so memory is
// read once. A longer row is shared by PARTS teams. With SPLIT each has one chunk, and a first dispatch
// (SUMMARIZE) leaves its figures in the scratch buffer. With STREAMED each reads all the chunks for itself.
#if SUBGROUP > 1
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#include "kernel.glsl"

#define SOFTMAX 0
#define LOG_SOFTMAX 1
#define LAYER_NORM 2
#define RMS_NORM 3

float sum_of(vec4 quad) { return (quad.x + quad.y) + (quad.z + quad.w); }

#if KIND == RMS_NORM
// The sum of squares.
#define Partial float
#define NOTHING 0.0
Partial merged(Partial a, Partial b) { return a + b; }
#elif KIND == LAYER_NORM
// The mean, the sum of squares about it, and the count: nothing cancels where the mean is large.
#define Partial vec3
#define NOTHING vec3(0)
Partial merged(Partial a, Partial b) {
  float count = a.z + b.z, share = b.z / max(count, 1.0), gap = b.x - a.x;
  return vec3(a.z == 0.0 ? b.x : a.x + gap * share, a.y + b.y + (gap * share) * (gap * a.z), count);
}
#else
// The largest value, and the sum of exp(x - largest).
#define Partial vec2
#define NOTHING vec2(-3.4028234e38, 0)
Partial merged(Partial a, Partial b) {
  float lesser = exp(-abs(a.x - b.x));
  return a.x > b.x ? vec2(a.x, a.y + b.y * lesser) : vec2(b.x, b.y + a.y * lesser);
}
#endif
#define shuffled subgroupShuffleXor
#include "ops/team.glsl"

#if SUMMARIZE
layout(binding = SCRATCH_BINDING, std430) writeonly buffer Summaries { Partial summaries[]; };
#elif SPLIT
layout(binding = SCRATCH_BINDING, std430) readonly buffer Summaries { Partial summaries[]; };
#endif

// In a texture a subgroup does best on a patch: runs of RUN lanes, from STACK rows.
#define TEAMS (GROUP_THREADS / LANES)
const int STACK = TEXTURE_WIDTH > 0 && LANES > 8 ? min(TEAMS, 4) : 1;
const int RUN = STACK > 1 ? 8 : LANES;

vec4 held[HELD];

// Loads a thread's share of a chunk, from element `first` of the row at `start`. Gives how many remain there.
int hold(int start, int first) {
  int left = FULL == 1 ? 4 * LANES * HELD : LENGTH - first;
  [[unroll]] for (int i = 0; i < HELD; ++i) {
    vec4 quad = load_x(start + (left > 4 * LANES * i ? first + 4 * LANES * i : 0));
    held[i] = keep_lanes(quad, left - 4 * LANES * i, KIND >= LAYER_NORM ? 0.0 : uintBitsToFloat(0xff800000u));
  }
  return left;
}

// The figures of what this thread holds; `left` elements of the row remain from its first quad on.
Partial summarize(int left) {
  Partial own = NOTHING;
#if KIND == RMS_NORM
  [[unroll]] for (int i = 0; i < HELD; ++i) own += dot(held[i], held[i]);
#elif KIND == LAYER_NORM
  [[unroll]] for (int i = 0; i < HELD; ++i) own.xz += vec2(sum_of(held[i]), clamp(left - 4 * LANES * i, 0, 4));
  own.x /= max(own.z, 1.0);
  [[unroll]] for (int i = 0; i < HELD; ++i) {
    vec4 gaps = keep_lanes(held[i] - own.x, left - 4 * LANES * i, 0.0);
    own.y += dot(gaps, gaps);
  }
#else
  [[unroll]] for (int i = 0; i < HELD; ++i) own.x = max(own.x, max(max(held[i].x, held[i].y), max(held[i].z, held[i].w)));
  [[unroll]] for (int i = 0; i < HELD; ++i) {
    vec4 powers = exp(held[i] - own.x);
    own.y += sum_of(powers);
    if (KIND == SOFTMAX) held[i] = powers;
  }
#endif
  return own;
}

#if !SUMMARIZE
void store_held(int address, int left, Partial own, Partial total) {
#if KIND == RMS_NORM
  float factor = inversesqrt(total / float(max(LENGTH, 1)) + EPSILON);
#define RESULT(quad) (quad * factor)
#elif KIND == LAYER_NORM
  float factor = inversesqrt(total.y / total.z + EPSILON);
#define RESULT(quad) ((quad - total.x) * factor)
#elif KIND == SOFTMAX
  float factor = exp(own.x - total.x) / total.y;
#define RESULT(quad) (quad * factor)
#else
#define RESULT(quad) (quad - total.x - log(total.y))
#endif
  [[unroll]] for (int i = 0; i < HELD; ++i) {
    if (left > 4 * LANES * i) store_y(address + 4 * LANES * i, RESULT(held[i]));
  }
}
#endif

#define FIRST(chunk) (4 * ((chunk) * LANES * HELD + lane))

void main() {
  if (group_index() >= GROUPS) return;
  int member = member_index();
  int lane = MOD(member, RUN) + MOD(DIV(member, RUN * STACK), LANES / RUN) * RUN;
  int team = MOD(DIV(member, RUN), STACK) + DIV(member, LANES * STACK) * STACK;
  // A second reading goes backwards, to start with what is still in the cache.
  int group = SPLIT == 1 && SUMMARIZE == 0 ? GROUPS - 1 - group_index() : group_index();
  int part = MOD(group, PARTS), row = DIV(group, PARTS) * TEAMS + team;
  bool exists = row < ROWS;
  row = min(row, ROWS - 1);
  // Where a row of texels holds several of ours, neighbours take rows that lie one under the other.
  int abreast = TEXTURE_WIDTH / max(CEIL_DIV(LENGTH, 4), 1);
  if (abreast > 1) row = patch_order(row, ROWS, max(abreast, 1), 1, 8);

  int start = x_row(row), address = row * 4 * CEIL_DIV(LENGTH, 4);
#if STREAMED
  // Each team starts at another place, so that they do not all wait for the same lines.
  Partial total = NOTHING;
  for (int i = 0; i < CHUNKS; ++i) {
    total = merged(total, summarize(hold(start, FIRST(MOD(i + part * CEIL_DIV(CHUNKS, PARTS), CHUNKS)))));
  }
#else
  int left = hold(start, FIRST(part));
  Partial own = summarize(left), total = own;
#endif
#if SPLIT && !SUMMARIZE
  total = NOTHING;
  for (int other = lane; other < CHUNKS; other += LANES) total = merged(total, summaries[row * CHUNKS + other]);
#endif
  total = across_team(across_team(total, 1, RUN), RUN * STACK, LANES / RUN);
  if (!exists) return;

#if SUMMARIZE
  if (lane == 0) summaries[row * CHUNKS + part] = total;
#elif STREAMED
  for (int chunk = CHUNKS - 1 - part; chunk >= 0; chunk -= PARTS) {
    int left = hold(start, FIRST(chunk));
    store_held(address + FIRST(chunk), left, summarize(left), total);
  }
#else
  store_held(address + FIRST(part), left, own, total);
#endif
}
