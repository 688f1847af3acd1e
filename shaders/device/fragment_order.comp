#version 450
// Loads a matrix whose values are their own indices, and reports the elements that each lane was given.
// Then it builds a matrix from those elements alone and stores it, to prove that the order holds both ways.
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_basic : require
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#extension GL_EXT_shader_16bit_storage : require
#include "common/group.glsl"

layout(binding = 0, std430) readonly buffer Indices { float16_t indices[]; };
layout(binding = 1, std430) writeonly buffer Rebuilt { float16_t rebuilt[]; };
layout(binding = 2, std430) writeonly buffer Held {
  int elements_per_lane;
  int held[];
};

void main() {
  coopmat<float16_t, gl_ScopeSubgroup, ROWS, COLUMNS, gl_MatrixUseA> loaded, built;
  coopMatLoad(loaded, indices, 0, COLUMNS, gl_CooperativeMatrixLayoutRowMajor);
  if (gl_SubgroupInvocationID == 0) elements_per_lane = loaded.length();
  for (int element = 0; element < loaded.length(); ++element) {
    int index = int(loaded[element]);
    held[gl_SubgroupInvocationID * loaded.length() + element] = index;
    built[element] = float16_t(index);
  }
  coopMatStore(built, rebuilt, 0, COLUMNS, gl_CooperativeMatrixLayoutRowMajor);
}
