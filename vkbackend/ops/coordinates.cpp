#include "vkbackend/ops/coordinates.h"

#include <algorithm>

#include "support/error.h"

namespace archtune {

Variant coordinates_variant(const OpContext& context, bool whole_quads, QuadsShader shader) {
  const int rank = std::max(context.node.output.rank(), 1);
  const int calls = whole_quads ? 1 : 4;
  shader.loads *= calls;
  shader.instructions = 6 * rank + calls * (shader.instructions + rank);
  shader.declare = [&context, rank, whole_quads, declare = std::move(shader.declare)](Kernel& kernel) {
    Shape sizes = context.node.output.shape;
    sizes.resize(rank, 1);
    kernel.define("RANK", rank)
        .define("PACKED_AXIS", context.output_block().packed_axis)
        .define("WHOLE_QUADS", whole_quads ? 1 : 0)
        .define_list("Y_SIZES", sizes);
    declare(kernel);
  };
  return quads_variant(context, std::move(shader));
}

Kernel& read_x(Kernel& kernel, const Node& node) {
  const Tensor& x = node.inputs[0];
  return kernel.read("x", x)
      .define_list("X_SIZES", x.shape)
      .define_list("X_STRIDES", x.strides)
      .define("X_OFFSET", x.offset);
}

Kernel& define_window(Kernel& kernel, const ops::Window& window) {
  for (const auto& [name, pair] : {std::pair{"WINDOW", window.size},
                                   {"STRIDE", window.stride},
                                   {"DILATION", window.dilation},
                                   {"PAD_BEFORE", window.pad_before},
                                   {"PAD_AFTER", window.pad_after}}) {
    kernel.define_text(name, fmt::format("ivec2({},{})", pair[0], pair[1]));
  }
  return kernel.define_text("TAP_LOOP", window.size[0] * window.size[1] <= 25 ? "[[unroll]]" : "");
}

void require_floats(std::string_view op, const Tensor& x) {
  if (!is_float(x.dtype)) throw InputError("{} was given {}. Cast it to f32 or f16.", op, name_of(x.dtype));
}

void require_one_each(std::string_view what, size_t given, const Tensor& x) {
  if (given != x.shape.size())
    throw InputError("{} has {} values for a tensor of shape {}. Give one for each axis.", what, given,
                     describe(x.shape));
}

}  // namespace archtune
