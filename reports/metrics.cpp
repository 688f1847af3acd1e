#include "reports/metrics.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "support/numbers.h"

namespace archtune::reports {

Better better_way(std::string_view name, std::string_view unit) {
  if (unit.ends_with("/s")) return Better::higher;
  if (unit == "s" || unit == "cycles") return Better::lower;
  constexpr std::array<std::string_view, 5> kShapes{"warp.", ".cache.", "width", "concurrency", "subgroup"};
  const bool shape = std::ranges::any_of(
      kShapes, [&](std::string_view part) { return name.find(part) != std::string_view::npos; });
  return unit == "count" && !shape ? Better::higher : Better::neither;
}

std::vector<MetricGroup> group_metrics(const std::vector<std::string>& names) {
  // A title, and the first parts of the names under it.
  constexpr auto kGroups = std::to_array<std::array<std::string_view, 2>>({
      {"Cores and registers", " core warp registers "},
      {"Arithmetic", " compute "},
      {"Buffers", " buffer "},
      {"2D textures", " texture2d "},
      {"3D textures", " texture3d "},
      {"On-chip memory and synchronization",
       " shared uniform push push_constant barrier subgroup atomic atomics sync "},
      {"Dispatch and the host", " dispatch transfer host pipeline compile drift run "},
      {"Stated, not measured", " query "},
      {"Other", ""},
  });
  std::vector<MetricGroup> groups;
  groups.reserve(kGroups.size());
  for (const auto& group : kGroups) groups.push_back({std::string(group[0])});
  for (const std::string& name : names) {
    const std::string part = " " + name.substr(0, name.find('.')) + " ";
    const auto* group = std::find_if(kGroups.begin(), kGroups.end() - 1, [&](const auto& known) {
      return known[1].find(part) != std::string_view::npos;
    });
    groups[group - kGroups.begin()].names.push_back(name);
  }
  std::erase_if(groups, [](const MetricGroup& group) { return group.names.empty(); });
  return groups;
}

const Metric* find_metric(const Profile& profile, const std::string& name) {
  const auto found = profile.metrics.find(name);
  return found == profile.metrics.end() ? nullptr : &found->second;
}

double positive_value(const Profile& profile, const std::string& name) {
  return std::max(0.0, profile.value(name).value_or(0));
}

std::string value_text(const Metric* metric) {
  if (metric == nullptr) return "-";
  return metric->status == Status::ok ? format_quantity(metric->value, metric->unit)
                                      : std::string(name_of(metric->status));
}

Interval range_of(const Metric& metric) {
  const Interval alone{metric.value, metric.value};
  return metric.interval && metric.interval->overlaps(alone) ? *metric.interval : alone;
}

double noise_percent(const Metric& metric) {
  return metric.interval && metric.value != 0
             ? 50 * (metric.interval->high - metric.interval->low) / std::abs(metric.value)
             : 0;
}

std::string interval_text(const Metric& metric) {
  if (!metric.interval || metric.interval->low == metric.interval->high) return "";
  const std::string low = format_quantity(metric.interval->low, metric.unit);
  const std::string high = format_quantity(metric.interval->high, metric.unit);
  if (low == high) return fmt::format("±{:.2f}%", std::max(noise_percent(metric), 0.01));
  const size_t space = low.find(' ');
  const bool one_prefix = space != std::string::npos && high.ends_with(low.substr(space));
  return fmt::format("{} to {}", one_prefix ? low.substr(0, space) : low, high);
}

std::string ratio_text(double ratio) {
  return ratio >= 99.95   ? fmt::format("{:.0f}x", ratio)
         : ratio >= 9.995 ? fmt::format("{:.1f}x", ratio)
         : ratio >= 0.1   ? fmt::format("{:.2f}x", ratio)
                          : fmt::format("{:.2g}x", ratio);
}

std::string device_details(const DeviceInfo& device) {
  return joined(
      {device.type == "cpu"  ? "software driver"
       : device.type.empty() ? ""
                             : device.type + " GPU",
       device.driver, device.restrictions.empty() ? "" : "restricted: " + joined(device.restrictions, ", ")},
      "; ");
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (!part.empty()) text.append(text.empty() ? "" : separator).append(part);
  }
  return text;
}

}  // namespace archtune::reports
