// For ops whose threads combine values in teams; see shaders/ops/team.glsl.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "vkbackend/graph/op.h"

namespace archtune {

inline int64_t power_of_two_from(int64_t value) {
  return std::bit_ceil<uint64_t>(std::max<int64_t>(value, 1));
}

struct TeamExchange {
  /// The threads that trade values by shuffles; 1 where all goes through shared memory.
  int64_t subgroup = 1;
  int64_t value_bytes = 16;

  static int64_t shuffling(const Capabilities& can) {
    return can.subgroup_shuffle && can.full_subgroups ? can.subgroup_size : 1;
  }

  bool fits(const Capabilities& can, int64_t threads) const {
    return can.fits_group({threads, 1, 1}) && threads % subgroup == 0 &&
           threads * value_bytes <= can.max_shared_bytes;
  }

  /// Adds the cost of one exchange among `lanes` threads.
  void add_to(Work& work, int64_t lanes) const {
    const auto threads = static_cast<double>(work.groups * work.group_threads);
    const double rounds = std::ceil(std::log2(std::max<int64_t>(lanes / subgroup, 1)) / 3);
    work.instructions += threads * 6 * (std::log2(std::min(lanes, subgroup)) + 8 * rounds);
    work.shared_bytes = rounds > 0 ? work.group_threads * value_bytes : 0;
    work.shared_traffic_bytes += threads * rounds * 2 * value_bytes;
    work.barriers += 2 * rounds;
  }

  Kernel& declare(Kernel& kernel) const {
    if (subgroup > 1) kernel.with_full_subgroups();
    return kernel.define("SUBGROUP", subgroup);
  }
};

}  // namespace archtune
