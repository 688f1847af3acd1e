// The one cost model: a kernel's time from the profile and the work that its variant declares.
#pragma once

#include <string>
#include <vector>

#include "tuner/model/hardware.h"
#include "vkbackend/graph/op.h"

namespace archtune {

/// For one node at one size, with its tensors in given storages.
class CostModel {
 public:
  /// `hardware` outlives it. `placements` has one for each block of the program.
  CostModel(const Hardware& hardware, const Program& program, const Node& node, SymValues sizes,
            std::span<const Placement> placements);

  /// Cheap enough to call for a whole space.
  double seconds(const Estimate& estimate) const;
  /// What limits the kernel, and by which figures, the largest first.
  std::vector<std::string> explain(const Estimate& estimate) const;

 private:
  /// A tensor or the packed constants, which must move once.
  struct Stream {
    const SharesByWidth* shares;
    const Figure* bandwidth;
    double bytes;
    /// In quads; a group's patch is no wider.
    int64_t width;
  };

  /// The time that each of a dispatch's limits would take alone.
  struct Limits {
    double arithmetic = 0, memory = 0, cache = 0, shared = 0, waiting = 0;
    /// A factor on them all, for registers that are nearly used up.
    double crowding = 1;
    double resident_groups = 0, waves = 0;
    const Figure* occupancy_limit = nullptr;
    double total() const;
  };

  Limits limits(const Work& work, bool is_main) const;

  const Hardware& hardware_;
  std::vector<Stream> streams_;
  /// Of the stream that is read most.
  const MemoryLevel* cache_ = nullptr;
  const Figure* latency_ = nullptr;
  /// Of the bytes that move.
  double texture_share_ = 0;
};

}  // namespace archtune
