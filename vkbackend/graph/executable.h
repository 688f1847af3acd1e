#pragma once

#include "vkbackend/graph/launch.h"

namespace archtune {

struct PrepareOptions {
  /// Puts every input and node output that has no storage of its own in this one.
  std::optional<Storage> storage;
  MemoryOptions memory;
};

/// A program with its kernels chosen, compiled and bound, and its constants on the device.
class Executable {
 public:
  /// A node that `choice` leaves out, or gives kernels that cannot run here, gets the fixed default.
  /// `program` outlives it.
  Executable(const Device& device, const Program& program, const GraphChoice& choice,
             const PrepareOptions& options);

  /// What is in force, defaults included.
  const GraphChoice& choice() const { return choice_; }
  /// How many nodes took the fixed default.
  int defaulted_nodes() const { return defaulted_nodes_; }
  Memory& memory() { return memory_; }
  const Memory& memory() const { return memory_; }

  void record(Commands& commands, SymValues sizes, int64_t copy = 0) const;
  void record_node(Commands& commands, size_t node, SymValues sizes, int64_t copy = 0) const;
  /// The barriers between its stages; nodes that do not depend on each other share a stage.
  int stage_barriers() const { return stages_.empty() ? 0 : stages_.back(); }

  /// Moves a block to another resource with the same placement.
  void rebind(int block, const Resource& resource);

 private:
  struct Range {
    int64_t up_to;
    BoundLaunch launch;
  };
  struct BoundNode {
    Size output_count;
    std::vector<Range> ranges;
    const BoundLaunch& launch_at(SymValues sizes) const;
  };

  const Program& program_;
  Memory memory_;
  std::vector<int> stages_;
  std::vector<BoundNode> nodes_;
  GraphChoice choice_;
  int defaulted_nodes_ = 0;
};

}  // namespace archtune
