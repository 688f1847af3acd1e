#include <algorithm>
#include <iterator>

#include "probe/catalog.h"

namespace archtune {

const std::vector<Probe>& all_probes() {
  static const std::vector<Probe> probes = [] {
    std::vector<Probe> list{drift_start_probe(), dispatch_probe(), cores_probe(), warp_probe()};
    std::ranges::move(arithmetic_probes(), std::back_inserter(list));
    std::ranges::move(on_chip_probes(), std::back_inserter(list));
    list.insert(list.end(), {sync_probe(), transfer_probe(), compile_probe(), registers_probe()});
    for (const SurfaceKind& kind : kSurfaceKinds) {
      list.insert(list.end(), {line_probe(kind), cache_probe(kind), cache_bandwidth_probe(kind)});
      if (kind.dimensions > 1) list.push_back(concurrency_probe(kind));
    }
    // The clock swings by some percent for a while after matrix work, so what follows must not hang on it.
    list.push_back(matrix_probe());
    for (const SurfaceKind& kind : kSurfaceKinds) list.push_back(bandwidth_probe(kind));
    for (const SurfaceKind& kind : kSurfaceKinds) list.push_back(vector_width_probe(kind));
    // What the tuner needs comes first, in case the time runs out.
    std::ranges::stable_partition(list, &Probe::quick);
    list.push_back(drift_end_probe());
    return list;
  }();
  return probes;
}

std::vector<const Probe*> probes_named(const std::string& name) {
  std::vector<const Probe*> found;
  std::string names;
  for (const Probe& probe : all_probes()) {
    if (("." + probe.name + ".").find("." + name + ".") != std::string::npos) found.push_back(&probe);
    names += (names.empty() ? "" : ", ") + probe.name;
  }
  if (found.empty()) {
    throw InputError("There is no probe named '{}'. Use one of these, or one part of a dotted name: {}.",
                     name, names);
  }
  return found;
}

}  // namespace archtune
