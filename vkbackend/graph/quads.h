// The variant of every op whose threads each work out whole quads by themselves.
#pragma once

#include "vkbackend/graph/op.h"

namespace archtune {

struct QuadsShader {
  /// It ends by including common/quads.glsl.
  std::string shader;
  /// Adds what the shader needs besides its output. QUAD is the type of the op's result.
  std::function<void(Kernel&)> declare;
  /// For each quad of the output, the tail apart.
  double loads = 0, instructions = 0;
};

Variant quads_variant(const OpContext& context, QuadsShader shader);

/// The parameters and the estimate alone, for `count` quads.
Variant quads_space(const OpContext& context, const Size& count, double loads, double instructions);
/// A kernel for a setting of that space, with QUADS and PER_THREAD defined.
Kernel quads_kernel(std::string shader, const Size& count, Values values);

}  // namespace archtune
