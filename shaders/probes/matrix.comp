// Each subgroup adds products of matrices of ones to CHAINS independent sums.
#version 450
#extension GL_KHR_cooperative_matrix : require
#extension GL_KHR_memory_scope_semantics : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#define ARGUMENTS uint zero; uint packed_ones;
#include "probes/proof.glsl"

// Room for either operand, with up to 80 bytes a row. The odd stride spreads rows over the banks.
#define ROW 5
#define ENTRIES (ROW * (M + N) + TURNS)
shared uvec4 ones[ENTRIES];

void main() {
  for (int entry = local_index(); entry < ENTRIES; entry += GROUP_THREADS) ones[entry] = uvec4(push.packed_ones);
  barrier();
  coopmat<OPERAND, gl_ScopeSubgroup, M, K, gl_MatrixUseA> a;
  coopmat<OPERAND, gl_ScopeSubgroup, K, N, gl_MatrixUseB> b[CHAINS];
  coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator> sums[CHAINS];
  [[unroll]] for (int chain = 0; chain < CHAINS; ++chain) {
    coopMatLoad(b[chain], ones, chain * push.zero, ROW, gl_CooperativeMatrixLayoutColumnMajor);
    sums[chain] = coopmat<SUM, gl_ScopeSubgroup, M, N, gl_MatrixUseAccumulator>(SUM(0));
  }
  uint step = 0u;
  for (; step < push.steps; ++step) {
    [[unroll]] for (int turn = 0; turn < TURNS; ++turn) {
      // If this looked the same each time, a driver that emulates matrices would multiply only once.
      coopMatLoad(a, ones, step * push.zero + turn, ROW, gl_CooperativeMatrixLayoutRowMajor);
      [[unroll]] for (int chain = 0; chain < CHAINS; ++chain) sums[chain] = coopMatMulAdd(a, b[chain], sums[chain]);
    }
  }
  uint total = 0u;
  [[unroll]] for (int chain = 0; chain < CHAINS; ++chain) {
    [[unroll]] for (int element = 0; element < sums[chain].length(); ++element) {
      total += uint(sums[chain][element]);
    }
  }
  prove(step, total / uint(sums[0].length()));
}
