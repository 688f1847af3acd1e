// The steps from a node and a choice to dispatches, shared by ComputeGraph and the tuner:
//   Launch::of -> specs -> compile_pipelines -> BoundLaunch -> record.
#pragma once

#include "vkbackend/graph/memory.h"
#include "vkbackend/graph/op.h"

namespace archtune {

/// The kernels of a node under one choice.
struct Launch {
  std::string constants_layout;
  std::vector<Kernel> kernels;

  /// Nothing if the choice is not one of `variants`, or this device cannot run it.
  static std::optional<Launch> of(std::span<const Variant> variants, const KernelChoice& choice);

  /// One for each kernel.
  std::vector<ShaderSpec> specs(std::span<const Placement> placements) const;
  int64_t scratch_bytes() const;
};

/// A launch with its pipelines and resources. Call Memory::finish_prepack before it first runs.
class BoundLaunch {
 public:
  /// One pipeline for each kernel. `scratch` has at least Launch::scratch_bytes, unless that is 0.
  BoundLaunch(const Launch& launch, std::span<const Pipeline> pipelines, Memory& memory,
              const Buffer& scratch);

  int phases() const { return phases_; }
  /// `copy` is taken modulo Memory::copies.
  void record_phase(Commands& commands, int phase, SymValues sizes, int64_t copy) const;
  /// Every phase, with barriers between them.
  void record(Commands& commands, SymValues sizes, int64_t copy) const;
  /// Follows Memory::replace.
  void rebind(int block, const Resource& resource);

 private:
  struct Dispatch {
    std::vector<BoundPipeline> copies;
    /// The block at each binding, or -1.
    std::vector<int> blocks;
    std::vector<int> symbols;
    Size groups;
    int phase = 0;
  };
  std::vector<Dispatch> dispatches_;
  int phases_ = 1;
};

}  // namespace archtune
