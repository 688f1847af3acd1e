// What a metric's name and unit say about it, and how its figures are spelled.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/profile.h"

namespace archtune::reports {

/// Which way is better. Sizes and shapes describe the hardware, and have no better way.
enum class Better { higher, lower, neither };

Better better_way(std::string_view name, std::string_view unit);

struct MetricGroup {
  std::string title;
  std::vector<std::string> names;
};

/// Sorts a profile's metric names under headings, in reading order.
std::vector<MetricGroup> group_metrics(const std::vector<std::string>& names);

/// Null if there is none of that name.
const Metric* find_metric(const Profile& profile, const std::string& name);
/// The metric's value if it is `ok` and above zero, else 0.
double positive_value(const Profile& profile, const std::string& name);

/// The value, else the status, else a dash.
std::string value_text(const Metric* metric);
/// "3.19 to 3.21 TB/s", or "±0.04%" where both ends round alike; empty without an interval.
std::string interval_text(const Metric& metric);
/// The interval, or the value alone if there is none or it does not hold the value.
Interval range_of(const Metric& metric);
/// Half the interval's width, as a percentage of the value.
double noise_percent(const Metric& metric);
/// "2.31x".
std::string ratio_text(double ratio);
/// The driver, the type and any restrictions.
std::string device_details(const DeviceInfo& device);
/// "1 file", "2 files".
std::string counted(size_t count, std::string_view noun);
/// The parts that are not empty, joined.
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

}  // namespace archtune::reports
