#include "workloads/onnx/model.h"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <charconv>
#include <fstream>

#include "support/error.h"
#include "support/files.h"
#include "support/hash.h"

namespace archtune::onnx {
namespace {

namespace fs = std::filesystem;

/// Protobuf's own limit.
constexpr uint64_t kMaxModelFileBytes = INT32_MAX;

/// Gives the file's fingerprint.
std::string parse_file(const fs::path& path, google::protobuf::MessageLite& message) {
  const std::string bytes = read_file(path, kMaxModelFileBytes);
  if (bytes.starts_with("version https://git-lfs")) {
    throw InputError("{}: it is a Git LFS pointer, not the model. Run `git lfs pull`.", path.string());
  }
  if (!message.ParseFromString(bytes)) {
    throw InputError("{}: it is not an ONNX file, or is cut short. Export or download it again.",
                     path.string());
  }
  return fingerprint(bytes);
}

/// Typed fields hold each element in a wider one, whose low bytes are the element's.
template <typename Field>
std::string low_bytes(const Field& field, int64_t width) {
  std::string bytes;
  for (const auto& value : field)
    bytes.append(reinterpret_cast<const char*>(&value), std::min<size_t>(width, sizeof(value)));
  return bytes;
}

template <typename Field>
Array list_of(Type type, const Field& field) {
  return {type, {field.size()}, low_bytes(field, info_of(type).bytes)};
}

int64_t byte_count(const std::string& text) {
  int64_t count = -1;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), count);
  if (count < 0 || parsed.ptr != text.data() + text.size())
    throw InputError("'{}' is no offset or length of external data. Export the model again.", text);
  return count;
}

class ModelReader {
 public:
  explicit ModelReader(Model& model) : model_(model) {}

  void read(::onnx::ModelProto& proto) {
    for (const auto& opset : proto.opset_import()) {
      if (is_standard(opset.domain())) model_.opset = opset.version();
    }
    ::onnx::GraphProto& graph = *proto.mutable_graph();
    if (graph.output().empty())
      throw InputError("It has no graph with outputs. Check that it is an ONNX model.");
    if (!graph.sparse_initializer().empty()) model_.unsupported.insert("sparse initializers");

    std::set<std::string> needed, initialized;
    for (const auto& output : graph.output()) {
      if (needed.insert(output.name()).second) model_.outputs.push_back(output.name());
    }
    for (auto node = graph.mutable_node()->rbegin(); node != graph.mutable_node()->rend(); ++node) {
      if (std::ranges::none_of(node->output(), [&](const auto& name) { return needed.contains(name); }))
        continue;
      model_.nodes.push_back(read_node(*node, needed));
      needed.insert(node->input().begin(), node->input().end());
      needed.erase("");
    }
    std::ranges::reverse(model_.nodes);
    for (auto& tensor : *graph.mutable_initializer()) {
      initialized.insert(tensor.name());
      if (needed.contains(tensor.name())) model_.initializers[tensor.name()] = read_tensor(tensor);
    }
    for (const auto& input : graph.input()) {
      if (!initialized.contains(input.name())) model_.inputs.push_back(read_input(input));
    }
    if (!external_fingerprints_.empty())
      model_.fingerprint = fingerprint(model_.fingerprint + external_fingerprints_);
  }

  /// Takes the tensor's bytes.
  Array read_tensor(::onnx::TensorProto& tensor) {
    const auto type = static_cast<Type>(tensor.data_type());
    if (!accept(type)) return {Type::f32, {0}, ""};
    Extents shape(tensor.dims().begin(), tensor.dims().end());
    const int64_t width = info_of(type).bytes;
    std::string bytes = std::move(*tensor.mutable_raw_data());
    if (tensor.data_location() == ::onnx::TensorProto::EXTERNAL) {
      bytes = read_external(tensor, checked_count(shape) * width);
    } else if (bytes.empty()) {
      bytes = low_bytes(tensor.float_data(), width) + low_bytes(tensor.double_data(), width) +
              low_bytes(tensor.int32_data(), width) + low_bytes(tensor.int64_data(), width) +
              low_bytes(tensor.uint64_data(), width);
    }
    return {type, std::move(shape), std::move(bytes)};
  }

 private:
  static bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

  bool accept(Type type) {
    if (info_of(type).bytes == 0) model_.unsupported.insert(fmt::format("type {}", info_of(type).name));
    return info_of(type).bytes > 0;
  }

