#pragma once

#include "vkbackend/graph/program.h"

namespace archtune {

/// The stage of each node, ascending. Nodes of one stage touch no block that another of them writes, so
/// they run together, and barriers stand only between stages.
std::vector<int> assign_stages(const Program& program);

struct Lifetime {
  int64_t bytes = 0;
  int first_stage = 0, last_stage = 0;
};

/// An offset for each, such that those alive at once do not overlap and none spans a multiple of
/// `chunk_bytes`.
std::vector<int64_t> pack_lifetimes(std::span<const Lifetime> lifetimes, int64_t chunk_bytes);

}  // namespace archtune
