#pragma once

#include "formats/results.h"
#include "workloads/workload.h"

namespace archtune {

/// Times a graph that was prepared with MemoryOptions::rotate and has executed once: wall time over
/// dependent repetitions, without the transfers to and from the host. Fills in the time, the choice, the
/// clock, the cache mode and each node's own time.
WorkloadResult benchmark_graph(const ComputeGraph& graph);

/// The time from the inputs in host memory to the outputs there, one execution at a time, as an app sees it.
Metric time_host_to_host(ComputeGraph& graph, const std::map<std::string, HostTensor>& inputs);

}  // namespace archtune
