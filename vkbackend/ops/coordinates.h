// Shared by the ops whose shaders work from the output's coordinates; see shaders/ops/coordinates.glsl.
#pragma once

#include "vkbackend/graph/quads.h"
#include "vkbackend/ops/ops.h"

namespace archtune {

/// With `whole_quads`, each quad of the output comes from whole quads of the inputs. `shader.loads` and
/// `shader.instructions` are for one call of `element`.
Variant coordinates_variant(const OpContext& context, bool whole_quads, QuadsShader shader);

/// Binds the node's first input as `x`, with X_SIZES, X_STRIDES and X_OFFSET.
Kernel& read_x(Kernel& kernel, const Node& node);

/// WINDOW, STRIDE, DILATION, PAD_BEFORE and PAD_AFTER as (height, width), and TAP_LOOP, which unrolls a
/// loop over a small window.
Kernel& define_window(Kernel& kernel, const ops::Window& window);

/// Adds a node whose output is packed as its first input is, unless `packed_axis` is given.
template <typename Kind>
Tensor add_op(ComputeGraph& graph, Kind op, std::vector<Tensor> inputs, DType dtype, const Shape& shape,
              std::optional<int> packed_axis = std::nullopt) {
  const Tensor output =
      graph.add_tensor(dtype, shape, {.packed_axis = packed_axis ? packed_axis : inputs[0].packed_axis()});
  return graph.add_node(
      {.op = std::make_shared<const Kind>(std::move(op)), .inputs = std::move(inputs), .output = output});
}

/// Throw InputError, naming the op.
void require_floats(std::string_view op, const Tensor& x);
void require_one_each(std::string_view what, size_t given, const Tensor& x);

}  // namespace archtune
