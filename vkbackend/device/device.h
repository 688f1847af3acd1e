#pragma once

#include <vulkan/vulkan_core.h>

#include <array>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/profile.h"
#include "support/files.h"
#include "vkbackend/device/capabilities.h"

namespace archtune {

struct PciAddress {
  uint32_t domain = 0, bus = 0, device = 0, function = 0;
  bool operator==(const PciAddress&) const = default;
};

/// What Vulkan says of a device without opening it.
struct DeviceDescription {
  /// Its place in `list_devices()`.
  int index = 0;
  DeviceInfo info;
  Capabilities capabilities;
  uint32_t api_version = 0;
  /// For finding the same hardware in another API.
  std::array<uint8_t, 16> uuid{};
  std::optional<std::array<uint8_t, 8>> luid;
  std::optional<PciAddress> pci;
  /// From a vendor's extension.
  std::optional<int64_t> stated_cores;
};

/// Every Vulkan 1.1 device that can compute. Throws DeviceError, saying what to install, if there is none.
std::vector<DeviceDescription> list_devices();

/// By index or part of a name. An empty selector gives the best real GPU, else the software driver.
const DeviceDescription& select_device(const std::vector<DeviceDescription>& devices,
                                       const std::string& selector);

struct DeviceOptions {
  std::string selector;
  /// Features to hide; see Capabilities::disable.
  std::vector<std::string> disable;
  /// Another device's limits to keep within, and its name for DeviceInfo::restrictions.
  std::optional<Capabilities> limits;
  std::string limits_name;
  /// Where SPIR-V and pipelines are kept. Empty keeps nothing.
  std::filesystem::path cache_dir = default_cache_dir();
  /// A submission that takes longer counts as a hang, and the device as lost.
  double hang_seconds = 60;
  /// Receives warnings and errors from the driver and from any layer, on any thread.
  std::function<void(std::string_view)> on_driver_message;
};

/// Applies `options.limits` and `options.disable`, as opening the device does.
void apply_restrictions(DeviceDescription& description, const DeviceOptions& options);

/// An app's own Vulkan objects. They stay the app's, and must outlive everything made from the Device.
struct AdoptedDevice {
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice physical_device = VK_NULL_HANDLE;
  VkDevice device = VK_NULL_HANDLE;
  /// A compute queue that the app does not use while a call into archtune runs.
  VkQueue queue = VK_NULL_HANDLE;
  uint32_t queue_family = 0;
  /// What the device was created with, read during `adopt` only. Without it no optional feature is used.
  const VkDeviceCreateInfo* create_info = nullptr;
};

struct DeviceContext;
struct ClockGauge;

/// A shared handle to an open device: copies are cheap, and any thread may use one.
class Device {
 public:
  static Device open(const DeviceOptions& options = {});
  static Device adopt(const AdoptedDevice& adopted, const DeviceOptions& options = {});

  const DeviceDescription& description() const;
  const DeviceInfo& info() const { return description().info; }
  const Capabilities& capabilities() const { return description().capabilities; }
  const DeviceOptions& options() const;
  /// Bytes of device memory that archtune holds now.
  int64_t allocated_bytes() const;

  /// For code inside vkbackend/device.
  DeviceContext& context() const { return *context_; }
  ClockGauge& clock_gauge() const { return *clock_gauge_; }

 private:
  explicit Device(std::shared_ptr<DeviceContext> context);
  std::shared_ptr<DeviceContext> context_;
  /// Not in the context, which its pipeline keeps alive.
  std::shared_ptr<ClockGauge> clock_gauge_;
};

}  // namespace archtune
