// The float64 CPU reference. It works from each op's fields and shares no code with the shaders.
// Errors are ErrorMeter's. A node of a user's own GLSL has no reference, and throws InputError.
#pragma once

#include <map>
#include <string>

#include "vkbackend/graph/compute_graph.h"

namespace archtune {

/// Whole blocks by number, as Memory::read gives them.
using BlockValues = std::map<int, HostTensor>;

/// The error of `output`, the node's whole output block. It looks at every element if that takes about
/// `seconds` or less, else at the edges and a sample. `reads` may leave out constants. For a node that
/// updates a block it has that block's earlier value, and a change outside the node's view is an infinite
/// error.
double check_node(const Program& program, const Node& node, SymValues sizes, const BlockValues& reads,
                  const HostTensor& output, double seconds = 0.1);

/// Sets the inputs of a prepared graph, executes it, and gives the largest error. That is of its outputs and
/// states where the CPU can work them out in about `seconds`, else of each node on the GPU's own inputs.
double check_graph(ComputeGraph& graph, const std::map<std::string, HostTensor>& inputs, double seconds = 4);

/// The largest error that passes.
double tolerance(const Node& node);
double tolerance(const Program& program);

}  // namespace archtune
