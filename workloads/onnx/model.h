// An ONNX file as plain data. Only model.cpp knows protobuf.
#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "workloads/onnx/array.h"

namespace archtune::onnx {

/// A number is an array of rank 0. Empty for a kind that no supported op takes, such as a graph.
using Attribute = std::variant<std::monostate, Array, std::string>;

struct ModelNode {
  /// "Conv"; with its domain, such as "com.microsoft.MatMulNBits", if that is not the standard one.
  std::string op;
  std::string name;
  /// An empty name is an optional one left out.
  std::vector<std::string> inputs, outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

struct ModelInput {
  std::string name;
  Type type = Type::f32;
  /// Sizes, or names of dimensions. One that the file leaves unnamed is "INPUT.AXIS".
  std::vector<std::variant<int64_t, std::string>> shape;
};

struct Model {
  std::filesystem::path path;
  /// Of the file and its external data.
  std::string fingerprint;
  /// Of the standard domain.
  int64_t opset = 0;
  /// Those without an initializer.
  std::vector<ModelInput> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Array> initializers;
  /// Those that the outputs depend on, in an order in which they can run.
  std::vector<ModelNode> nodes;
  /// What the file holds that these structs cannot, such as "type string".
  std::set<std::string> unsupported;
};

/// Reads the file and its external data, which must be in or under the file's folder. Throws InputError.
Model load_model(const std::filesystem::path& path);
/// Reads a file that holds one TensorProto, as ONNX's test cases have them.
Array load_tensor(const std::filesystem::path& path);

}  // namespace archtune::onnx
