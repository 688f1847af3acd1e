#include "tuner/model/cost_model.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/numbers.h"
#include "vkbackend/device/timing.h"

namespace archtune {
namespace {

/// The most groups that a core keeps, however small they are.
constexpr double kGroupSlots = 32;
/// What every thread spends on its indices and bounds, and on each quad's texel coordinates.
constexpr double kStartInstructions = 20;
constexpr double kTexelInstructions = 4;
/// The share of a core's resident threads at which its arithmetic runs at half speed.
constexpr double kHalfSpeedOccupancy = 1.0 / 16;
/// A count of registers is an estimate, and a compiler near its limit reorders worse long before it spills.
/// This is the loss at the limit; it fades quickly below.
constexpr double kCrowdingLoss = 0.12;
/// Groups on one core read some of the same data, which only the first of them fetches from afar.
constexpr double kFetchedShare = 0.75;

}  // namespace

CostModel::CostModel(const Hardware& hardware, const Program& program, const Node& node, SymValues sizes,
                     std::span<const Placement> placements)
    : hardware_(hardware) {
  // As in use, and as they are timed: constants and large inputs come from memory, the rest from the cache
  // that holds them.
  const auto constants = static_cast<double>(node.op->constant_bytes());
  const double all = program.bytes_moved(node, sizes);
  double most_read = -1;
  const auto add = [&](const Placement& placement, double bytes, bool is_constant, bool is_written) {
    const StorageFigures& storage = hardware.of(placement.storage);
    const MemoryLevel& level = is_constant || (!is_written && bytes > kLargeInputBytes)
                                   ? storage.levels.back()
                                   : storage.level_holding(all - constants);
    const bool texture = placement.storage != Storage::buffer;
    streams_.push_back(
        {is_written ? &storage.write_shares : &storage.read_shares,
         is_written && &level == &storage.levels.back() ? &storage.write_bandwidth : &level.bandwidth, bytes,
         texture ? placement.image.row_texels() : INT64_MAX});
    texture_share_ += texture ? bytes / std::max(all, 1.0) : 0;
    const double read = is_written ? 0 : bytes;
    if (read <= most_read) return;
    most_read = read;
    cache_ = &storage.levels.front();
    latency_ = &level.latency;
  };
  if (constants > 0) add({}, constants, true, false);
  for (const Tensor* tensor : node.reads()) {
    add(placements[tensor->block], distinct_bytes(*tensor, sizes),
        program.blocks[tensor->block].role == Block::Role::constant, false);
  }
  add(placements[node.output.block], distinct_bytes(node.output, sizes), false, true);
}

/// Limits overlap, but not perfectly: two that are equal cost 1.4 times one.
double CostModel::Limits::total() const {
  const double moving = std::max(memory, cache);
  return crowding *
         std::sqrt(arithmetic * arithmetic + moving * moving + shared * shared + waiting * waiting);
}

CostModel::Limits CostModel::limits(const Work& work, bool is_main) const {
  const Hardware& gpu = hardware_;
  if (work.groups <= 0) return {};
  const auto groups = static_cast<double>(work.groups);
  const double threads = std::ceil(work.group_threads / gpu.warp.value) * gpu.warp.value;
  const double register_limit = std::min(gpu.thread_registers.value, gpu.core_registers.value / threads);
  const double registers = std::min(static_cast<double>(work.registers), register_limit);
  const double pressure = (registers / register_limit) * (registers / register_limit);

  Limits limits{.crowding = 1 + kCrowdingLoss * pressure * pressure * pressure * pressure,
                .resident_groups = kGroupSlots};
  const auto limit_groups = [&](const Figure& room, double each) {
    if (each * limits.resident_groups <= room.value) return;
    limits.resident_groups = std::max(1.0, std::floor(room.value / each));
    limits.occupancy_limit = &room;
  };
  limit_groups(gpu.resident_threads, threads);
  limit_groups(gpu.core_registers, registers * threads);
  limit_groups(gpu.core_shared_bytes, static_cast<double>(work.shared_bytes));

  // The busiest core sets the time, and a partly filled wave waits as long as a full one.
  const double core_groups = std::ceil(groups / gpu.cores.value);
  const double imbalance = core_groups * gpu.cores.value / groups;
  limits.resident_groups = std::min(limits.resident_groups, core_groups);
  limits.waves = std::ceil(core_groups / limits.resident_groups);
  const double occupancy = core_groups / limits.waves * threads / gpu.resident_threads.value;
  // A value that does not fit in a register goes to memory and back each time it is used.
  const double spilled = 1 - registers / static_cast<double>(std::max<int64_t>(work.registers, 1));
  const double slowdown =
      imbalance * (1 + kHalfSpeedOccupancy / (occupancy * work.independence)) * (1 + 4 * spilled);

  const double instructions = work.instructions * threads / work.group_threads +
                              kStartInstructions * groups * threads +
                              kTexelInstructions * texture_share_ * work.cache_bytes / 16;
  limits.arithmetic =
      imbalance * work.matrix_operations / gpu.matrix.value + slowdown * 2 * instructions / gpu.fp32.value;
  limits.shared = slowdown * work.shared_traffic_bytes / gpu.shared_bandwidth.value;
  limits.cache =
      imbalance * (kFetchedShare * work.cache_bytes + work.scratch_bytes) / cache_->bandwidth.value;

  const MemoryLevel& scratch = gpu.of(Storage::buffer).level_holding(work.scratch_bytes);
  limits.memory =
      work.scratch_bytes / (is_main ? gpu.of(Storage::buffer).write_bandwidth : scratch.bandwidth).value;
  for (const Stream& stream : is_main ? std::span(streams_) : std::span<const Stream>()) {
    const auto width = static_cast<uint64_t>(
        std::min(work.patch_width > 0 ? work.patch_width : work.group_threads, stream.width));
    const auto& shares = *stream.shares;
    limits.memory +=
        stream.bytes /
        (stream.bandwidth->value * shares.at(std::min<size_t>(std::bit_width(width / 2), shares.size() - 1)));
  }
  limits.waiting = limits.waves * (work.round_trips * (is_main ? *latency_ : scratch.latency).value +
                                   work.barriers * gpu.barrier_latency.value);
  return limits;
}

double CostModel::seconds(const Estimate& estimate) const {
  const double dispatch = hardware_.dispatch_latency.value;
  return dispatch + limits(estimate.main, true).total() +
         (estimate.finish ? dispatch + limits(*estimate.finish, false).total() : 0);
}

std::vector<std::string> CostModel::explain(const Estimate& estimate) const {
  const Hardware& gpu = hardware_;
  const Limits main = limits(estimate.main, true);
  std::string bandwidths;
  for (const Stream& stream : streams_) {
    if (bandwidths.find(stream.bandwidth->text) == std::string::npos)
      bandwidths += (bandwidths.empty() ? "" : ", ") + stream.bandwidth->text;
  }
  std::vector<std::pair<double, std::string>> parts{
      {main.arithmetic,
       "arithmetic: " + (estimate.main.matrix_operations > 0 ? gpu.matrix.text + ", " : "") + gpu.fp32.text},
      {main.memory, "moving the data once: " + bandwidths},
      {main.cache, "reads from cache: " + cache_->bandwidth.text},
      {main.shared, "shared memory: " + gpu.shared_bandwidth.text},
      {main.waiting,
       "waiting: " + latency_->text + (estimate.main.barriers > 0 ? ", " + gpu.barrier_latency.text : "")},
      {gpu.dispatch_latency.value, "dispatch: " + gpu.dispatch_latency.text},
      {estimate.finish ? gpu.dispatch_latency.value + limits(*estimate.finish, false).total() : 0,
       "a second dispatch"}};
  std::ranges::stable_sort(parts, std::greater(), [](const auto& part) { return part.first; });

  std::vector<std::string> lines{fmt::format(
      "predicted {}: {} groups of {} on {}; {} at once a core{}, in {} wave{}",
      format_quantity(seconds(estimate), "s"), estimate.main.groups, estimate.main.group_threads,
      gpu.cores.text, main.resident_groups,
      main.occupancy_limit != nullptr && main.waves > 1 ? " (" + main.occupancy_limit->text + ")" : "",
      main.waves, main.waves == 1 ? "" : "s")};
  for (const auto& [time, text] : parts) {
    if (time > 0) lines.push_back(fmt::format("{:>10}  {}", format_quantity(time, "s"), text));
  }
  return lines;
}

}  // namespace archtune
