#include "tuner/graph/prediction.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "support/error.h"
#include "support/numbers.h"
#include "support/parallel.h"

namespace archtune {
namespace {

/// Each range's sizes are this many times those of the one before.
constexpr int64_t kRangeStep = 4;
/// The model cannot see a smaller gain, so the default keeps it.
constexpr double kPredictedGain = 1.03;
/// A tensor leaves buffers only for this predicted gain in the nodes that touch it.
constexpr double kStorageGain = 1.05;

std::vector<RangeTask> ranges_of(const Program& program, const Node& node) {
  const Size count = node.output.count();
  std::vector<RangeTask> ranges{{.sizes = program.largest_sizes()}};
  int64_t scale = int64_t{1} << 30;
  for (; scale >= 1 && !count.is_constant(); scale /= kRangeStep) {
    std::vector<int64_t> sizes;
    sizes.reserve(program.symints.size());
    for (const SymIntInfo& symint : program.symints)
      sizes.push_back(std::clamp(scale, symint.range.min, symint.range.max));
    const bool valid =
        std::ranges::all_of(node.output.shape, [&](const Size& size) { return size.at(sizes) > 0; });
    if (valid && count.at(sizes) < count.at(ranges.front().sizes))
      ranges.insert(ranges.begin(), {.sizes = sizes});
  }
  return ranges;
}

/// The best predicted setting of each layout of constants; a sensible one where there is any.
std::map<std::string, RangeTask> best_by_layout(const std::vector<Variant>& variants,
                                                const CostModel& model) {
  std::map<std::string, RangeTask> bests;
  for (const Variant& variant : variants) {
    RangeTask best{.verdict = {.time = std::numeric_limits<double>::infinity()},
                   .estimate = {.sensible = false}};
    if (bests.contains(variant.constants_layout)) best = bests[variant.constants_layout];
    const auto consider = [&](Values values) {
      const std::optional<Estimate> estimate = variant.estimate(values);
      if (!estimate || (best.estimate.sensible && !estimate->sensible)) return true;
      best.space_size += estimate->sensible ? 1 : 0;
      const double seconds = model.seconds(*estimate);
      // Settings come in the op's order of preference, which decides where the model sees no difference.
      if (seconds < 0.995 * best.verdict.time || estimate->sensible != best.estimate.sensible) {
        best.verdict = {variant.choice(values), seconds};
        best.estimate = *estimate;
      }
      return true;
    };
    variant.for_each_setting(consider, true);
    if (!best.estimate.sensible && variant.screen) variant.for_each_setting(consider);
    if (std::isfinite(best.verdict.time)) bests[variant.constants_layout] = best;
  }
  return bests;
}

void choose_kernels_of(NodeTask& task, const Device& device, const Hardware& hardware, const Program& program,
                       std::span<const Placement> placements) {
  std::vector<std::map<std::string, RangeTask>> options(task.ranges.size());
  // A layout is judged by how far behind it is in each range, since small sizes matter as much as large.
  std::map<std::string, double> handicaps;
  for (size_t index = options.size(); index-- > 0;) {
    RangeTask& range = task.ranges[index];
    const OpContext context{device, program, *task.node, range.sizes};
    const std::vector<Variant> variants = task.node->op->variants(context);
    const CostModel model(hardware, program, *task.node, range.sizes, placements);
    if (index + 1 == options.size()) task.default_choice = default_choice(variants);
    const Estimate usual = estimate_of(variants, task.default_choice).value();
    range.verdict.default_time = model.seconds(usual);
    options[index] = best_by_layout(variants, model);
    RangeTask& rival = options[index].at(
        std::ranges::find(variants, task.default_choice.variant, &Variant::name)->constants_layout);
    if (usual.sensible && range.verdict.default_time < kPredictedGain * rival.verdict.time) {
      rival.verdict = {task.default_choice, range.verdict.default_time};
      rival.estimate = usual;
    }
    range.space_size = 0;
    for (const auto& [layout, best] : options[index]) {
      handicaps[layout] += std::log(best.verdict.time) + (best.estimate.sensible ? 0 : 1);
      range.space_size += best.space_size;
    }
  }
  const std::string layout =
      std::ranges::min_element(handicaps, {}, [](const auto& entry) { return entry.second; })->first;
  if (task.ranges.size() > 1) task.layout = layout;
  for (size_t index = 0; index < options.size(); ++index) {
    const RangeTask& best = options[index].at(layout);
    task.ranges[index].verdict.winner = best.verdict.winner;
    task.ranges[index].verdict.time = best.verdict.time;
    task.ranges[index].estimate = best.estimate;
  }
}

/// Every op reads and writes every storage, so no choice calls for a conversion: a tensor's storage costs
/// what it adds to the node that writes it and to all that read it.
class StorageChooser {
 public:
  StorageChooser(const Hardware& hardware, const Program& program, const Capabilities& can,
                 Prediction& prediction)
      : hardware_(hardware),
        program_(program),
        can_(can),
        prediction_(prediction),
        users_(program.blocks.size()) {
    for (const NodeTask& task : prediction.tasks) tasks_[task.node->signature] = &task;
    for (const Node& node : program.nodes) {
      for (const Tensor* tensor : node.reads()) users_[tensor->block].push_back(&node);
      users_[node.output.block].push_back(&node);
    }
  }

