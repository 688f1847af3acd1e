#include "vkbackend/graph/executable.h"

#include <algorithm>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/graph/stages.h"

namespace archtune {
namespace {

struct ChosenNode {
  std::vector<RangeChoice> ranges;
  std::vector<Launch> launches;
  bool defaulted = false;

  int64_t scratch_bytes() const {
    int64_t bytes = 0;
    for (const Launch& launch : launches) bytes = std::max(bytes, launch.scratch_bytes());
    return round_up(bytes, 256);
  }
};

ChosenNode choose_kernels(const OpContext& context, const GraphChoice& choice) {
  const std::vector<Variant> variants = context.node.op->variants(context);
  ChosenNode chosen;
  if (const auto planned = choice.nodes.find(context.node.signature); planned != choice.nodes.end()) {
    chosen.ranges = planned->second.ranges;
  }
  for (const RangeChoice& range : chosen.ranges) {
    auto launch = Launch::of(variants, range.kernel);
    // A constant has one layout.
    if (!launch ||
        (!chosen.launches.empty() && launch->constants_layout != chosen.launches[0].constants_layout))
      break;
    chosen.launches.push_back(std::move(*launch));
  }
  if (!chosen.ranges.empty() && chosen.launches.size() == chosen.ranges.size()) return chosen;
  const RangeChoice fallback{.up_to = context.at(context.node.output.count()),
                             .kernel = default_choice(variants)};
  return {{fallback}, {*Launch::of(variants, fallback.kernel)}, true};
}

/// A part of one buffer for each node. Nodes of different stages overlap.
std::vector<Buffer> share_scratch(const Device& device, std::span<const ChosenNode> nodes,
                                  std::span<const int> stages) {
  std::vector<int64_t> offsets(nodes.size());
  int64_t total = 0;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (i > 0 && stages[i] == stages[i - 1]) offsets[i] = offsets[i - 1] + nodes[i - 1].scratch_bytes();
    total = std::max(total, offsets[i] + nodes[i].scratch_bytes());
  }
  std::vector<Buffer> parts(nodes.size());
  if (total == 0) return parts;
  const Buffer whole(device, total);
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].scratch_bytes() > 0) parts[i] = whole.slice(offsets[i], nodes[i].scratch_bytes());
  }
  return parts;
}

}  // namespace

Executable::Executable(const Device& device, const Program& program, const GraphChoice& choice,
                       const PrepareOptions& options)
    : program_(program),
      memory_(device, program, place_blocks(program, device.capabilities(), choice, options.storage),
              options.memory),
      stages_(assign_stages(program)) {
  const std::vector<int64_t> largest = program.largest_sizes();
  const auto& placements = memory_.placements();
  std::vector<ChosenNode> chosen;
  std::vector<ShaderSpec> specs;
  for (const Node& node : program.nodes) {
    const ChosenNode& kernels = chosen.emplace_back(choose_kernels({device, program, node, largest}, choice));
    for (const Launch& launch : kernels.launches)
      std::ranges::move(launch.specs(placements), std::back_inserter(specs));
    choice_.nodes.try_emplace(node.signature,
                              NodeChoice{placements[node.output.block].storage, kernels.ranges});
    defaulted_nodes_ += kernels.defaulted ? 1 : 0;
  }
  for (const auto& [name, tensor] : program.inputs) choice_.inputs[name] = placements[tensor.block].storage;

  const std::vector<Pipeline> compiled = compile_pipelines(device, specs);
  const std::vector<Buffer> scratch = share_scratch(device, chosen, stages_);
  std::span<const Pipeline> pipelines = compiled;
  for (size_t index = 0; index < chosen.size(); ++index) {
    BoundNode& bound = nodes_.emplace_back(BoundNode{program.nodes[index].output.count()});
    for (const Launch& launch : chosen[index].launches) {
      bound.ranges.push_back(
          {chosen[index].ranges[bound.ranges.size()].up_to, {launch, pipelines, memory_, scratch[index]}});
      pipelines = pipelines.subspan(launch.kernels.size());
    }
  }
  memory_.finish_prepack();
}

const BoundLaunch& Executable::BoundNode::launch_at(SymValues sizes) const {
  const int64_t count = output_count.at(sizes);
  return std::find_if(ranges.begin(), ranges.end() - 1,
                      [&](const Range& range) { return count <= range.up_to; })
      ->launch;
}

void Executable::record(Commands& commands, SymValues sizes, int64_t copy) const {
  for (size_t begin = 0, end = 0; begin < nodes_.size(); begin = end) {
    end = std::ranges::upper_bound(stages_, stages_[begin]) - stages_.begin();
    for (int phase = 0, phases = 1; phase < phases; ++phase) {
      if (begin > 0 || phase > 0) commands.barrier();
      for (size_t node = begin; node < end; ++node) {
        const BoundLaunch& launch = nodes_[node].launch_at(sizes);
        launch.record_phase(commands, phase, sizes, copy);
        phases = std::max(phases, launch.phases());
      }
    }
  }
}

void Executable::record_node(Commands& commands, size_t node, SymValues sizes, int64_t copy) const {
  nodes_.at(node).launch_at(sizes).record(commands, sizes, copy);
}

void Executable::rebind(int block, const Resource& resource) {
  if (place_in(program_.blocks[block], resource) != memory_.placements()[block]) {
    throw InputError(
        "This resource differs in kind or extent from the one that the graph was prepared with. "
        "Bind one like it, or bind it before `prepare`.");
  }
  memory_.replace(block, resource);
  for (BoundNode& node : nodes_) {
    for (Range& range : node.ranges) range.launch.rebind(block, memory_.resource(block));
  }
}

}  // namespace archtune
