#include "tuner/model/hardware.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "support/numbers.h"

namespace archtune {
namespace {

/// A storage that was not measured is taken to be a little slower than buffers, so that nothing moves
/// to it on a guess.
constexpr double kUnmeasuredShare = 0.9;

/// The first of `names` that the profile has, else `guess`.
Figure figure_in(const Profile& profile, const std::vector<std::string>& names, std::string_view unit,
                 double guess) {
  for (const std::string& name : names) {
    const double value = profile.value(name).value_or(0);
    if (value > 0) return {value, fmt::format("{} {}", name, format_quantity(value, unit))};
  }
  return {guess, fmt::format("{} {} (assumed)", names[0], format_quantity(guess, unit))};
}

/// From the measured curve where there is one. Else a group that is narrower than a cache line wastes
/// the rest of it, and a texture's line is a block that a group one texel high does not use up.
SharesByWidth shares_of(const Profile& profile, Storage storage, const std::string& access) {
  const std::string name(name_of(storage));
  const auto curve = profile.curves.find(fmt::format("{}.{}_bandwidth_by_shape", name, access));
  SharesByWidth shares{};
  std::map<double, double> best_at_width;
  double best = 0;
  for (const CurvePoint& point :
       curve == profile.curves.end() ? std::vector<CurvePoint>() : curve->second.points) {
    if (point.x < 1 || point.y <= 0) continue;
    best_at_width[point.x] = std::max(best_at_width[point.x], point.y);
    best = std::max(best, point.y);
  }
  const double line_quads =
      figure_in(profile, {name + ".cache.fetch", name + ".cache.line"}, "B", 32).value / 16;
  for (size_t power = 0; power < shares.size(); ++power) {
    const double width = std::exp2(power);
    const auto measured = best_at_width.lower_bound(width);
    shares[power] = best > 0
                        ? (measured == best_at_width.end() ? std::prev(measured) : measured)->second / best
                    : storage != Storage::buffer && width > 32 ? kUnmeasuredShare
                                                               : std::min(1.0, width / line_quads);
  }
  return shares;
}

StorageFigures storage_figures(const Profile& profile, Storage storage, const Hardware& hardware) {
  const std::string name(name_of(storage));
  const bool buffer = storage == Storage::buffer;
  const StorageFigures& buffers = hardware.of(Storage::buffer);
  const MemoryLevel memory{
      .size = std::numeric_limits<double>::infinity(),
      .bandwidth = figure_in(
          profile, {name + ".read_bandwidth"}, "B/s",
          buffer ? hardware.fp32.value / 20 : kUnmeasuredShare * buffers.levels.back().bandwidth.value),
      .latency =
          figure_in(profile, {name + ".latency"}, "s", buffer ? 4e-7 : buffers.levels.back().latency.value)};
  StorageFigures figures{.write_bandwidth =
                             figure_in(profile, {name + ".write_bandwidth"}, "B/s", memory.bandwidth.value)};

  const auto cache = [&](int level, const char* figure) {
    return fmt::format("{}.cache.l{}.{}", name, level, figure);
  };
  // The first of several caches is a core's own, and holds nothing from one dispatch to the next.
  for (int level = profile.value(cache(2, "size")) ? 2 : 1; profile.value(cache(level, "size")); ++level) {
    figures.levels.push_back(
        {*profile.value(cache(level, "size")),
         figure_in(profile, {cache(level, "bandwidth")}, "B/s", 2 * memory.bandwidth.value),
         figure_in(profile, {cache(level, "latency")}, "s", memory.latency.value / 2)});
  }
  // Storages share their last caches, so one whose caches were not measured has those of buffers.
  for (size_t level = 0; !buffer && !profile.value(cache(1, "size")) && level + 1 < buffers.levels.size();
       ++level) {
    const MemoryLevel& same = buffers.levels[level];
    const double ratio = memory.bandwidth.value / buffers.levels.back().bandwidth.value;
    figures.levels.push_back({same.size,
                              figure_in({}, {cache(level + 2, "bandwidth")}, "B/s",
                                        kUnmeasuredShare * ratio * same.bandwidth.value),
                              same.latency});
  }
  figures.levels.push_back(memory);
  figures.read_shares = shares_of(profile, storage, "read");
  figures.write_shares = shares_of(profile, storage, "write");
  return figures;
}

}  // namespace

const MemoryLevel& StorageFigures::level_holding(double bytes) const {
  return *std::find_if(levels.begin(), levels.end() - 1,
                       [&](const MemoryLevel& level) { return bytes <= level.size; });
}

Hardware::Hardware(const Profile& profile, const Capabilities& can) {
  const auto figure = std::bind_front(figure_in, std::cref(profile));
  using Names = std::vector<std::string>;
  cores = figure(Names{"core.count", "query.sm_count"}, "count", 8);
  warp = figure(Names{"warp.size", "warp.scheduler_size"}, "count", std::max<double>(can.subgroup_size, 1));
  resident_threads =
      figure(Names{"core.resident_threads"}, "count", std::max<double>(can.max_group_threads, 1024));
  thread_registers = figure(Names{"registers.per_thread"}, "count", 128);
  core_registers = figure(Names{"registers.per_core"}, "count", 65536);
  // Vulkan states only what one group may have. Where the first cache is larger, the two usually share it.
  core_shared_bytes = figure(Names{"buffer.cache.l1.size"}, "B", 2.0 * can.max_shared_bytes);
  core_shared_bytes.value =
      std::clamp<double>(core_shared_bytes.value, can.max_shared_bytes, 8.0 * can.max_shared_bytes);
  fp32 = figure(Names{"compute.fp32"}, "op/s", cores.value * 256e9);
  matrix = figure(Names{"compute.matrix_fp16"}, "op/s", 4 * fp32.value);
  shared_bandwidth = figure(Names{"shared.read_bandwidth"}, "B/s", fp32.value / 2);
  barrier_latency = figure(Names{"sync.barrier_latency"}, "s", 3e-8);
  dispatch_latency = figure(Names{"dispatch.latency"}, "s", 5e-6);
  for (const Storage storage : kStorages)
    storages.at(static_cast<size_t>(storage)) = storage_figures(profile, storage, *this);
}

}  // namespace archtune
