// Turns an ONNX model into a graph. docs/models.md says what is supported.
#pragma once

#include "workloads/onnx/model.h"
#include "workloads/onnx/unsupported.h"
#include "workloads/workload.h"

namespace archtune::onnx {

/// A named dimension with a range becomes a SymInt of that name. An input that shapes or weights are made
/// from must be in `options.inputs`, and becomes a constant. Throws Unsupported, listing all that is missing,
/// or another InputError.
BuiltWorkload import_model(const Device& device, const Model& model, const WorkloadOptions& options = {});

/// Reads the model now, and imports it at each `build`. `options` outlives the result.
Workload model_workload(const std::string& path, const WorkloadOptions& options);

}  // namespace archtune::onnx
