// The figures of a profile that the cost model uses, with a guess for each one that it lacks.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "formats/plan.h"
#include "vkbackend/device/capabilities.h"

namespace archtune {

struct Figure {
  double value = 0;
  /// For people: "core.count 132", or "core.count 8 (assumed)".
  std::string text;
};

struct MemoryLevel {
  /// Bytes; infinite for memory itself.
  double size = 0;
  Figure bandwidth, latency;
};

/// The share of the best bandwidth that a workgroup gets when it is 2^N quads wide.
using SharesByWidth = std::array<double, 11>;

struct StorageFigures {
  /// From the first cache that all cores share, to memory.
  std::vector<MemoryLevel> levels;
  Figure write_bandwidth;
  SharesByWidth read_shares{}, write_shares{};

  const MemoryLevel& level_holding(double bytes) const;
};

struct Hardware {
  Hardware(const Profile& profile, const Capabilities& can);

  Figure cores, warp, resident_threads, thread_registers, core_registers, core_shared_bytes;
  Figure fp32, matrix, shared_bandwidth, barrier_latency, dispatch_latency;
  std::array<StorageFigures, kStorages.size()> storages;

  const StorageFigures& of(Storage storage) const { return storages.at(static_cast<size_t>(storage)); }
};

}  // namespace archtune
