// Small models for the tests, written in ONNX's text syntax.
#pragma once

#include "tests/harness/gpu.h"
#include "workloads/onnx/import.h"

namespace archtune::testing {

using Tensors = std::map<std::string, HostTensor>;

struct TextModel {
  /// "(float[N,3] x) => (float[N,3] y) { y = Relu(x) }"
  std::string graph;
  std::map<std::string, onnx::Array> weights;
  int opset = 13;
  /// If set, the file says that the weights lie there, one after another.
  std::string external_location;

  std::string bytes() const;
  std::string external_bytes() const;
  BuiltWorkload import(const WorkloadOptions& options = {}) const;
  /// Imports and runs it, and gives the output `y`.
  HostTensor run(const WorkloadOptions& options = {}) const;
};

onnx::Array random_weights(const Extents& shape, double scale = 1, double offset = 0);
/// Runs a prepared graph, and gives the output `y`.
HostTensor result_for(ComputeGraph& graph, const Tensors& inputs);
/// "conv2d+relu linear".
std::string node_kinds(const ComputeGraph& graph);

}  // namespace archtune::testing
