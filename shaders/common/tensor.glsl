// Declares one tensor's binding and its accessors, the same for every storage and type. The Kernel
// includes this once a tensor, with T(word) making that tensor's names. Floats are read as fp32 and the
// other types as int32. Buffers need no 16-bit storage, since a quad of halves is two whole words.

#if T_FLOAT
#define T_QUAD vec4
#define T_ELEMENT float
#else
#define T_QUAD ivec4
#define T_ELEMENT int
#endif

// An updated block may also be read through another binding.
#if !T_WRITES
#define T_ACCESS readonly restrict
#elif !T_READS
#define T_ACCESS writeonly restrict
#else
#define T_ACCESS
#endif

#if T_DIMENSIONS == 1

#if T_HALF
layout(binding = T_BINDING, std430) T_ACCESS buffer T(Quads) { uvec2 T(quads)[]; };
#else
layout(binding = T_BINDING, std430) T_ACCESS buffer T(Quads) { T_QUAD T(quads)[]; };
#endif

#if T_READS && T_HALF
uvec2 T(halves)(int address) { return T(quads)[address >> 2]; }
vec4 T(load)(int address) { return unpack_halves(T(halves)(address)); }
float T(at)(int address) { return unpackHalf2x16(T(quads)[address >> 2][(address >> 1) & 1])[address & 1]; }
#elif T_READS
T_QUAD T(load)(int address) { return T(quads)[address >> 2]; }
T_ELEMENT T(at)(int address) { return T(quads)[address >> 2][address & 3]; }
#endif

#if T_WRITES && T_HALF
void T(put)(int address, vec4 quad) { T(quads)[address >> 2] = pack_halves(saturate_half(quad)); }
#elif T_WRITES
void T(put)(int address, T_QUAD quad) { T(quads)[address >> 2] = quad; }
#endif

#else

// The column, and the row counted through all slices. The image is T_STRIPS strips, each T_WIDTH wide.
uvec2 T(cell)(int address) {
  uint quad = uint(address) >> 2, row = quad / T_WIDTH;
  uint strip = T_STRIPS == 1 ? 0u : row / (T_HEIGHT * T_DEPTH);
  return uvec2(strip * T_WIDTH + quad % T_WIDTH, row - strip * (T_HEIGHT * T_DEPTH));
}

#if T_DIMENSIONS == 2
#define T_KIND(kind) kind##2D
ivec2 T(texel)(int address) { return ivec2(T(cell)(address)); }
#else
#define T_KIND(kind) kind##3D
ivec3 T(texel)(int address) {
  uvec2 cell = T(cell)(address);
  return ivec3(cell.x, cell.y % T_HEIGHT, cell.y / T_HEIGHT);
}
#endif

#if !T_WRITES
// Some GPUs cache only what goes through a sampler.
#if T_FLOAT
layout(binding = T_BINDING) uniform T_KIND(sampler) T(texels);
#else
layout(binding = T_BINDING) uniform T_KIND(isampler) T(texels);
#endif
T_QUAD T(load)(int address) { return texelFetch(T(texels), T(texel)(address), 0); }
#else
#if T_FLOAT
layout(binding = T_BINDING, T_FORMAT) uniform T_ACCESS T_KIND(image) T(texels);
#else
layout(binding = T_BINDING, T_FORMAT) uniform T_ACCESS T_KIND(iimage) T(texels);
#endif
#if T_HALF
// A store may round toward zero, and that bias adds up over a network's layers.
void T(put)(int address, vec4 quad) {
  imageStore(T(texels), T(texel)(address), unpack_halves(pack_halves(saturate_half(quad))));
}
#else
void T(put)(int address, T_QUAD quad) { imageStore(T(texels), T(texel)(address), quad); }
#endif
#if T_READS
T_QUAD T(load)(int address) { return imageLoad(T(texels), T(texel)(address)); }
#endif
#endif

#if T_READS
T_ELEMENT T(at)(int address) { return T(load)(address)[address & 3]; }
#endif
#undef T_KIND

#endif

#if T_READS
// Four elements `step` apart, of which only the first `count` exist.
T_QUAD T(gather)(int address, int step, int count) {
  ivec4 lanes = address + step * min(ivec4(0, 1, 2, 3), count - 1);
  return T_QUAD(T(at)(lanes.x), T(at)(lanes.y), T(at)(lanes.z), T(at)(lanes.w));
}
#endif

#if T_FLOAT && !T_WRITES
// For the matrix units: a quad as packed halves, and two quads from a multiple of 8.
#if T_HALF && T_DIMENSIONS == 1
layout(binding = T_BINDING, std430) readonly buffer T(Octets) { uvec4 T(octets)[]; };
uvec4 T(halves8)(int address) { return T(octets)[address >> 3]; }
#else
uvec2 T(halves)(int address) { return pack_halves(T(load)(address)); }
uvec4 T(halves8)(int address) { return uvec4(T(halves)(address), T(halves)(address + 4)); }
#endif
#endif

#undef T
#undef T_BINDING
#undef T_HALF
#undef T_FLOAT
#undef T_READS
#undef T_WRITES
#undef T_DIMENSIONS
#undef T_STRIPS
#undef T_WIDTH
#undef T_HEIGHT
#undef T_DEPTH
#undef T_FORMAT
#undef T_QUAD
#undef T_ELEMENT
#undef T_ACCESS
