#include "tests/onnx/text_model.h"

#include <onnx/defs/parser.h>

namespace archtune::testing {

std::string TextModel::bytes() const {
  const std::string text = fmt::format(R"(<ir_version: 8, opset_import: ["" : {}]> test {})", opset, graph);
  ::onnx::ModelProto model;
  const auto status = ::onnx::OnnxParser::Parse(model, text.c_str());
  EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
  size_t offset = 0;
  for (const auto& [name, array] : weights) {
    ::onnx::TensorProto& tensor = *model.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(static_cast<int>(array.type()));
    tensor.mutable_dims()->Add(array.shape().begin(), array.shape().end());
    if (external_location.empty()) {
      tensor.set_raw_data(std::string(array.bytes()));
      continue;
    }
    tensor.set_data_location(::onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] :
         {std::pair{"location", external_location}, {"offset", std::to_string(offset)}}) {
      tensor.add_external_data()->set_key(key);
      tensor.mutable_external_data()->rbegin()->set_value(value);
    }
    offset += array.bytes().size();
  }
  return model.SerializeAsString();
}

std::string TextModel::external_bytes() const {
  std::string all;
  for (const auto& [name, array] : weights) all += array.bytes();
  return all;
}

BuiltWorkload TextModel::import(const WorkloadOptions& options) const {
  const ScratchDir dir;
  // Lavapipe's emulated matrix units compile slowly, and the product tests cover them.
  return onnx::import_model(open_test_device({.disable = {"matrix"}}),
                            onnx::load_model(dir.write("model.onnx", bytes())), options);
}

HostTensor TextModel::run(const WorkloadOptions& options) const {
  BuiltWorkload built = import(options);
  built.graph.prepare();
  return result_for(built.graph, built.inputs);
}

onnx::Array random_weights(const Extents& shape, double scale, double offset) {
  static uint64_t seed = 0;
  HostTensor tensor = HostTensor::random(DType::f32, shape, ++seed);
  for (float& value : tensor.span<float>()) value = static_cast<float>(value * scale + offset);
  return onnx::Array::of(tensor);
}

HostTensor result_for(ComputeGraph& graph, const Tensors& inputs) {
  for (const auto& [name, value] : inputs) graph.set_input(name, value);
  graph.execute();
  return graph.output("y");
}

std::string node_kinds(const ComputeGraph& graph) {
  std::string kinds;
  for (const Node& node : graph.program().nodes) kinds += (kinds.empty() ? "" : " ") + node.kind();
  return kinds;
}

}  // namespace archtune::testing
