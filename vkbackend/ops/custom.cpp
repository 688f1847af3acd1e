// A user's own GLSL as a node.
#include <algorithm>
#include <cctype>

#include "support/error.h"
#include "support/hash.h"
#include "vkbackend/graph/op.h"
#include "vkbackend/ops/ops.h"

namespace archtune::ops {
namespace {

void check_glsl_name(const CustomShader& shader, const std::string& name) {
  const auto allowed = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
  if (name.empty() || name == "y" || std::isalpha(static_cast<unsigned char>(name[0])) == 0 ||
      !std::ranges::all_of(name, allowed))
    throw InputError("Shader '{}' has an argument named '{}'. Use a GLSL identifier other than y.",
                     shader.name, name);
}

class CustomOp : public Op {
 public:
  explicit CustomOp(CustomShader shader) : shader_(std::move(shader)) {}

  std::string name() const override { return "custom"; }
  std::string attributes() const override {
    return fmt::format("{},{:.8}", shader_.name, fingerprint(shader_.source));
  }
  bool accepts_tail() const override { return false; }
  bool has_reference() const override { return false; }

  std::vector<Variant> variants(const OpContext& context) const override {
    const auto estimate = [this, &context](Values) {
      return Estimate{.main = {.groups = context.at(shader_.groups),
                               .group_threads = shader_.group_threads,
                               .cache_bytes = context.program.bytes_moved(context.node, context.sizes)}};
    };
    return {{.name = "custom", .estimate = estimate, .kernels = [this, &context](Values) {
               return std::vector{kernel(context.node)};
             }}};
  }

 private:
  Kernel kernel(const Node& node) const {
    Kernel kernel(shader_.name, shader_.group_threads, shader_.groups);
    kernel.with_source(shader_.source)
        .update("y", node.output)
        .address_function("address_y", node.output.shape, node.output.strides, node.output.offset);
    // The node's tensors, since a Program may number its blocks anew.
    auto input = node.inputs.begin();
    for (const auto& named : shader_.inputs) {
      kernel.read(named.first, *input)
          .address_function("address_" + named.first, input->shape, input->strides, input->offset);
      ++input;
    }
    // Named last, since a macro such as `count` would rewrite the helpers' own variables.
    for (const auto& [size_name, size] : shader_.sizes)
      kernel.define("SIZE_" + size_name, size).add_code(fmt::format("#define {0} (SIZE_{0})", size_name));
    return kernel;
  }

  CustomShader shader_;
};

}  // namespace

Tensor custom(ComputeGraph& graph, CustomShader shader, const Tensor& y) {
  const Capabilities& can = graph.device().capabilities();
  if (shader.source.empty()) throw InputError("Shader '{}' has no source. Give it GLSL.", shader.name);
  if (shader.group_threads < 1 || !can.fits_group({shader.group_threads, 1, 1})) {
    throw InputError("Shader '{}' has groups of {} threads. Use from 1 to {} on this device.", shader.name,
                     shader.group_threads, std::min(can.max_group_threads, can.max_group_size[0]));
  }
  Node node{.output = y, .updates = true};
  for (const auto& named : shader.sizes) check_glsl_name(shader, named.first);
  for (const auto& [name, tensor] : shader.inputs) {
    check_glsl_name(shader, name);
    if (tensor.block == y.block)
      throw InputError("Input '{}' of shader '{}' shares memory with y. Read it with load_y, or copy it.",
                       name, shader.name);
    node.inputs.push_back(tensor);
  }
  node.op = std::make_shared<const CustomOp>(std::move(shader));
  return graph.add_node(std::move(node));
}

}  // namespace archtune::ops
