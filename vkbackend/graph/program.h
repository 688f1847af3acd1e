// A graph as plain data, with no device resources.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "formats/plan.h"
#include "vkbackend/graph/tensor.h"

namespace archtune {

class Op;

struct Block {
  enum class Role {
    /// Lives from its first write to its last read, in memory that it shares with others.
    intermediate,
    input,
    constant,
    /// Starts as zeros, and keeps its contents from one execution to the next.
    state,
  };
  Role role = Role::intermediate;
  /// The dense tensor that fills it.
  Tensor whole;
  int packed_axis = 0;
  /// Set where the user or the role leaves the plan no say.
  std::optional<Storage> storage;
  /// A constant's values.
  std::shared_ptr<const HostTensor> data;

  /// The sizes of `whole` in memory order, the last one padded to quads. Never empty.
  Shape padded_shape() const;
  Size elements() const { return product_of(padded_shape()); }
  /// At the largest sizes.
  int64_t max_bytes() const { return std::max<int64_t>(elements().max(), 4) * device_size_of(whole.dtype); }
};

/// One element-wise step of a node's tail.
struct Step {
  /// The value of an earlier step, counted from 1; 0 is the op's own result.
  struct Earlier {
    /// The other result of an op that has a twin; see Op::with_twin.
    static constexpr int kTwin = -1;
    int index = 0;
  };
  struct Scalar {
    DType dtype = DType::f32;
    double value = 0;
  };
  /// A Tensor here is already broadcast to the node's output shape. A Size is an int32.
  using Operand = std::variant<Earlier, Tensor, Scalar, Size>;

  /// Such as "add" or "relu"; the CPU reference goes by it.
  std::string name;
  /// GLSL over quads, in which `{0}`, `{1}`... are the operands: vec4 for floats, else ivec4.
  std::string formula;
  DType dtype = DType::f32;
  std::vector<Operand> operands;
  /// Whether it can turn its operands' rounding into a large error, as a jump, a pole or a clamp does.
  bool magnifies_error = false;
};

struct Node {
  std::shared_ptr<const Op> op;
  std::vector<Tensor> inputs;
  /// The whole of a new block; or, if `updates`, any view of an existing one.
  Tensor output;
  bool updates = false;
  /// Applied to each quad on its way to the output. An element-wise node is nothing but a tail.
  std::vector<Step> tail;
  /// The type of the op's own result, before the tail.
  DType result_dtype = DType::f32;
  /// For people, such as the name in a model file.
  std::string label;
  /// Equal for nodes that do the same work on the same layouts; the key of its choice in a plan.
  std::string signature;

  /// The op's inputs, then the tail's tensors.
  std::vector<const Tensor*> reads() const;
  bool is_elementwise() const;
  bool reads_twin() const;
  /// "conv2d+add+relu".
  std::string kind() const;
};

struct SymIntInfo {
  std::string name;
  SizeRange range;
};

struct NamedTensor {
  std::string name;
  /// The whole of its block.
  Tensor tensor;
};

struct Program {
  std::vector<SymIntInfo> symints;
  std::vector<Block> blocks;
  /// In an order in which they can run.
  std::vector<Node> nodes;
  std::vector<NamedTensor> inputs, outputs;

  /// Every SymInt at its largest.
  std::vector<int64_t> largest_sizes() const;
  /// The bytes that a node must read and write at the least, packed constants included.
  double bytes_moved(const Node& node, SymValues sizes) const;
};

/// Leaves room under the device layer's limit on bindings, and within any device's on sampled images.
constexpr int64_t kMaxNodeBindings = 12;

/// A broadcast element counts once.
double distinct_bytes(const Tensor& tensor, SymValues sizes);

/// Drops unused nodes, fuses element-wise nodes into their producers and twins into each other while a
/// shader keeps within `max_bindings`, and fills in the signatures. With 0 it fuses nothing.
Program optimize(Program program, int max_bindings);

/// One node alone, with its blocks numbered anew. What it reads becomes inputs, constants apart.
/// `original_blocks` receives each new block's number in `program`.
Program isolate(const Program& program, const Node& node, std::vector<int>& original_blocks);

}  // namespace archtune
