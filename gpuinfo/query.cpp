#include "gpuinfo/query.h"

#include <algorithm>
#include <array>

namespace archtune {
namespace {

bool is_cpu(const DeviceDescription& device) { return device.info.type == "cpu"; }

// Vendor IDs of phones differ between the two APIs, so only those of the big PCI vendors can rule a pair out.
bool vendors_conflict(uint32_t one, uint32_t other) {
  constexpr std::array<uint32_t, 3> kSameInBoth{0x10DE, 0x1002, 0x8086};
  return one != other &&
         std::ranges::any_of(kSameInBoth, [&](uint32_t id) { return id == one || id == other; });
}

bool could_be_same(const DeviceDescription& vulkan, const OpenClDevice& opencl) {
  if (is_cpu(vulkan) || opencl.is_cpu) return is_cpu(vulkan) && opencl.is_cpu;
  // Two drivers give one GPU different UUIDs, but never different addresses.
  const auto differ = [](const auto& one, const auto& other) { return one && other && one != other; };
  return opencl.is_gpu && !differ(vulkan.pci, opencl.pci) && !differ(vulkan.luid, opencl.luid);
}

Metric stated(int64_t value, std::string unit, Source source, std::string reason_if_none) {
  if (value > 0) return {.value = static_cast<double>(value), .unit = std::move(unit), .source = source};
  return {.status = Status::inconclusive, .source = source, .reason = std::move(reason_if_none)};
}

}  // namespace

OpenClMatch match_device(const DeviceDescription& vulkan, std::span<const DeviceDescription> all_vulkan,
                         std::span<const OpenClDevice> candidates) {
  std::vector<const OpenClDevice*> possible;
  for (const OpenClDevice& candidate : candidates) {
    if (could_be_same(vulkan, candidate)) possible.push_back(&candidate);
  }
  const auto first_with = [&](auto field, const auto& wanted) -> const OpenClDevice* {
    const auto found = std::ranges::find(possible, wanted, field);
    return wanted && found != possible.end() ? *found : nullptr;
  };
  // Some drivers give no UUID but zeros, and some give two GPUs the same one.
  const bool uuid_tells = vulkan.uuid != decltype(vulkan.uuid){} &&
                          std::ranges::count(all_vulkan, vulkan.uuid, &DeviceDescription::uuid) <= 1;
  for (const OpenClDevice* same :
       {first_with(&OpenClDevice::uuid, uuid_tells ? std::optional(vulkan.uuid) : std::nullopt),
        first_with(&OpenClDevice::luid, vulkan.luid), first_with(&OpenClDevice::pci, vulkan.pci)}) {
    if (same != nullptr) return {same};
  }
  // There is only one CPU.
  if (is_cpu(vulkan)) return {possible.empty() ? nullptr : possible.front()};

  const auto could_pair = [](const DeviceDescription& one, const OpenClDevice* other) {
    return could_be_same(one, *other) && !vendors_conflict(one.info.vendor_id, other->vendor_id);
  };
  std::erase_if(possible, [&](const OpenClDevice* candidate) { return !could_pair(vulkan, candidate); });
  if (possible.size() != 1) return {};
  const auto rivals =
      std::ranges::count_if(all_vulkan, [&](const auto& other) { return could_pair(other, possible[0]); });
  return rivals > 1 ? OpenClMatch{} : OpenClMatch{possible[0], true};
}

std::map<std::string, Metric> stated_metrics(const DeviceDescription& vulkan, const OpenClMatch& match,
                                             std::optional<int64_t> sm_count) {
  const OpenClDevice opencl = match.device != nullptr ? *match.device : OpenClDevice{};
  const std::string silent =
      match.device != nullptr ? "OpenCL states none" : "no OpenCL device is known to be this hardware";
  const std::string no_count = "neither OpenCL nor Vulkan states it; give it with --sm-count";
  return {
      {"query.sm_count", sm_count ? stated(*sm_count, "count", Source::user, no_count)
                         : opencl.compute_units > 0
                             ? stated(opencl.compute_units, "count", Source::opencl, no_count)
                             : stated(vulkan.stated_cores.value_or(0), "count", Source::vulkan, no_count)},
      {"query.cache_size", stated(opencl.cache_bytes, "B", Source::opencl, silent)},
      {"query.logical_threads",
       opencl.max_group_threads > 0
           ? stated(opencl.max_group_threads, "count", Source::opencl, silent)
           : stated(vulkan.capabilities.max_group_threads, "count", Source::vulkan, silent)},
      {"query.subgroup_size", stated(vulkan.capabilities.subgroup_size, "count", Source::vulkan,
                                     "the driver states a subgroup size of 0, which no device has")}};
}

}  // namespace archtune
