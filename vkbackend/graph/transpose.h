#pragma once

#include "vkbackend/graph/program.h"

namespace archtune {

/// A copy of `x` into the whole of a block that is packed along another axis than `x` is.
Node transpose_node(const Tensor& x, const Tensor& output);

}  // namespace archtune
