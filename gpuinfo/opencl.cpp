#include "gpuinfo/opencl.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

#include "support/platform.h"

namespace archtune {
namespace {

// AMD's runtime gives its PCI address only this way. The layout is that of cl_device_topology_amd.
constexpr cl_device_info kAmdTopology = 0x4037;
struct AmdTopology {
  cl_uint type;
  std::array<cl_uchar, 17> unused;
  cl_uchar bus, device, function;
};

class OpenClLibrary {
 public:
  OpenClLibrary() {
    for (const char* name : {"libOpenCL.so.1", "libOpenCL.so", "OpenCL.dll",
                             "/System/Library/Frameworks/OpenCL.framework/OpenCL"}) {
      void* library = load_library(name);
      if (library == nullptr) continue;
      platforms_ = reinterpret_cast<decltype(platforms_)>(find_symbol(library, "clGetPlatformIDs"));
      devices_ = reinterpret_cast<decltype(devices_)>(find_symbol(library, "clGetDeviceIDs"));
      info_ = reinterpret_cast<decltype(info_)>(find_symbol(library, "clGetDeviceInfo"));
      return;
    }
  }

  std::vector<OpenClDevice> list() const {
    std::vector<OpenClDevice> found;
    if (platforms_ == nullptr || devices_ == nullptr || info_ == nullptr) return found;
    for (cl_platform_id platform : handles<cl_platform_id>(platforms_)) {
      const auto of_platform = [&](auto... rest) { return devices_(platform, CL_DEVICE_TYPE_ALL, rest...); };
      for (cl_device_id device : handles<cl_device_id>(of_platform)) found.push_back(describe(device));
    }
    return found;
  }

 private:
  template <typename Handle>
  static std::vector<Handle> handles(const auto& query) {
    cl_uint count = 0;
    if (query(0, nullptr, &count) != CL_SUCCESS) return {};
    std::vector<Handle> all(count);
    if (query(count, all.data(), nullptr) != CL_SUCCESS) return {};
    return all;
  }

  template <typename T>
  std::optional<T> ask(cl_device_id device, cl_device_info what) const {
    T value{};
    return info_(device, what, sizeof value, &value, nullptr) == CL_SUCCESS ? std::optional(value)
                                                                            : std::nullopt;
  }

  std::string ask_text(cl_device_id device, cl_device_info what) const {
    size_t size = 0;
    info_(device, what, 0, nullptr, &size);
    std::string text(size, '\0');
    info_(device, what, size, text.data(), nullptr);
    return text.substr(0, text.find('\0'));
  }

  OpenClDevice describe(cl_device_id id) const {
    const cl_device_type type = ask<cl_device_type>(id, CL_DEVICE_TYPE).value_or(0);
    OpenClDevice device{
        .name = ask_text(id, CL_DEVICE_NAME),
        .is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0,
        .is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0,
        .vendor_id = ask<cl_uint>(id, CL_DEVICE_VENDOR_ID).value_or(0),
        .compute_units = ask<cl_uint>(id, CL_DEVICE_MAX_COMPUTE_UNITS).value_or(0),
        .cache_bytes = static_cast<int64_t>(ask<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE).value_or(0)),
        .max_group_threads =
            static_cast<int64_t>(ask<size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE).value_or(0))};
    const std::string extensions = " " + ask_text(id, CL_DEVICE_EXTENSIONS) + " ";
    const auto has = [&](const std::string& name) {
      return extensions.find(" " + name + " ") != std::string::npos;
    };
    if (has("cl_khr_device_uuid")) {
      device.uuid = ask<std::array<uint8_t, CL_UUID_SIZE_KHR>>(id, CL_DEVICE_UUID_KHR);
      if (ask<cl_bool>(id, CL_DEVICE_LUID_VALID_KHR).value_or(CL_FALSE) != CL_FALSE) {
        device.luid = ask<std::array<uint8_t, CL_LUID_SIZE_KHR>>(id, CL_DEVICE_LUID_KHR);
      }
    }
    if (has("cl_khr_pci_bus_info")) {
      if (const auto pci = ask<cl_device_pci_bus_info_khr>(id, CL_DEVICE_PCI_BUS_INFO_KHR)) {
        device.pci = {pci->pci_domain, pci->pci_bus, pci->pci_device, pci->pci_function};
      }
    } else if (has("cl_amd_device_attribute_query")) {
      if (const auto pci = ask<AmdTopology>(id, kAmdTopology))
        device.pci = {0, pci->bus, pci->device, pci->function};
    }
    return device;
  }

  decltype(&clGetPlatformIDs) platforms_ = nullptr;
  decltype(&clGetDeviceIDs) devices_ = nullptr;
  decltype(&clGetDeviceInfo) info_ = nullptr;
};

}  // namespace

std::vector<OpenClDevice> list_opencl_devices() { return OpenClLibrary().list(); }

}  // namespace archtune
