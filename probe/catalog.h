// Each probe's file gives one of these. probes.cpp puts them in order.
#pragma once

#include "probe/experiment.h"
#include "probe/probes.h"
#include "probe/surface.h"

namespace archtune {

Probe drift_start_probe();
Probe dispatch_probe();
Probe cores_probe();
Probe warp_probe();
Probe registers_probe();
std::vector<Probe> arithmetic_probes();
Probe matrix_probe();
Probe line_probe(const SurfaceKind& kind);
Probe cache_probe(const SurfaceKind& kind);
Probe cache_bandwidth_probe(const SurfaceKind& kind);
Probe bandwidth_probe(const SurfaceKind& kind);
Probe vector_width_probe(const SurfaceKind& kind);
Probe concurrency_probe(const SurfaceKind& kind);
std::vector<Probe> on_chip_probes();
Probe sync_probe();
Probe transfer_probe();
Probe compile_probe();
Probe drift_end_probe();

}  // namespace archtune
