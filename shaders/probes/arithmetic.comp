// CHAINS independent chains of the operation NEXT(x), on values of TYPE with WIDTH components.
#version 450
#ifdef KIND_fp16
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
#endif
#ifdef KIND_int8_dot
#extension GL_EXT_spirv_intrinsics : require
#endif
#define ARGUMENTS int one;
#include "probes/proof.glsl"

#ifdef KIND_int8_dot
// OpSDot on four packed bytes. GLSL's own spelling needs a newer glslang than distributions have.
spirv_instruction(extensions = ["SPV_KHR_integer_dot_product"], capabilities = [6018, 6019], id = 4450)
int packed_dot(int a, int b, spirv_literal int format);
#endif

void main() {
  // Components that look equal would be read from one register, which halves packed fp16 on some GPUs.
  const TYPE one = TYPE(1 + (push.one - 1) * ivec4(1, 2, 3, 4));
  // Starts differ between threads and components, or a compiler would compute one for all.
  const int lane = (GROUP_THREADS - 1 - local_index()) & 15;
  TYPE chains[CHAINS];
  [[unroll]] for (int chain = 0; chain < CHAINS; ++chain) {
    chains[chain] = TYPE(ivec4(0, 1, 2, 3) + (chain * WIDTH + lane) * push.one);
  }
  uint step = 0u;
  for (; step < push.steps; ++step) {
    [[unroll]] for (int turn = 0; turn < TURNS; ++turn) {
      [[unroll]] for (int chain = 0; chain < CHAINS; ++chain) {
        const TYPE x = chains[chain];
        chains[chain] = NEXT;
      }
    }
  }
  uint sum = 0u;
  [[unroll]] for (int chain = 0; chain < CHAINS; ++chain) {
    // A scalar fills all four components.
    sum += sum_of(uvec4(ivec4(chains[chain] * TYPE(SCALE))));
  }
#ifdef SALT
  // Changes the code, but not the result.
  sum += uint(push.one - 1) * SALT;
#endif
  prove(step, sum);
}
