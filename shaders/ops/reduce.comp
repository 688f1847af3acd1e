#version 450
// A team of LANES threads reduces the ITEMS quads that make one quad of the output, or one of SPLITS shares
// of them. Shares meet in the scratch buffer, and a second dispatch (FINISH) reduces those.
// With ALONG_QUADS the packed axis is reduced too, so the four lanes are merged at the end.
#if SUBGROUP > 1
#extension GL_KHR_shader_subgroup_shuffle : require
#endif
#include "kernel.glsl"

#define SUM 0
#define MEAN 1
#define MAX 2
#define MIN 3
#define PRODUCT 4
#define ARGMAX 5
#define ARGMIN 6

const int NO_INDEX = LAST == 1 ? -1 : 0x7fffffff;

#if KIND >= ARGMAX
struct Partial {
  QUAD value;
  ivec4 index;
};
#define PARTIAL(value, index) Partial(value, index)
Partial merged(Partial a, Partial b) {
  bvec4 better = KIND == ARGMAX ? greaterThan(b.value, a.value) : lessThan(b.value, a.value);
  better = mix(better, LAST == 1 ? greaterThan(b.index, a.index) : lessThan(b.index, a.index), equal(a.value, b.value));
  return Partial(mix(a.value, b.value, better), mix(a.index, b.index, better));
}
#else
struct Partial {
  QUAD value;
};
#define PARTIAL(value, index) Partial(value)
Partial merged(Partial a, Partial b) {
  return Partial(KIND == MAX ? max(a.value, b.value) : KIND == MIN ? min(a.value, b.value)
                 : KIND == PRODUCT ? a.value * b.value : a.value + b.value);
}
#endif
#define shuffled(a, mask) PARTIAL(subgroupShuffleXor(a.value, mask), subgroupShuffleXor(a.index, mask))
#include "ops/team.glsl"

#if FINISH
layout(binding = SCRATCH_BINDING, std430) readonly buffer Shares { Partial shares[]; };
Partial item(int quad, int i) { return shares[i * QUADS + quad]; }
#else
#if SPLITS > 1
layout(binding = SCRATCH_BINDING, std430) writeonly buffer Shares { Partial shares[]; };
#endif
Partial item(int quad, int i) {
  QUAD value = load_x(kept_address(quad) + item_address(i));
  if (ALONG_QUADS == 0) return PARTIAL(value, ivec4(i));
  ivec4 index = 4 * MOD(i, max(CEIL_DIV(LENGTH, 4), 1)) + ivec4(0, 1, 2, 3);
  bvec4 exists = lessThan(index, ivec4(LENGTH));
  return PARTIAL(mix(IDENTITY, value, exists), mix(ivec4(NO_INDEX), index, exists));
}
#endif

#define TEAMS (GROUP_THREADS / LANES)

void main() {
  if (group_index() >= GROUPS) return;
  // Neighbouring threads read neighbouring quads.
  int member = member_index();
  int lane = ALONG_QUADS == 1 ? MOD(member, LANES) : DIV(member, TEAMS);
  int quad = DIV(group_index(), SPLITS) * TEAMS + (ALONG_QUADS == 1 ? DIV(member, LANES) : MOD(member, TEAMS));
  int share = MOD(group_index(), SPLITS);
  Partial total = PARTIAL(IDENTITY, ivec4(NO_INDEX));
  for (int i = share * LANES + lane; i < ITEMS && quad < QUADS; i += 4 * LANES * SPLITS) {
    // Four loads in flight.
    Partial items[4];
    [[unroll]] for (int j = 0; j < 4; ++j) items[j] = item(quad, min(i + j * LANES * SPLITS, ITEMS - 1));
    [[unroll]] for (int j = 0; j < 4; ++j) {
      if (i + j * LANES * SPLITS < ITEMS) total = merged(total, items[j]);
    }
  }
  total = across_team(total, ALONG_QUADS == 1 ? 1 : TEAMS, LANES);
  if (lane != 0 || quad >= QUADS) return;

#if SPLITS > 1
  shares[share * QUADS + quad] = total;
#else
  if (ALONG_QUADS == 1) {
    total = merged(total, PARTIAL(total.value.zwxy, total.index.zwxy));
    total = merged(total, PARTIAL(total.value.yxwz, total.index.yxwz));
  }
#if KIND >= ARGMAX
  store_y(4 * quad, mix(total.index, ivec4(0), equal(total.index, ivec4(NO_INDEX))));
#elif KIND == MEAN && FLOATS
  store_y(4 * quad, total.value / float(COUNT));
#elif KIND == MEAN
  store_y(4 * quad, sign(total.value) * ivec4(uvec4(abs(total.value)) / uint(max(COUNT, 1))));
#else
  store_y(4 * quad, total.value);
#endif
#endif
}
