#pragma once

#include <optional>

#include "support/observer.h"
#include "tuner/tuning.h"
#include "vkbackend/graph/compute_graph.h"

namespace archtune {

struct TunerOptions {
  /// Puts every input and node output that has no storage of its own in this one.
  std::optional<Storage> storage;
  /// Its choices, stale ones too, are tried early. None is taken unchecked.
  Plan earlier;
  Observer observer;
};

/// Chooses a graph's kernels and storages. It only reads the graph: trials run on data of their own.
class Tuner {
 public:
  /// The profile may lack any figure.
  Tuner(Device device, Profile profile, TunerOptions options = {});

  /// From the profile alone, running nothing.
  Plan predict(const ComputeGraph& graph) const { return search(graph, {.trials = 0}); }
  /// Times the most promising candidates. Trials are stored under DeviceOptions::cache_dir as they end, so
  /// after DeviceLost a call on a new device goes on without the culprit.
  Plan search(const ComputeGraph& graph, const Budget& budget = {}) const;
  /// The same, with the trials and the reasons.
  Tuning tune(const ComputeGraph& graph, const Budget& budget = {}) const;

 private:
  Device device_;
  Profile profile_;
  TunerOptions options_;
};

}  // namespace archtune
