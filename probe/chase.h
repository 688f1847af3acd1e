#pragma once

#include "probe/surface.h"

namespace archtune {

/// A scrambled cycle through cells of a surface.
struct Chain {
  /// Places visited on each round.
  int64_t visits = 1;
  /// How many cells there are to choose them from.
  int64_t cells = 1;
  /// A cell's size in elements. Its first element is visited.
  Box cell{1, 1, 1};
  /// If not 0, visits come in pairs this many cells apart along `pair_axis`. It and `cells` are powers of
  /// two.
  int64_t pair_offset = 0;
  int pair_axis = 0;
};

/// Times a pointer chase on one core. As many warps as do not slow each other share the chain, so that
/// tens of megabytes take milliseconds and each load still takes its true latency.
class Chase {
 public:
  Chase(Experiment& experiment, const SurfaceKind& kind);

  /// Seconds a load, with the caches as warm as going round the chain keeps them.
  double latency(const Chain& chain);

 private:
  struct Laid;
  Laid lay(const Chain& chain, int64_t walkers);
  Job walk(const Laid& laid, int64_t first, int64_t steps) const;

  Experiment& experiment_;
  SurfaceKind kind_;
  Pipeline layer_, lone_walker_, many_walkers_;
  Box extent_{};
  Resource surface_;
  int64_t most_walkers_ = 1;
  int64_t least_steps_ = 1;
  double idle_seconds_ = 0;
};

}  // namespace archtune
