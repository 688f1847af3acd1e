#include "vkbackend/graph/launch.h"

#include <algorithm>

namespace archtune {

std::optional<Launch> Launch::of(std::span<const Variant> variants, const KernelChoice& choice) {
  for (const Variant& variant : variants) {
    const auto values = variant.values_of(choice);
    if (values && variant.estimate(*values))
      return Launch{variant.constants_layout, variant.kernels(*values)};
  }
  return std::nullopt;
}

std::vector<ShaderSpec> Launch::specs(std::span<const Placement> placements) const {
  std::vector<ShaderSpec> all(kernels.size());
  std::ranges::transform(kernels, all.begin(), [&](const Kernel& kernel) { return kernel.spec(placements); });
  return all;
}

int64_t Launch::scratch_bytes() const {
  int64_t bytes = 0;
  for (const Kernel& kernel : kernels) bytes = std::max(bytes, kernel.scratch_bytes());
  return bytes;
}

BoundLaunch::BoundLaunch(const Launch& launch, std::span<const Pipeline> pipelines, Memory& memory,
                         const Buffer& scratch) {
  for (const Kernel& kernel : launch.kernels) {
    Dispatch dispatch{.symbols = {kernel.symbols().begin(), kernel.symbols().end()},
                      .groups = kernel.groups(),
                      .phase = kernel.phase()};
    for (int copy = 0; copy < memory.copies(); ++copy) {
      std::vector<Resource> resources;
      for (const Kernel::Binding& binding : kernel.bindings()) {
        const auto* block = std::get_if<int>(&binding);
        const auto* packed = std::get_if<Packed>(&binding);
        resources.push_back(block != nullptr    ? memory.resource(*block, copy)
                            : packed != nullptr ? memory.packed(*packed, copy)
                                                : scratch.slice(0, launch.scratch_bytes()));
        if (copy == 0) dispatch.blocks.push_back(block != nullptr ? *block : -1);
      }
      dispatch.copies.emplace_back(pipelines[dispatches_.size()], std::move(resources));
    }
    phases_ = std::max(phases_, kernel.phase() + 1);
    dispatches_.push_back(std::move(dispatch));
  }
}

void BoundLaunch::record_phase(Commands& commands, int phase, SymValues sizes, int64_t copy) const {
  for (const Dispatch& dispatch : dispatches_) {
    if (dispatch.phase != phase) continue;
    std::vector<int32_t> push(dispatch.symbols.size());
    std::ranges::transform(dispatch.symbols, push.begin(),
                           [&](int id) { return static_cast<int32_t>(sizes[id]); });
    commands.dispatch_linear(dispatch.copies[copy % dispatch.copies.size()], dispatch.groups.at(sizes),
                             std::as_bytes(std::span(push)));
  }
}

void BoundLaunch::record(Commands& commands, SymValues sizes, int64_t copy) const {
  for (int phase = 0; phase < phases_; ++phase) {
    if (phase > 0) commands.barrier();
    record_phase(commands, phase, sizes, copy);
  }
}

void BoundLaunch::rebind(int block, const Resource& resource) {
  for (Dispatch& dispatch : dispatches_) {
    if (std::ranges::count(dispatch.blocks, block) == 0) continue;
    for (BoundPipeline& bound : dispatch.copies) {
      std::vector<Resource> resources = bound.resources();
      for (size_t i = 0; i < resources.size(); ++i) {
        if (dispatch.blocks[i] == block) resources[i] = resource;
      }
      bound = BoundPipeline(bound.pipeline(), std::move(resources));
    }
  }
}

}  // namespace archtune
