// A stand-in OpenCL driver that the real loader loads. It only describes devices.
// ARCHTUNE_TEST_OPENCL lists them, a line each: TYPE NAME VENDOR_ID COMPUTE_UNITS UUID_BYTE (0: none).
// TYPE is cpu, gpu, crash, or takes_ctrl_c: a GPU whose driver replaces the program's handler of SIGINT.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <sstream>
#include <string>
#include <vector>

// The loader finds the functions through the first member of every handle.
struct _cl_platform_id {
  const cl_icd_dispatch* functions;
};
struct _cl_device_id {
  const cl_icd_dispatch* functions;
  std::string type, name;
  cl_uint vendor_id = 0, compute_units = 0, uuid_byte = 0;
};

namespace {

struct Reply {
  size_t capacity;
  void* value;
  size_t* size;

  cl_int bytes(const void* data, size_t count) const {
    if (size != nullptr) *size = count;
    if (value != nullptr && capacity < count) return CL_INVALID_VALUE;
    if (value != nullptr) std::memcpy(value, data, count);
    return CL_SUCCESS;
  }
  cl_int of(const auto& data) const { return bytes(&data, sizeof data); }
  cl_int text(const std::string& data) const { return bytes(data.c_str(), data.size() + 1); }
};

const cl_icd_dispatch& functions();

cl_int platform_info(cl_platform_id /*platform*/, cl_platform_info what, size_t capacity, void* value,
                     size_t* size) {
  return Reply{capacity, value, size}.text(what == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                                           : what == CL_PLATFORM_VERSION  ? "OpenCL 1.2 stand-in"
                                                                          : "StandIn");
}

cl_int device_ids(cl_platform_id /*platform*/, cl_device_type /*type*/, cl_uint capacity, cl_device_id* ids,
                  cl_uint* count) {
  static std::vector<_cl_device_id> devices = [] {
    const char* list = std::getenv("ARCHTUNE_TEST_OPENCL");
    std::istringstream lines(list != nullptr ? list : "");
    std::vector<_cl_device_id> all;
    for (_cl_device_id next{&functions()};
         lines >> next.type >> next.name >> next.vendor_id >> next.compute_units >> next.uuid_byte;) {
      all.push_back(next);
    }
    return all;
  }();
  if (count != nullptr) *count = devices.size();
  for (size_t index = 0; index < std::min<size_t>(capacity, devices.size()); ++index)
    ids[index] = &devices[index];
  return devices.empty() ? CL_DEVICE_NOT_FOUND : CL_SUCCESS;
}

cl_int device_info(cl_device_id device, cl_device_info what, size_t capacity, void* value, size_t* size) {
  if (device->type == "crash") {
    // Past any sanitizer's handler, whose report would fail the test.
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  }
  if (device->type == "takes_ctrl_c") std::signal(SIGINT, SIG_DFL);
  const Reply reply{capacity, value, size};
  std::array<cl_uchar, CL_UUID_SIZE_KHR> uuid{};
  uuid.fill(device->uuid_byte);
  switch (what) {
    case CL_DEVICE_TYPE:
      return reply.of(
          static_cast<cl_device_type>(device->type == "cpu" ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU));
    case CL_DEVICE_NAME:
      return reply.text(device->name);
    case CL_DEVICE_EXTENSIONS:
      return reply.text(device->uuid_byte != 0 ? "cl_khr_fp16 cl_khr_device_uuid" : "cl_khr_fp16");
    case CL_DEVICE_UUID_KHR:
      return reply.of(uuid);
    case CL_DEVICE_VENDOR_ID:
      return reply.of(device->vendor_id);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return reply.of(device->compute_units);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
      // As NVIDIA's does, so that a test can tell whose figure it got.
      return reply.of(cl_ulong{32768} * device->compute_units);
    default:
      return CL_INVALID_VALUE;
  }
}

const cl_icd_dispatch& functions() {
  static const cl_icd_dispatch table{
      .clGetPlatformInfo = platform_info, .clGetDeviceIDs = device_ids, .clGetDeviceInfo = device_info};
  return table;
}

cl_int platform_ids(cl_uint capacity, cl_platform_id* ids, cl_uint* count) {
  static _cl_platform_id platform{&functions()};
  if (count != nullptr) *count = 1;
  if (capacity > 0) *ids = &platform;
  return CL_SUCCESS;
}

}  // namespace

extern "C" void* clGetExtensionFunctionAddress(const char* func_name) {
  const std::string name = func_name;
  return name == "clIcdGetPlatformIDsKHR" ? reinterpret_cast<void*>(platform_ids)
         : name == "clGetPlatformInfo"    ? reinterpret_cast<void*>(platform_info)
                                          : nullptr;
}
