// Turns what a user types into graphs with inputs.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "vkbackend/ops/ops.h"

namespace archtune {

struct WorkloadOptions {
  /// For models, and for ops that do not spell their own.
  std::optional<DType> dtype;
  std::optional<ops::Math> math;
  /// From `--dim`; one size has `min` equal to `max`.
  std::map<std::string, SizeRange> dims;
  /// From `--input`. The rest are random.
  std::map<std::string, HostTensor> inputs;
  /// The names in a plan. A model takes the ranges of one that covers its sizes, so that the plan applies.
  std::vector<std::string> planned;
};

struct BuiltWorkload {
  /// Not yet prepared; its SymInts have the values to run with.
  ComputeGraph graph;
  /// A value for each of the graph's inputs.
  std::map<std::string, HostTensor> inputs;
};

struct Workload {
  /// As it was typed.
  std::string label;
  /// The canonical signature: defaults filled in, keys in one order.
  std::string name;
  std::function<BuiltWorkload(const Device&)> build;
};

enum class WorkloadKind { op, model, kernel };
/// By its ending, in either case.
WorkloadKind kind_of_workload(std::string text);

/// Replaces each `@FILE` with its lines, less comments. A path in a list counts from the list's folder.
std::vector<std::string> expand_workload_lists(const std::vector<std::string>& arguments);

/// Parses `NAME=N` and `NAME=MIN:MAX`.
std::map<std::string, SizeRange> parse_dims(const std::vector<std::string>& arguments);
ops::Math math_named(std::string_view name);

/// An op with its sizes, such as "linear_q4:m=1,n=4096,k=4096". Needs no device, and throws InputError.
/// `options` outlives the result.
Workload parse_op_workload(const std::string& text, const WorkloadOptions& options);
/// One line for each op, with its keys and their defaults.
std::string op_spellings();

}  // namespace archtune