  /// Links are followed before the check, so one cannot lead out of the folder. A model that is itself a
  /// link, as in Hugging Face's cache, may also have its data beside its target.
  fs::path external_path(const std::string& location) const {
    const fs::path folder = fs::absolute(model_.path).parent_path();
    std::error_code error;
    const fs::path target = fs::weakly_canonical(folder / location, error);
    const auto within = [&](const fs::path& root) {
      return std::ranges::mismatch(root, target).in1 == root.end();
    };
    const fs::path relative = fs::path(location).lexically_normal();
    if (error || relative.empty() || relative.has_root_path() || *relative.begin() == ".." ||
        !(within(fs::canonical(folder)) || within(fs::canonical(model_.path).parent_path()))) {
      throw InputError(
          "Its external data '{}' is outside the model's folder. Keep the data beside the model.", location);
    }
    return target;
  }

  std::string read_external(const ::onnx::TensorProto& tensor, int64_t needed) {
    std::string location;
    int64_t offset = 0, length = needed;
    for (const auto& entry : tensor.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = byte_count(entry.value());
      if (entry.key() == "length") length = byte_count(entry.value());
    }
    const fs::path path = external_path(location);
    std::error_code error;
    const auto size = static_cast<int64_t>(fs::file_size(path, error));
    if (error) {
      throw InputError("Its external data '{}' cannot be read: {}. Keep the data beside the model.", location,
                       error.message());
    }
    const bool fits = length == needed && offset <= size - length;
    std::string bytes(fits ? length : 0, '\0');
    if (!fits || !std::ifstream(path, std::ios::binary).seekg(offset).read(bytes.data(), length)) {
      throw InputError(
          "'{}' does not hold the {} bytes of tensor '{}' at offset {}. Export or download it again.",
          location, needed, tensor.name(), offset);
    }
    external_fingerprints_ += fingerprint(bytes);
    return bytes;
  }

  Attribute read_attribute(::onnx::AttributeProto& attribute) {
    if (attribute.has_t()) return read_tensor(*attribute.mutable_t());
    switch (attribute.type()) {
      case ::onnx::AttributeProto::INT:
        return Array::of_sizes(Type::i64, {}, {attribute.i()});
      case ::onnx::AttributeProto::FLOAT:
        return Array::of_reals(Type::f32, {}, std::array{double{attribute.f()}});
      case ::onnx::AttributeProto::INTS:
        return list_of(Type::i64, attribute.ints());
      case ::onnx::AttributeProto::FLOATS:
        return list_of(Type::f32, attribute.floats());
      case ::onnx::AttributeProto::STRING:
        return attribute.s();
      default:
        return {};
    }
  }

  ModelNode read_node(::onnx::NodeProto& proto, const std::set<std::string>& needed) {
    ModelNode node{
        .op = is_standard(proto.domain()) ? proto.op_type() : proto.domain() + "." + proto.op_type(),
        .name = proto.name(),
        .inputs = {proto.input().begin(), proto.input().end()}};
    for (const std::string& name : proto.output()) node.outputs.push_back(needed.contains(name) ? name : "");
    if (node.name.empty()) node.name = proto.output(0);
    for (auto& attribute : *proto.mutable_attribute())
      node.attributes[attribute.name()] = read_attribute(attribute);
    return node;
  }

  ModelInput read_input(const ::onnx::ValueInfoProto& proto) {
    const auto& tensor = proto.type().tensor_type();
    ModelInput input{proto.name(), static_cast<Type>(tensor.elem_type())};
    if (!proto.type().has_tensor_type()) {
      model_.unsupported.insert("inputs that are not tensors");
    } else if (accept(input.type) && !tensor.has_shape()) {
      model_.unsupported.insert("inputs of unknown rank");
    }
    if (tensor.shape().dim_size() > kMaxRank)
      model_.unsupported.insert(fmt::format("more than {} axes", kMaxRank));
    for (const auto& dim : tensor.shape().dim()) {
      if (dim.has_dim_value() && dim.dim_value() >= 0) {
        input.shape.emplace_back(dim.dim_value());
      } else {
        const bool named = !dim.dim_param().empty() && dim.dim_param() != "?";
        input.shape.emplace_back(named ? dim.dim_param()
                                       : fmt::format("{}.{}", input.name, input.shape.size()));
      }
    }
    return input;
  }

  Model& model_;
  std::string external_fingerprints_;
};

}  // namespace

Model load_model(const fs::path& path) {
  ::onnx::ModelProto proto;
  Model model{.path = path, .fingerprint = parse_file(path, proto)};
  try {
    ModelReader(model).read(proto);
  } catch (const InputError& error) {
    throw InputError("{}: {}", path.string(), error.what());
  }
  return model;
}

Array load_tensor(const fs::path& path) {
  ::onnx::TensorProto proto;
  Model model{.path = path, .fingerprint = parse_file(path, proto)};
  Array array = ModelReader(model).read_tensor(proto);
  if (!model.unsupported.empty())
    throw InputError("{}: {} is not supported. Use another.", path.string(), *model.unsupported.begin());
  return array;
}

}  // namespace archtune::onnx
