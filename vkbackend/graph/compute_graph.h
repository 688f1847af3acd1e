#pragma once

#include <memory>
#include <optional>
#include <string>

#include "formats/plan.h"
#include "support/error.h"
#include "vkbackend/graph/executable.h"

namespace archtune {

/// An integer that changes between executions. Use it wherever a Size goes.
struct SymInt : Size {
  int id = 0;
};

/// A small tensor in memory that the host and shaders both read and write, with no copy between them.
struct ParamsBuffer : Tensor {};

struct TensorOptions {
  /// By default the plan chooses.
  std::optional<Storage> storage;
  /// The axis whose neighbours share a quad; by default the last.
  std::optional<int> packed_axis;
};

/// Where the kernels of a prepared graph came from.
struct PrepareReport {
  int planned_nodes = 0, default_nodes = 0;
  /// The plan has an entry for this graph, but for another device, driver, shader text or model.
  bool stale = false;
};

/// Build it with the functions in vkbackend/ops/ops.h, prepare it once, and execute it many times.
/// One thread at a time may use a graph. Misuse throws InputError.
class ComputeGraph {
 public:
  explicit ComputeGraph(Device device);
  ~ComputeGraph();
  ComputeGraph(ComputeGraph&&) noexcept;
  ComputeGraph& operator=(ComputeGraph&&) noexcept;

  // Building. Any change needs another `prepare`.

  /// It starts at its largest value.
  SymInt add_symint(const std::string& name, SizeRange range);
  Tensor add_input(const std::string& name, DType dtype, Shape shape, const TensorOptions& options = {});
  Tensor add_constant(HostTensor data, const TensorOptions& options = {});
  /// Memory for `ops::copy_offset` to fill. What is not written is undefined.
  Tensor add_tensor(DType dtype, Shape shape, const TensorOptions& options = {});
  /// Like `add_tensor`, but it starts as zeros and keeps its contents between executions. Its shape is fixed.
  Tensor add_state(DType dtype, const Extents& shape, const TensorOptions& options = {});
  /// It starts as zeros.
  ParamsBuffer add_params(DType dtype, const Extents& shape);
  void add_output(const std::string& name, const Tensor& tensor, const TensorOptions& options = {});
  /// Each execution sets the SymInt, for the next one, to the one element of an int32 tensor.
  void add_symint_result(const SymInt& symint, const Tensor& value);
  /// The key of its entry in a plan, and a fingerprint of the model that it came from.
  void set_identity(std::string name, std::string content = "");
  /// Names the nodes added from now on.
  void set_label(std::string label) { label_ = std::move(label); }

  /// For ops: appends `node`, whose output is from `add_tensor` unless it updates an existing tensor.
  Tensor add_node(Node node);
  const Block& block_of(const Tensor& tensor) const;

  // Preparing.

  /// Compiles, allocates and prepacks, obeying the plan where it fits this graph and device.
  PrepareReport prepare(const Plan& plan = {}, const PrepareOptions& options = {});
  /// Frees the host's copies of constants. The graph still runs, but cannot be changed, tuned or prepared
  /// again.
  void release_host_constants();
  /// Reads an input from, or writes an output to, an app's own buffer or image. After `prepare`, it can
  /// be swapped for another of the same kind and extent.
  void bind(const std::string& name, const Resource& resource);

  // Running.

  /// Checked against its range at the next execution.
  void set_symint(const SymInt& symint, int64_t value);
  int64_t symint(const SymInt& symint) const;
  /// Also sets each SymInt that is, by itself, one of the input's dimensions.
  void set_input(const std::string& name, const HostTensor& data);
  void write(const ParamsBuffer& params, const HostTensor& data);
  HostTensor read(const ParamsBuffer& params) const;
  /// Runs the graph and waits. It never allocates or compiles, and records again only after a change of size.
  void execute();
  /// Records one execution into an app's command buffer, with barriers at both ends. Once that has run,
  /// call `finish` before reading outputs or SymInts.
  void record(VkCommandBuffer commands);
  void finish();
  HostTensor output(const std::string& name) const;

  // Looking inside.

  const Device& device() const { return device_; }
  /// After fusion.
  const Program& program() const;
  /// Before it; the blocks are the same.
  const Program& program_as_built() const { return built_; }
  /// From `set_identity`, else made from the nodes.
  std::string name() const;
  const std::string& content() const { return content_; }
  SymInt find_symint(const std::string& name) const;
  SymValues sizes() const { return sizes_; }
  Executable& executable();
  const Executable& executable() const;

 private:
  struct Prepared;

  Tensor add_block(Block::Role role, DType dtype, Shape shape, const TensorOptions& options);
  void before_change();
  Prepared& prepared() const;
  void check_runnable() const;
  void record_execution(Commands& commands) const;

  Device device_;
  Program built_;
  mutable std::shared_ptr<Program> optimized_;
  std::string name_, content_, label_;
  std::vector<int64_t> sizes_;
  std::map<int, Resource> external_;
  std::vector<std::pair<int, ParamsBuffer>> symint_results_;
  bool released_ = false;
  std::unique_ptr<Prepared> prepared_;
};

/// Whether a plan's entry was made for this graph's model, on this device and driver, with these shaders.
bool is_current(const PlanEntry& entry, const ComputeGraph& graph);
/// Marks an entry as current for the graph.
void stamp(PlanEntry& entry, const ComputeGraph& graph);

}  // namespace archtune
