#include "formats/profile.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/json_file.h"
#include "support/files.h"
#include "support/hash.h"

namespace archtune {
namespace {

constexpr std::array<std::string_view, 5> kStatusNames{"ok", "inconclusive", "unsupported", "skipped",
                                                       "failed"};
constexpr std::array<std::string_view, 5> kSourceNames{"opencl", "vulkan", "measured", "user", "imported"};

Json curve_json(const Curve& curve) {
  std::vector<double> x;
  std::vector<double> y;
  std::vector<std::string> labels;
  for (const CurvePoint& point : curve.points) {
    if (!std::isfinite(point.x) || !std::isfinite(point.y)) continue;
    x.push_back(point.x);
    y.push_back(point.y);
    labels.push_back(point.label);
  }
  Json json{{"x_name", curve.x_name}, {"x_unit", curve.x_unit}, {"x", x},
            {"y_name", curve.y_name}, {"y_unit", curve.y_unit}, {"y", y}};
  if (!std::ranges::all_of(labels, &std::string::empty)) json["labels"] = labels;
  return json;
}

Curve read_curve(const JsonView& json) {
  Curve curve{json.text_or("x_name", ""), json.text_or("x_unit", ""), json.text_or("y_name", ""),
              json.text_or("y_unit", "")};
  const std::vector<double> x = json["x"].numbers();
  const std::vector<double> y = json["y"].numbers();
  const std::vector<JsonView> labels = json.items("labels");
  if (y.size() != x.size() || (!labels.empty() && labels.size() != x.size())) {
    json.fail("x, y and labels differ in length");
  }
  curve.points.reserve(x.size());
  for (size_t i = 0; i < x.size(); ++i)
    curve.points.push_back({x[i], y[i], labels.empty() ? "" : labels[i].text()});
  return curve;
}

}  // namespace

std::string DeviceInfo::key() const {
  std::string readable;
  for (const char letter : name.substr(0, 40)) {
    const bool upper = letter >= 'A' && letter <= 'Z';
    if (upper || (letter >= 'a' && letter <= 'z') || (letter >= '0' && letter <= '9')) {
      readable += static_cast<char>(upper ? letter - 'A' + 'a' : letter);
    } else if (!readable.empty() && readable.back() != '-') {
      readable += '-';
    }
  }
  if (!readable.empty() && readable.back() != '-') readable += '-';
  // Two --limits files of one name may differ, so a restricted device is known by its limits too.
  const Json identity{name,   vendor_id,    device_id,
                      driver, restrictions, restrictions.empty() ? Json() : Json(limits)};
  return readable + fingerprint(json_text(identity)).substr(0, 12);
}

std::string_view name_of(Status status) { return kStatusNames.at(static_cast<size_t>(status)); }
std::string_view name_of(Source source) { return kSourceNames.at(static_cast<size_t>(source)); }

std::optional<double> Profile::value(const std::string& metric) const {
  const auto found = metrics.find(metric);
  if (found == metrics.end() || found->second.status != Status::ok) return std::nullopt;
  return found->second.value;
}

void to_json(Json& json, const DeviceInfo& device) {
  json = {{"name", device.name},     {"vendor_id", device.vendor_id}, {"device_id", device.device_id},
          {"driver", device.driver}, {"type", device.type},           {"limits", device.limits}};
  if (!device.restrictions.empty()) json["restrictions"] = device.restrictions;
}

DeviceInfo read_device(const JsonView& json) {
  const auto id = [&](std::string_view key) {
    const auto found = json.find(key);
    return found ? static_cast<uint32_t>(found->integer(0, UINT32_MAX)) : 0;
  };
  DeviceInfo device{json["name"].text(), id("vendor_id"), id("device_id"), json.text_or("driver", ""),
                    json.text_or("type", "")};
  for (const auto& [name, limit] : json.members("limits")) {
    // Anything else is an extra key of someone else's.
    if (limit.is_number()) device.limits[name] = limit.integer();
  }
  for (const JsonView& restriction : json.items("restrictions"))
    device.restrictions.push_back(restriction.text());
  return device;
}

void to_json(Json& json, const Metric& metric) {
  const bool ok = metric.status == Status::ok;
  if (ok && !std::isfinite(metric.value)) {
    json = Metric::missing(Status::failed, "the measurement was not a finite number");
    return;
  }
  json = {{"status", name_of(metric.status)}};
  if (ok) json["value"] = metric.value;
  if (ok || !metric.unit.empty()) json["unit"] = metric.unit;
  if (ok || metric.source != Source::measured) json["source"] = name_of(metric.source);
  if (ok && metric.interval && std::isfinite(metric.interval->high - metric.interval->low)) {
    const auto [low, high] = std::minmax(metric.interval->low, metric.interval->high);
    json["interval"] = {low, high};
  }
  if (!metric.curve.empty()) json["curve"] = metric.curve;
  if (!ok || !metric.reason.empty()) json["reason"] = metric.reason;
}

Metric read_metric(const JsonView& json) {
  Metric metric{
      .status = static_cast<Status>(json["status"].one_of({kStatusNames.begin(), kStatusNames.end()})),
      .unit = json.text_or("unit", ""),
      .curve = json.text_or("curve", ""),
      .reason = json.text_or("reason", "")};
  if (const auto source = json.find("source")) {
    metric.source = static_cast<Source>(source->one_of({kSourceNames.begin(), kSourceNames.end()}));
  }
  if (metric.status != Status::ok) return metric;
  metric.value = json["value"].number();
  metric.unit = json["unit"].text();
  if (const auto interval = json.find("interval")) {
    const std::vector<double> ends = interval->numbers();
    if (ends.size() != 2 || ends[0] > ends[1]) interval->fail("expected [low, high]");
    metric.interval = Interval{ends[0], ends[1]};
  }
  return metric;
}

Profile read_profile(const JsonView& document) {
  document.require_format("archtune-profile");
  Profile profile{read_device(document["device"])};
  for (const auto& [name, metric] : document["metrics"].members()) {
    profile.metrics.emplace(name, read_metric(metric));
  }
  for (const auto& [name, curve] : document.members("curves"))
    profile.curves.emplace(name, read_curve(curve));
  return profile;
}

Profile load_profile(const std::filesystem::path& path) { return read_profile(JsonView::load(path)); }

std::string to_json_text(const Profile& profile) {
  Json document = new_document("archtune-profile");
  document["device"] = profile.device;
  document["metrics"] = profile.metrics;
  document["curves"] = Json::object();
  for (const auto& [name, curve] : profile.curves) document["curves"][name] = curve_json(curve);
  return json_text(document);
}

void save_profile(const std::filesystem::path& path, const Profile& profile) {
  write_file_atomically(path, to_json_text(profile));
}

}  // namespace archtune
