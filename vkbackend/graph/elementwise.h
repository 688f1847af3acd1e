// The element-wise node, on which copies, fusion and the element-wise ops all rest.
#pragma once

#include "vkbackend/graph/compute_graph.h"

namespace archtune {

/// A node that fills the whole of `output`'s block from `step`, whose tensors have `output`'s shape.
Node elementwise_node(Step step, const Tensor& output);

namespace ops {

/// Adds an element-wise node. Its tensors are broadcast against each other and against `at_least`, and
/// its output is packed as its largest one is, unless `options` says otherwise.
Tensor apply(ComputeGraph& graph, Step step, const Shape& at_least = {}, const TensorOptions& options = {});

/// The same values in a new block, packed along the last axis unless `options` says otherwise.
Tensor copy(ComputeGraph& graph, const Tensor& x, const TensorOptions& options = {});

/// `x` itself if its quads already run along `axis`, else a copy in which they do.
Tensor packed_along(ComputeGraph& graph, const Tensor& x, int axis);

/// A view that repeats `x`, as in NumPy.
Tensor broadcast_to(const Tensor& x, const Shape& shape);

}  // namespace ops
}  // namespace archtune
