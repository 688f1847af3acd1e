#include "workloads/benchmark.h"

#include "support/numbers.h"
#include "vkbackend/device/timing.h"

namespace archtune {
namespace {

/// Identical nodes take turns, so that each one's weights leave the cache as they do in the whole graph.
std::map<std::string, double> time_by_signature(const ComputeGraph& graph) {
  std::map<std::string, std::vector<size_t>> alike;
  const auto& nodes = graph.program().nodes;
  for (size_t index = 0; index < nodes.size(); ++index) alike[nodes[index].signature].push_back(index);
  std::map<std::string, double> times;
  for (const auto& [signature, indices] : alike) {
    const TimedWork work = [&graph, &indices = indices](Commands& commands, int64_t repetition) {
      graph.executable().record_node(commands, indices[repetition % indices.size()], graph.sizes(),
                                     repetition / indices.size());
    };
    times[signature] =
        measure(graph.device(), work, {.sample_seconds = 5e-4, .min_samples = 5, .budget_seconds = 0.02})
            .seconds;
  }
  return times;
}

}  // namespace

WorkloadResult benchmark_graph(const ComputeGraph& graph) {
  const Program& program = graph.program();
  const Executable& executable = graph.executable();
  run_once(graph.device(), [&](Commands& commands) {
    for (const NamedTensor& input : program.inputs)
      executable.memory().replicate(input.tensor.block, commands);
  });
  const TimedWork work = [&](Commands& commands, int64_t repetition) {
    executable.record(commands, graph.sizes(), repetition);
  };
  const Timing timing =
      measure(graph.device(), work, {.clock = Clock::host, .sample_seconds = 0.01, .budget_seconds = 0.5});

  WorkloadResult result{.time = {.value = timing.seconds, .unit = "s", .interval = timing.interval},
                        .choice = executable.choice(),
                        .clock = "host"};
  double bytes = 0;
  const auto times = program.nodes.size() > 1 ? time_by_signature(graph) : std::map<std::string, double>();
  for (const Node& node : program.nodes) {
    result.nodes.push_back({node.label.empty() ? node.kind() : node.label + " (" + node.kind() + ")",
                            node.signature, times.empty() ? timing.seconds : times.at(node.signature),
                            node.op->operations(node, graph.sizes()),
                            program.bytes_moved(node, graph.sizes())});
    bytes += result.nodes.back().bytes;
  }
  // Data too large to have copies pushes itself out of the cache.
  const bool rotated =
      executable.memory().copies() > 1 || rotation_copies(graph.device().capabilities(), bytes) == 1;
  result.cache = rotated ? "rotated" : "warm";
  return result;
}

Metric time_host_to_host(ComputeGraph& graph, const std::map<std::string, HostTensor>& inputs) {
  constexpr size_t kFewestRuns = 5, kMostRuns = 200;
  // An app holds its floats as f32, so converting them counts.
  std::map<std::string, HostTensor> held;
  for (const auto& [name, data] : inputs)
    held[name] = data.as(is_float(data.dtype) ? DType::f32 : data.dtype);
  std::vector<double> samples;
  for (const Stopwatch total; samples.size() < (total.seconds() < 0.5 ? kMostRuns : kFewestRuns);) {
    const Stopwatch watch;
    for (const auto& [name, data] : held) graph.set_input(name, data);
    graph.execute();
    for (const NamedTensor& output : graph.program().outputs) graph.output(output.name).floats();
    samples.push_back(watch.seconds());
  }
  return {.value = median(samples), .unit = "s", .interval = median_interval(samples)};
}

}  // namespace archtune
