#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/statistics.h"

namespace archtune {

/// The device that a file speaks of.
struct DeviceInfo {
  std::string name;
  uint32_t vendor_id = 0;
  uint32_t device_id = 0;
  std::string driver;
  /// `discrete`, `integrated`, `virtual`, `cpu` or `other`.
  std::string type;
  /// Limits and features (0 or 1) in force, after any restriction.
  std::map<std::string, int64_t> limits;
  /// What `--limits` and `--disable` took away; empty for the device as it is.
  std::vector<std::string> restrictions;

  /// A file name that differs between devices, drivers and restrictions.
  std::string key() const;
  bool operator==(const DeviceInfo&) const = default;
};

enum class Status { ok, inconclusive, unsupported, skipped, failed };
enum class Source { opencl, vulkan, measured, user, imported };

std::string_view name_of(Status status);
std::string_view name_of(Source source);

/// Only an `ok` metric has a value, and every other has a reason.
struct Metric {
  Status status = Status::ok;
  double value = 0;
  /// `B`, `s`, `B/s`, `op/s`, `count`, `ratio` or `bool`.
  std::string unit;
  Source source = Source::measured;
  std::optional<Interval> interval;
  /// The curve that the figure was read off, if any.
  std::string curve;
  std::string reason;

  static Metric missing(Status status, std::string reason) {
    return {.status = status, .reason = std::move(reason)};
  }
  bool operator==(const Metric&) const = default;
};

struct CurvePoint {
  double x = 0;
  double y = 0;
  /// Names the point where `x` alone does not, such as the workgroup shape "8x8x1".
  std::string label;
  bool operator==(const CurvePoint&) const = default;
};

struct Curve {
  std::string x_name, x_unit;
  std::string y_name, y_unit;
  std::vector<CurvePoint> points;
  bool operator==(const Curve&) const = default;
};

/// A `drift.slowdown` past this casts doubt on the profile's other figures.
constexpr double kWorryingDrift = 1.1;

struct Profile {
  DeviceInfo device;
  std::map<std::string, Metric> metrics;
  std::map<std::string, Curve> curves;

  /// The metric's value if it is there and `ok`.
  std::optional<double> value(const std::string& metric) const;
  bool operator==(const Profile&) const = default;
};

Profile load_profile(const std::filesystem::path& path);
std::string to_json_text(const Profile& profile);
void save_profile(const std::filesystem::path& path, const Profile& profile);

}  // namespace archtune
