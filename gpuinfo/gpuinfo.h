#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/profile.h"
#include "probe/settings.h"
#include "support/observer.h"
#include "vkbackend/device/device.h"

namespace archtune {

/// What ProbeOptions::on_start and `failed` call the OpenCL query, whose driver can crash too.
constexpr const char* kOpenClStep = "OpenCL query";

struct ProbeOptions {
  /// Probe names, or one part of a dotted name. An empty `only` means all.
  std::vector<std::string> only, skip;
  /// Just what the tuner needs, more coarsely.
  bool quick = false;
  double budget_seconds = 30;
  /// Stands over what OpenCL and Vulkan state.
  std::optional<int64_t> sm_count;
  ProbeConfig config;
  Observer observer;

  /// Told each probe's name just before it first touches the device. All earlier probes are stored by then.
  std::function<void(const std::string& probe)> on_start = [](const std::string&) {};
  /// Probes not to run but to record as failed, each with its reason: those that crashed an earlier try.
  std::map<std::string, std::string> failed;
};

/// Finds out what a device is like, and remembers it under DeviceOptions::cache_dir.
class GPUInfo {
 public:
  explicit GPUInfo(Device device) : device_(std::move(device)) {}

  /// Asks the drivers, then measures. Each probe's figures are merged into the stored profile as it ends,
  /// and the merged profile is returned. A probe that fails is recorded and the rest go on.
  /// Throws InputError for an unknown probe, and DeviceLost after storing the culprit as failed.
  Profile probe(const ProbeOptions& options = {}) const;

  /// What earlier probes of this device, driver and restrictions left. A damaged file counts as none.
  std::optional<Profile> stored_profile() const;

 private:
  Device device_;
};

}  // namespace archtune
