#include "gpuinfo/profile_store.h"

#include "support/error.h"

namespace archtune {

namespace {

std::filesystem::path path_in_store(const std::filesystem::path& cache_dir, const DeviceInfo& device) {
  return cache_dir.empty() ? cache_dir : cache_dir / "profiles" / (device.key() + ".json");
}

}  // namespace

std::filesystem::path stored_profile_path(const Device& device) {
  return path_in_store(device.options().cache_dir, device.info());
}

std::optional<Profile> load_stored_profile(const Device& device) {
  return load_stored_profile(device.options().cache_dir, device.info());
}

std::optional<Profile> load_stored_profile(const std::filesystem::path& cache_dir, const DeviceInfo& device) {
  try {
    return load_profile(path_in_store(cache_dir, device));
  } catch (const InputError&) {
    return std::nullopt;
  }
}

void merge_findings(Profile& known, const Profile& findings, const std::vector<const Probe*>& finished) {
  for (const Probe* probe : finished) {
    for (std::string name : probe->metrics) {
      const size_t level = name.find('#');
      for (char digit = '1'; digit <= '9' && level != std::string::npos; ++digit) {
        name[level] = digit;
        known.metrics.erase(name);
      }
    }
  }
  known.device = findings.device;
  for (const auto& [name, metric] : findings.metrics) {
    if (metric.status != Status::skipped || !known.metrics.contains(name)) known.metrics[name] = metric;
  }
  for (const auto& [name, curve] : findings.curves) {
    if (!curve.points.empty()) known.curves[name] = curve;
  }
}

}  // namespace archtune