  /// Whether anything moved.
  bool choose() {
    std::map<std::string, std::vector<int>> outputs;
    std::vector<bool> claimed(program_.blocks.size());
    for (const auto& [name, tensor] : program_.inputs) {
      claimed[tensor.block] = true;
      prediction_.storages.inputs[name] = best_storage("input " + name, {tensor.block});
    }
    for (const Node& node : program_.nodes) {
      if (!claimed[node.output.block]) outputs[node.signature].push_back(node.output.block);
      claimed[node.output.block] = true;
    }
    for (const auto& [signature, blocks] : outputs)
      prediction_.storages.nodes[signature].storage = best_storage(signature, blocks);
    return moved_;
  }

 private:
  Storage best_storage(const std::string& name, const std::vector<int>& blocks) {
    std::set<const Node*> users;
    for (const int block : blocks) users.insert(users_[block].begin(), users_[block].end());
    std::array<double, kStorages.size()> seconds{};
    for (const Storage storage : kStorages) {
      move(blocks, storage);
      for (const Node* node : users) {
        const RangeTask& range = tasks_.at(node->signature)->ranges.back();
        seconds.at(static_cast<size_t>(storage)) +=
            CostModel(hardware_, program_, *node, range.sizes, prediction_.placements)
                .seconds(range.estimate);
      }
    }
    const size_t fastest = std::ranges::min_element(seconds) - seconds.begin();
    const Storage best =
        seconds[0] > kStorageGain * seconds.at(fastest) ? kStorages.at(fastest) : Storage::buffer;
    move(blocks, best);
    if (best == Storage::buffer) return best;
    moved_ = true;
    prediction_.explanation.push_back(
        fmt::format("{} goes in a {}: its nodes take {}, against {} with a buffer ({}, {})", name,
                    name_of(best), format_quantity(seconds.at(fastest), "s"),
                    format_quantity(seconds[0], "s"), hardware_.of(best).levels.back().bandwidth.text,
                    hardware_.of(Storage::buffer).levels.back().bandwidth.text));
    return best;
  }

  void move(const std::vector<int>& blocks, Storage storage) {
    for (const int block : blocks) {
      const std::optional<Placement> placement = place(program_.blocks[block], storage, can_);
      if (placement && !program_.blocks[block].storage) prediction_.placements[block] = *placement;
    }
  }

  const Hardware& hardware_;
  const Program& program_;
  const Capabilities& can_;
  Prediction& prediction_;
  std::map<std::string_view, const NodeTask*> tasks_;
  std::vector<std::vector<const Node*>> users_;
  bool moved_ = false;
};

}  // namespace

std::string range_name(const Program& program, const NodeTask& task, const RangeTask& range) {
  std::string name = task.node->signature;
  for (size_t id = 0; id < range.sizes.size() && task.ranges.size() > 1; ++id) {
    name += fmt::format("{}{}={}", id == 0 ? " up to " : ",", program.symints[id].name, range.sizes[id]);
  }
  return name;
}

std::optional<Estimate> estimate_of(std::span<const Variant> variants, const KernelChoice& choice) {
  for (const Variant& variant : variants) {
    if (const auto values = variant.values_of(choice)) return variant.estimate(*values);
  }
  return std::nullopt;
}

GraphChoice all_in(const Program& program, Storage storage) {
  GraphChoice choice;
  for (const NamedTensor& input : program.inputs) choice.inputs[input.name] = storage;
  for (const Node& node : program.nodes) choice.nodes[node.signature].storage = storage;
  return choice;
}

Prediction predict_program(const Device& device, const Hardware& hardware, const Program& program,
                           std::optional<Storage> forced) {
  const Capabilities& can = device.capabilities();
  Prediction prediction{.storages = all_in(program, forced.value_or(Storage::buffer)),
                        .placements = place_blocks(program, can, {}, forced)};
  std::map<std::string_view, size_t> places;
  for (const Node& node : program.nodes) {
    const auto [entry, fresh] = places.try_emplace(node.signature, prediction.tasks.size());
    if (fresh) prediction.tasks.push_back({.node = &node, .ranges = ranges_of(program, node)});
    ++prediction.tasks[entry->second].count;
  }
  const auto choose_kernels = [&] {
    parallel_for(prediction.tasks.size(), [&](size_t task) {
      choose_kernels_of(prediction.tasks[task], device, hardware, program, prediction.placements);
    });
  };
  choose_kernels();
  if (!forced && StorageChooser(hardware, program, can, prediction).choose()) {
    prediction.placements = place_blocks(program, can, prediction.storages);
    choose_kernels();
  }
  return prediction;
}

}  // namespace archtune
