// A model's inputs: their named dimensions, and values to run with.
#pragma once

#include "workloads/onnx/model.h"
#include "workloads/workload.h"

namespace archtune::onnx {

struct Dimension {
  SizeRange range;
  /// That of the given inputs, else the largest.
  int64_t current = 1;
};
using Dimensions = std::map<std::string, Dimension>;

/// From `options.dims`, else from the given inputs. One that only ever leads a shape is a batch, and 1 by
/// default. Throws InputError for any other, and for a given input that does not fit the model.
Dimensions choose_dimensions(const Model& model, const WorkloadOptions& options);

/// Such as "bert.onnx:batch=1,length=1:128,dtype=f16,math=f16".
std::string canonical_name(const Model& model, const Dimensions& dimensions, const WorkloadOptions& options);

/// What such a name says of one dimension.
std::optional<SizeRange> range_in_name(const std::string& name, const std::string& dimension);

/// Throws InputError for a value outside the input's type. `index_limit` is the length of an axis that it
/// indexes.
void check_value(const ModelInput& input, const HostTensor& value, std::optional<int64_t> index_limit);

/// Seeded by its name. Floats are random, indices are valid, bytes cover their range, and other integers and
/// booleans, which are mostly masks, are 1.
HostTensor sample_value(const ModelInput& input, DType dtype, const Extents& shape,
                        std::optional<int64_t> index_limit);

}  // namespace archtune::onnx
