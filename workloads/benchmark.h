#pragma once

#include "formats/results.h"
#include "workloads/workload.h"

namespace archtune {

/// Times a graph that was prepared with MemoryOptions::rotate and has executed once: wall time over
/// dependent repetitions, without the transfers to and from the host. Fills in the time, the choice, the
/// clock, the cache mode and each node's own time.
WorkloadResult benchmark_graph(const ComputeGraph& graph);

}  // namespace archtune
