#include "tuner/tuner.h"

#include "support/numbers.h"
#include "tuner/graph/graph_search.h"

namespace archtune {

Tuner::Tuner(Device device, Profile profile, TunerOptions options)
    : device_(std::move(device)), profile_(std::move(profile)), options_(std::move(options)) {}

Plan Tuner::search(const ComputeGraph& graph, const Budget& budget) const {
  Tuning tuning = tune(graph, budget);
  return {device_.info(), {{tuning.name, std::move(tuning.entry)}}};
}

Tuning Tuner::tune(const ComputeGraph& graph, const Budget& budget) const {
  const Stopwatch stopwatch;
  const Program& program = graph.program();
  const Hardware hardware(profile_, device_.capabilities());
  Prediction choices = predict_program(device_, hardware, program, options_.storage);
  if (budget.trials != 0) search_program(device_, hardware, program, options_, budget, choices);

  Tuning tuning{
      .name = graph.name(), .entry = {.choice = choices.storages}, .explanation = choices.explanation};
  PlanEntry& entry = tuning.entry;
  bool has_default = true;
  for (NodeTask& task : choices.tasks) {
    const Node& node = *task.node;
    NodeChoice& choice = entry.choice.nodes[node.signature];
    choice.storage = choices.placements[node.output.block].storage;
    for (RangeTask& range : task.ranges) {
      choice.ranges.push_back({node.output.count().at(range.sizes), range.verdict.winner, range.verdict.time,
                               range.verdict.default_time, node.op->operations(node, range.sizes),
                               program.bytes_moved(node, range.sizes)});
      entry.trials += std::ssize(range.trials) + range.storage_trials;
      entry.space_size += range.space_size;
      tuning.kernels.push_back(
          {range_name(program, task, range), range.verdict, range.space_size, std::move(range.trials),
           CostModel(hardware, program, node, range.sizes, choices.placements).explain(range.estimate)});
    }
    entry.time += static_cast<double>(task.count) * choice.ranges.back().time;
    entry.default_time += static_cast<double>(task.count) * choice.ranges.back().default_time;
    has_default &= choice.ranges.back().default_time > 0;
  }
  if (!has_default) entry.default_time = 0;
  stamp(entry, graph);
  entry.search_seconds = stopwatch.seconds();
  return tuning;
}

}  // namespace archtune
