#include "vkbackend/graph/kernel.h"

#include <fmt/args.h>
#include <fmt/format.h>

#include <algorithm>
#include <bit>

namespace archtune {

std::string scalar_quad(const Step::Scalar& scalar) {
  if (!is_float(scalar.dtype))
    return fmt::format("ivec4(int({}u))", static_cast<uint32_t>(static_cast<int32_t>(scalar.value)));
  // Bits keep the value exact, and can spell infinity.
  return fmt::format("vec4(uintBitsToFloat({:#x}u))",
                     std::bit_cast<uint32_t>(static_cast<float>(scalar.value)));
}

Kernel::Kernel(std::string shader, int64_t group_threads, Size groups)
    : spec_{.name = std::move(shader), .group = {group_threads, 1, 1}, .inline_functions = true},
      groups_(std::move(groups)) {
  define("GROUPS", groups_);
}

std::string Kernel::expression(const Size& size) {
  size.add_symbols_to(symbols_);
  return size.text();
}

Kernel& Kernel::define(const std::string& name, const Size& value) {
  return define_text(name, expression(value));
}

Kernel& Kernel::define_list(const std::string& name, const Shape& values) {
  std::string list;
  for (const Size& value : values) list += (list.empty() ? "" : ",") + expression(value);
  return define_text(name, fmt::format("int[]({})", list.empty() ? "0" : list));
}

Kernel& Kernel::define_text(const std::string& name, std::string text) {
  spec_.defines[name] = std::move(text);
  return *this;
}

Kernel& Kernel::add_code(std::string glsl) {
  declarations_.emplace_back(std::move(glsl));
  return *this;
}

Kernel& Kernel::with_source(std::string source) {
  spec_.source = std::move(source);
  return *this;
}

Kernel& Kernel::with_full_subgroups() {
  spec_.full_subgroups = true;
  return *this;
}

Kernel& Kernel::in_phase(int phase) {
  phase_ = phase;
  return *this;
}

Kernel& Kernel::declare(const std::string& name, const Tensor& tensor, Access access) {
  declarations_.emplace_back(TensorUse{name, tensor.dtype, static_cast<int>(bindings_.size()), access});
  bindings_.emplace_back(tensor.block);
  return *this;
}

Kernel& Kernel::read(const std::string& name, const Tensor& tensor) {
  return declare(name, tensor, Access::read);
}
Kernel& Kernel::update(const std::string& name, const Tensor& tensor) {
  return declare(name, tensor, Access::update);
}

Kernel& Kernel::read_packed(Packed packed) {
  define("PACKED_BINDING", bindings_.size());
  bindings_.emplace_back(std::move(packed));
  return *this;
}

Kernel& Kernel::use_scratch(int64_t bytes) {
  define("SCRATCH_BINDING", bindings_.size());
  bindings_.emplace_back(Scratch{});
  scratch_bytes_ = bytes;
  return *this;
}

Kernel& Kernel::address_function(const std::string& name, const Shape& sizes, const Shape& strides,
                                 const Size& offset) {
  const auto runs = strided_runs(sizes, strides);
  std::string body;
  for (size_t run = 0; run < runs.size(); ++run) {
    const std::string size = expression(larger(runs[run].first, 1));
    const std::string stride = expression(runs[run].second);
    body +=
        run + 1 == runs.size()
            ? fmt::format("  address += int(rest) * {};\n", stride)
            : fmt::format("  address += int(rest % uint({0})) * {1};\n  rest /= uint({0});\n", size, stride);
  }
  return add_code(fmt::format(
      "int {}(int index) {{\n  uint rest = uint(index);\n  int address = {};\n{}  return address;\n}}", name,
      expression(offset), body));
}

/// GLSL for the quad of `tensor` that meets the output's quad at `address`.
std::string Kernel::load_operand(const std::string& name, const Tensor& tensor, const Block& output) {
  Shape sizes = output.padded_shape();
  sizes.back() = sizes.back() / 4;
  Shape strides;
  for (const int axis : memory_order(tensor.rank(), output.packed_axis))
    strides.push_back(tensor.strides[axis]);
  const Size length = tensor.rank() > 0 ? tensor.shape[output.packed_axis] : 1;
  const Size step = length == 1 ? 0 : strides.back();
  strides.resize(sizes.size());
  strides.back() = step * 4;
  read(name, tensor).address_function("address_" + name, sizes, strides, tensor.offset);

  const std::string start = fmt::format("address_{}(address >> 2)", name);
  if (step == 0) return fmt::format("{}(at_{}({}))", quad_type(tensor.dtype), name, start);
  if (tensor.packed_along(output.packed_axis)) return fmt::format("load_{}({})", name, start);
  const std::string left = length.divisible_by(4) ? "4"
                                                  : fmt::format("{} - address % {}", expression(length),
                                                                expression(round_up(length, 4)));
  return fmt::format("gather_{}({}, {}, {})", name, start, expression(step), left);
}

Kernel& Kernel::write_output(const Program& program, const Node& node) {
  std::string body;
  std::vector<Tensor> loaded;
  const auto operand_text = [&](const Step::Operand& operand) -> std::string {
    if (const auto* earlier = std::get_if<Step::Earlier>(&operand))
      return earlier->index == Step::Earlier::kTwin ? "twin_value" : fmt::format("value{}", earlier->index);
    if (const auto* scalar = std::get_if<Step::Scalar>(&operand)) return scalar_quad(*scalar);
    if (const auto* size = std::get_if<Size>(&operand)) return fmt::format("ivec4({})", expression(*size));
    const auto& tensor = std::get<Tensor>(operand);
    const auto index = std::ranges::find(loaded, tensor) - loaded.begin();
    std::string name = fmt::format("operand{}", index);
    if (index == std::ssize(loaded)) {
      loaded.push_back(tensor);
      body += fmt::format("  {} {} = {};\n", quad_type(tensor.dtype), name,
                          load_operand(name, tensor, program.blocks[node.output.block]));
    }
    return name;
  };
  int values = 0;
  for (const Step& step : node.tail) {
    fmt::dynamic_format_arg_store<fmt::format_context> operands;
    for (const Step::Operand& operand : step.operands) operands.push_back(operand_text(operand));
    body += fmt::format("  {} value{} = {};\n", quad_type(step.dtype), ++values,
                        fmt::vformat(step.formula, operands));
  }
  declare("y", node.output, Access::write).define_text("OUTPUT_QUAD", quad_type(node.output.dtype));
  if (node.reads_twin()) add_code("vec4 twin_value;");
  if (!node.tail.empty()) add_code("#include \"common/functions.glsl\"");
  return add_code(
      fmt::format("{0} tail_y(int address, {1} value0) {{\n{2}  return value{3};\n}}\n"
                  "void store_y(int address, {1} value) {{ put_y(address, tail_y(address, value)); }}",
                  quad_type(node.output.dtype), quad_type(node.result_dtype), body, values));
}

ShaderSpec Kernel::spec(std::span<const Placement> placements) const {
  ShaderSpec spec = spec_;
  spec.bindings.assign(bindings_.size(), BindingKind::storage_buffer);
  spec.push_bytes = std::ssize(symbols_) * 4;
  std::string text = "#include \"common/group.glsl\"\n#include \"common/sizes.glsl\"\n";
  if (!symbols_.empty()) {
    text += fmt::format("layout(push_constant) uniform SymInts {{ int size{}; }};\n",
                        fmt::join(symbols_, "; int size"));
  }
  std::optional<ImageShape> largest;
  for (const auto& declaration : declarations_) {
    const auto* use = std::get_if<TensorUse>(&declaration);
    if (use == nullptr) {
      text += std::get<std::string>(declaration) + "\n";
      continue;
    }
    const Placement& placement = placements[std::get<int>(bindings_[use->binding])];
    const bool texture = placement.storage != Storage::buffer;
    const ImageShape& image = placement.image;
    if (texture && image.strip_width == 0 && (!largest || image.texels() > largest->texels()))
      largest = image;
    if (texture)
      spec.bindings[use->binding] =
          use->access == Access::read ? BindingKind::sampled_image : BindingKind::storage_image;
    text += fmt::format(
        "#define T(word) word##_{}\n#define T_BINDING {}\n#define T_HALF {:d}\n#define T_FLOAT {:d}\n"
        "#define T_READS {:d}\n#define T_WRITES {:d}\n#define T_DIMENSIONS {}\n#define T_STRIPS {}\n"
        "#define T_WIDTH {}u\n#define T_HEIGHT {}u\n#define T_DEPTH {}u\n#define T_FORMAT {}\n"
        "#include \"common/tensor.glsl\"\n",
        use->name, use->binding, use->dtype == DType::f16, is_float(use->dtype), use->access != Access::write,
        use->access != Access::read, texture ? image.dimensions : 1, image.extent[0] / image.row_texels(),
        image.row_texels(), image.extent[1], image.extent[2], name_of(image.format));
  }
  spec.defines["TEXTURE_WIDTH"] = std::to_string(largest ? largest->extent[0] : 0);
  spec.includes["kernel.glsl"] = std::move(text);
  return spec;
}

}  // namespace archtune
