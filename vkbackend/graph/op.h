// What an op tells the graph and the tuner: its kernel variants, their parameters, and the work they do.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "vkbackend/graph/kernel.h"
#include "vkbackend/graph/program.h"

namespace archtune {

/// What one dispatch does, as the cost model sees it. Totals are over all its threads.
struct Work {
  int64_t groups = 0;
  int64_t group_threads = 0;
  /// The width, in quads of one row, of the patch of a tensor that a group touches at once; its height
  /// is `group_threads` over this. Zero where a group's threads take consecutive quads.
  int64_t patch_width = 0;
  int64_t shared_bytes = 0;
  /// Live 32-bit values of a thread, roughly.
  int64_t registers = 32;
  /// How many ordinary threads one of them stands for in hiding latency, by having that much independent
  /// work.
  double independence = 1;

  /// Issued on the matrix units, padding included. A multiply-add counts as two.
  double matrix_operations = 0;
  /// Every other instruction, a multiply-add as one. One that stalls counts for the slots that it wastes.
  double instructions = 0;
  /// Asked of the caches, counting each group's re-reads, and of shared memory.
  double cache_bytes = 0, shared_traffic_bytes = 0;
  /// Written to or read from the scratch buffer.
  double scratch_bytes = 0;
  /// The trips to memory that a thread waits for one after another, and the barriers that it passes.
  double round_trips = 1, barriers = 0;
};

struct Estimate {
  /// The node's tensors and constants (Program::bytes_moved) move during this one.
  Work main;
  /// A second dispatch that waits for the first, such as the sum after a split.
  std::optional<Work> finish;
  /// False for a setting that works but is pointless at these sizes, such as a tile twice the output's size.
  bool sensible = true;
};

struct Parameter {
  std::string name;
  /// The preferred one first.
  std::vector<int64_t> values;
};

/// One value for each of a variant's parameters, in their order.
using Values = std::span<const int64_t>;

/// One algorithm for a node. It may refer to the OpContext that it was made from.
struct Variant {
  std::string name;
  std::vector<Parameter> parameters;
  /// Variants with the same layout share packed constants. All size ranges of a node must.
  std::string constants_layout;
  /// Nothing for a setting that this device cannot run. That never depends on the current sizes:
  /// an accepted setting is right for every size. Cheap, since it is called for whole spaces.
  std::function<std::optional<Estimate>(Values)> estimate;
  std::function<std::vector<Kernel>(Values)> kernels;

  /// False where it is worth a trial but not worth guessing, such as matrix units that a CPU imitates.
  bool may_be_default = true;

  /// Speeds a large space up: a count of leading values that alone leave no setting sensible, or 0.
  std::function<size_t(Values)> screen;

  /// Visits the combinations of values, preferred ones first, until `visit` returns false.
  void for_each_setting(const std::function<bool(Values)>& visit, bool use_screen = false) const;
  KernelChoice choice(Values values) const;
  /// Nothing unless `choice` names this variant and gives each parameter one of its values.
  std::optional<std::vector<int64_t>> values_of(const KernelChoice& choice) const;
};

struct OpContext {
  const Device& device;
  const Program& program;
  const Node& node;
  /// The sizes that estimates are for.
  SymValues sizes;

  const Capabilities& can() const { return device.capabilities(); }
  int64_t at(const Size& size) const { return size.at(sizes); }
  const Block& output_block() const { return program.blocks[node.output.block]; }
};

class Op {
 public:
  virtual ~Op() = default;

  virtual std::string name() const = 0;
  /// Whatever decides its kernels besides the node's tensors, such as "stride=2,pad=1".
  virtual std::string attributes() const { return ""; }
  /// In order of preference. The last is the plainest, and has a setting for every Vulkan 1.1 device.
  virtual std::vector<Variant> variants(const OpContext& context) const = 0;

  /// Whether it writes through Kernel::write_output, so that element-wise nodes can fuse into it.
  virtual bool accepts_tail() const { return true; }
  /// False for users' GLSL, whose output nothing can check.
  virtual bool has_reference() const { return true; }
  /// An op that also works out what `twin` makes of the same inputs, and gives it to the tail as
  /// Step::Earlier::kTwin. Null if there is none.
  virtual std::shared_ptr<const Op> with_twin(const Op& /*twin*/) const { return nullptr; }
  /// The most that one of its kernels binds, besides the node's tensors.
  virtual int own_bindings() const { return 0; }
  virtual int64_t constant_bytes() const { return 0; }
  /// The most elements of one input that an element of the output needs.
  virtual double reads_per_output() const { return kMaxElements; }
  /// The arithmetic that the op calls for, a multiply-add counting as two.
  virtual double operations(const Node& node, SymValues sizes) const { return node.output.count().at(sizes); }
};

/// The fixed default: the first sensible setting among `variants`, or failing that the first that runs.
KernelChoice default_choice(std::span<const Variant> variants);
inline KernelChoice plainest_choice(std::span<const Variant> variants) {
  return default_choice(variants.last(1));
}

}  // namespace archtune
