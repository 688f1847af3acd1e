#version 450
// Folds the difference between an output and its reference into four words. A word that still holds
// POISON was never written.
#include "common/group.glsl"

#define ELEMENT_F32 0
#define ELEMENT_F16 1
#define ELEMENT_I32 2
#define ELEMENT_U8 3
#define ELEMENT_GUARD 4

layout(binding = 0) readonly buffer Actual { uint actual[]; };
layout(binding = 1) readonly buffer Reference { uint reference[]; };
// The bits of floats that are not negative order as the floats do, so atomicMax serves.
layout(binding = 2) buffer Totals { uint max_difference, max_reference, flags, unused; };
layout(push_constant) uniform Push { int first_word, words, element, count, row_stride, row_length; };

shared uint group_difference, group_reference, group_flags;

float difference = 0, largest = 0;
uint found = 0;

// By the bits, since a driver may assume that no float is a NaN.
bool is_finite(float value) { return (floatBitsToUint(value) & 0x7F800000u) != 0x7F800000u; }
bool is_nan(float value) { return (floatBitsToUint(value) & 0x7FFFFFFFu) > 0x7F800000u; }

// False where there is nothing to compare.
bool both_written(bool got, bool wanted) {
  found |= (wanted ? FLAG_HAS_REFERENCE : 0u) | (wanted && !got ? FLAG_UNWRITTEN : 0u) |
           (got && !wanted ? FLAG_EXTRA : 0u);
  return got && wanted;
}

void compare(float got, float wanted) {
  if (is_finite(got) && is_finite(wanted)) {
    difference = max(difference, abs(got - wanted));
    largest = max(largest, abs(wanted));
  } else if (floatBitsToUint(got) != floatBitsToUint(wanted) && !(is_nan(got) && is_nan(wanted))) {
    found |= FLAG_NOT_FINITE;
  }
}

// unpackHalf2x16 need not keep NaNs and infinities.
float from_half(uint bits) {
  if ((bits & 0x7C00u) != 0x7C00u) return unpackHalf2x16(bits).x;
  return uintBitsToFloat((bits & 0x8000u) << 16 | 0x7F800000u | (bits & 0x3FFu) << 13);
}

// Padding may hold anything.
bool counts(uint index) {
  return count == 0x7FFFFFFF || (index < count && (row_stride == row_length || index % row_stride < row_length));
}

void compare_word(uint word, uint got, uint wanted) {
  if (element == ELEMENT_GUARD) {
    if (got != POISON) found |= FLAG_OUTSIDE;
  } else if (element == ELEMENT_F16) {
    for (int shift = 0; shift < 32; shift += 16) {
      uint a = got >> shift & 0xFFFFu, b = wanted >> shift & 0xFFFFu;
      if (counts(2 * word + shift / 16) && both_written(a != POISON >> 16, b != POISON >> 16)) {
        compare(from_half(a), from_half(b));
      }
    }
  } else if (element == ELEMENT_U8) {
    // Any four bytes are a valid texel, so the poison only shows as a difference.
    found |= wanted != POISON ? FLAG_HAS_REFERENCE : 0u;
    for (int shift = 0; shift < 32; shift += 8) compare(float(got >> shift & 255u), float(wanted >> shift & 255u));
  } else if (counts(word) && both_written(got != POISON, wanted != POISON)) {
    if (element == ELEMENT_F32) compare(uintBitsToFloat(got), uintBitsToFloat(wanted));
    if (element == ELEMENT_I32 && got != wanted) found |= FLAG_INTEGER;
  }
}

void main() {
  if (local_index() == 0) group_difference = group_reference = group_flags = 0;
  barrier();
  int first = group_index() * GROUP_THREADS * WORDS_A_THREAD + local_index();
  for (int step = 0; step < WORDS_A_THREAD; ++step) {
    int word = first + step * GROUP_THREADS;
    if (word < words) compare_word(first_word + word, actual[word], reference[word]);
  }
  atomicMax(group_difference, floatBitsToUint(difference));
  atomicMax(group_reference, floatBitsToUint(largest));
  atomicOr(group_flags, found);
  barrier();
  if (local_index() == 0) {
    atomicMax(max_difference, group_difference);
    atomicMax(max_reference, group_reference);
    atomicOr(flags, group_flags);
  }
}
