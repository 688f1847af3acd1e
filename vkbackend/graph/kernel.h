#pragma once

#include <set>
#include <string>
#include <variant>
#include <vector>

#include "vkbackend/device/staging.h"
#include "vkbackend/graph/placement.h"

namespace archtune {

/// An op's constants in the layout that a kernel wants. They are packed once for each owner and key.
struct Packed {
  const void* owner = nullptr;
  std::string key;
  int64_t bytes = 0;
  /// Fills zeroed memory.
  ByteWriter pack;
};

/// A quad in GLSL.
inline std::string quad_type(DType dtype) { return is_float(dtype) ? "vec4" : "ivec4"; }
std::string scalar_quad(const Step::Scalar& scalar);

/// One dispatch of a node. Its shader starts with its extensions, then `#include "kernel.glsl"`, which
/// brings shaders/common/group.glsl and all that the methods below declare. The groups are dispatched
/// linearly: a shader returns at once where `group_index() >= GROUPS`.
///
/// TEXTURE_WIDTH is that of the largest texture that it binds and that is not in strips, or 0 for none.
class Kernel {
 public:
  struct Scratch {};
  using Binding = std::variant<int /*block*/, Packed, Scratch>;

  Kernel(std::string shader, int64_t group_threads, Size groups);

  /// A literal where the size is constant, else an expression over push constants.
  Kernel& define(const std::string& name, const Size& value);
  /// A GLSL array of ints, with one 0 if there are no values.
  Kernel& define_list(const std::string& name, const Shape& values);
  Kernel& define_text(const std::string& name, std::string text);
  /// GLSL that follows what has been declared so far.
  Kernel& add_code(std::string glsl);
  /// For a shader that is not under shaders/.
  Kernel& with_source(std::string source);
  Kernel& with_full_subgroups();
  /// A node's kernels of one phase run together, after those of the phase before.
  Kernel& in_phase(int phase);

  /// `load_NAME(address)` gives the quad at a multiple of 4 and `at_NAME(address)` one element, whatever
  /// the storage; see shaders/common/tensor.glsl. Addresses are the block's, so add the tensor's offset.
  Kernel& read(const std::string& name, const Tensor& tensor);
  /// The same, and `put_NAME(address, quad)`. One thread owns each quad that is written.
  Kernel& update(const std::string& name, const Tensor& tensor);
  /// `store_y(address, quad)`, which applies the node's tail. Each quad of the output is stored once.
  /// An op with a twin sets `twin_value` for each quad first.
  Kernel& write_output(const Program& program, const Node& node);
  /// `int NAME(int index)`: the address of the index-th element, row-major, of a strided box.
  Kernel& address_function(const std::string& name, const Shape& sizes, const Shape& strides,
                           const Size& offset);
  /// The shader declares a storage buffer at PACKED_BINDING.
  Kernel& read_packed(Packed packed);
  /// The shader declares a storage buffer at SCRATCH_BINDING, which the node's kernels share.
  Kernel& use_scratch(int64_t bytes);

  ShaderSpec spec(std::span<const Placement> placements) const;
  const std::vector<Binding>& bindings() const { return bindings_; }
  /// The SymInts whose values are its push constants, as int32 in this order.
  const std::set<int>& symbols() const { return symbols_; }
  const Size& groups() const { return groups_; }
  int phase() const { return phase_; }
  int64_t scratch_bytes() const { return scratch_bytes_; }

 private:
  enum class Access { read, write, update };
  /// Declared only once placements are known.
  struct TensorUse {
    std::string name;
    DType dtype;
    int binding;
    Access access;
  };

  Kernel& declare(const std::string& name, const Tensor& tensor, Access access);
  std::string expression(const Size& size);
  std::string load_operand(const std::string& name, const Tensor& tensor, const Block& output);

  ShaderSpec spec_;
  Size groups_;
  int phase_ = 0;
  int64_t scratch_bytes_ = 0;
  std::vector<Binding> bindings_;
  std::vector<std::variant<std::string, TensorUse>> declarations_;
  std::set<int> symbols_;
};

}  // namespace archtune
