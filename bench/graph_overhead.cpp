// The host's cost of a graph: of one replay, and of building and preparing as graphs grow.
#include <fmt/core.h>

#include <ctime>

#include "support/error.h"
#include "support/numbers.h"
#include "support/statistics.h"
#include "vkbackend/ops/ops.h"

namespace {

using namespace archtune;

/// A chain of nodes that cannot fuse with each other.
ComputeGraph prepared_chain(const Device& device, int nodes) {
  ComputeGraph graph(device);
  Tensor x = graph.add_input("x", DType::f32, {graph.add_symint("rows", {1, 4}), 16});
  for (int node = 0; node < nodes; ++node)
    x = node % 2 == 0 ? ops::add(graph, ops::softmax(graph, x), x) : ops::rms_norm(graph, x);
  graph.add_output("y", x);
  graph.prepare();
  return graph;
}

/// Of this thread, which leaves out the wait and a software driver's own threads.
double cpu_seconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

template <typename Work>
double cpu_seconds_of(const Work& work) {
  const double start = cpu_seconds();
  work();
  return cpu_seconds() - start;
}

void report_replay(const Device& device) {
  ComputeGraph graph = prepared_chain(device, 100);
  graph.set_input("x", HostTensor::random(DType::f32, {4, 16}, 1));
  CommandList bare(device);
  bare.record([&](Commands& commands) { graph.record(commands.handle()); });
  std::vector<double> executes;
  std::vector<double> submits;
  for (int round = 0; round < 1000; ++round) {
    executes.push_back(cpu_seconds_of([&] { graph.execute(); }));
    submits.push_back(cpu_seconds_of([&] { bare.run(); }));
  }
  fmt::print(
      "Replay of {} nodes: {} of host time, of which the submit and wait take {}: {:.2f} us beyond them\n",
      graph.program().nodes.size(), format_quantity(median(executes), "s"),
      format_quantity(median(submits), "s"), 1e6 * (median(executes) - median(submits)));
}

void report_growth(const Device& device) {
  std::vector<double> small;
  std::vector<double> large;
  const auto seconds_for = [&](int nodes) {
    const Stopwatch watch;
    const ComputeGraph graph = prepared_chain(device, nodes);
    return watch.seconds();
  };
  for (int round = 0; round < 7; ++round) {
    small.push_back(seconds_for(1000));
    large.push_back(seconds_for(10000));
  }
  fmt::print("Build and prepare: {} for 1,000 nodes, {} for 10,000: {:.1f}x\n",
             format_quantity(median(small), "s"), format_quantity(median(large), "s"),
             median(large) / median(small));
}

}  // namespace

int main() try {
  const Device device = Device::open();
  fmt::print("{}\n", device.info().name);
  report_replay(device);
  report_growth(device);
} catch (const Error& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 3;
}
