// Loads or stores (with WRITES) elements of WORDS 32-bit words in a buffer (DIMENSIONS 1) or a texture.
// A buffer takes an index in x. `pattern` is the data that probe/surface.cpp expects to find.

#if WORDS == 4
#define ELEMENT uvec4
#define WIDEN(element) (element)
#define FORMAT rgba32i
#elif WORDS == 2
#define ELEMENT uvec2
#define WIDEN(element) uvec4(element, 0u, 0u)
#else
#define ELEMENT uint
#define WIDEN(element) uvec4(element, 0u, 0u, 0u)
#define FORMAT r32i
#endif

#if DIMENSIONS == 1 && defined(WRITES)
layout(binding = 1) restrict writeonly buffer Surface { ELEMENT elements[]; };
void store(ivec3 at, uvec4 words) { elements[at.x] = ELEMENT(words); }
#elif DIMENSIONS == 1
layout(binding = 1) restrict readonly buffer Surface { ELEMENT elements[]; };
uvec4 load(ivec3 at) { return WIDEN(elements[at.x]); }
#elif DIMENSIONS == 2 && defined(WRITES)
layout(binding = 1, FORMAT) restrict writeonly uniform iimage2D surface;
void store(ivec3 at, uvec4 words) { imageStore(surface, at.xy, ivec4(words)); }
#elif DIMENSIONS == 2
layout(binding = 1) uniform isampler2D surface;
uvec4 load(ivec3 at) { return WIDEN(ELEMENT(texelFetch(surface, at.xy, 0))); }
#elif defined(WRITES)
layout(binding = 1, FORMAT) restrict writeonly uniform iimage3D surface;
void store(ivec3 at, uvec4 words) { imageStore(surface, at, ivec4(words)); }
#else
layout(binding = 1) uniform isampler3D surface;
uvec4 load(ivec3 at) { return WIDEN(ELEMENT(texelFetch(surface, at, 0))); }
#endif

// Where a buffer keeps the element at a place in a row-major array of this width.
ivec3 address_of(ivec3 place, int width) {
  return DIMENSIONS == 1 ? ivec3(place.y * width + place.x, 0, 0) : place;
}

// Noise, since hardware compresses regular data.
uvec4 pattern(ivec3 place) {
  uint mixed = uint(place.x) * 0x9E3779B1u + uint(place.y) * 0x85EBCA77u + uint(place.z) * 0xC2B2AE3Du;
  return (mixed ^ (mixed >> 15)) * uvec4(0x2C1B3C6Du, 0x297A2D39u, 0x27D4EB2Fu, 0x165667B1u);
}
