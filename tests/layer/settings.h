// What the test layer pretends. It sits between the validation layer and the driver, so validation
// holds archtune to the pretended limits. Tests turn it on with `harness/layer.h`.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace archtune::testing {

enum class Timestamps {
  normal,
  /// The queue states no valid bits.
  absent,
  /// `timestampPeriod` is 0.
  zero_period,
  zero,
  /// Every stamp of a sample equals its first.
  frozen,
  /// 36 bits, and the counter wraps inside every sample.
  wrapping,
};

enum class Fault {
  none,

  // When the culprit's pipeline is created.
  reject_pipeline,
  crash_compiling,
  /// The call never returns.
  freeze_compiling,

  // When commands that dispatch the culprit are submitted.
  device_lost,
  /// The fence never signals. Waits time out at once, to save the test's time; waiting for idle never ends.
  hang,
  /// SIGSEGV inside the driver.
  crash,
  /// The submission fails for lack of memory; the device still works. The error comes as the commands are
  /// ended, because the validation layer takes a failed vkQueueSubmit for a running one.
  submit_fails,
  /// Its floating-point arithmetic is wrong in one run of `wrong_one_in`.
  wrong_output,
};

/// Which pipelines a fault strikes: those that meet every condition given.
struct Culprit {
  /// The workgroup size; 0 matches any.
  std::array<int64_t, 3> group{};
  /// Text in the SPIR-V, such as the name of a block or a variable.
  std::string containing;
  /// Only the nth distinct such pipeline, from 1: in order of creation for a fault that strikes then,
  /// else in order of first submission. 0 is all of them.
  int64_t nth = 0;
  /// A file where the nth is remembered, so that later devices and processes fail on the same shader only.
  std::string remembered_in;
};

struct LayerSettings {
  /// A vulkan.gpuinfo.org report, or "minimum" for what Vulkan 1.1 guarantees. Its version, limits,
  /// features and extensions become a ceiling.
  std::string imitate;
  /// Ceilings by Vulkan's names: limits ("maxComputeWorkGroupInvocations"; "maxComputeWorkGroupSize" for
  /// all axes or "maxComputeWorkGroupSize[2]" for one), features ({"shaderFloat16", 0}), "subgroupSize",
  /// "subgroupSupportedOperations" (a mask), "apiVersion" and "heapSize". Alignments are floors.
  std::map<std::string, int64_t> limits;
  std::vector<std::string> hidden_extensions;

  // Another identity, where not empty or 0.
  std::string device_name;
  bool discrete_gpu = false;
  uint32_t vendor_id = 0;
  uint32_t driver_version = 0;
  /// Every byte of `deviceUUID`.
  uint8_t uuid_byte = 0;
  /// Stated through VK_NV_shader_sm_builtins.
  uint32_t stated_cores = 0;

  Timestamps timestamps = Timestamps::normal;
  /// `zero` and `frozen` spoil one sample in this many.
  int64_t bad_timestamps_one_in = 1;
  /// Mapped memory is a separate copy that only flushes and invalidations bring in step.
  bool non_coherent = false;
  /// Allocations fail once this many bytes are held, whatever the heap states. 0 is no limit.
  int64_t memory_budget = 0;
  /// Work takes longer by this share, on both clocks, reached evenly over `slowdown_seconds`.
  double slowdown = 0;
  double slowdown_seconds = 1;

  Fault fault = Fault::none;
  Culprit culprit;
  /// The fault strikes at most this often on one device. 0 is every time.
  int64_t strikes = 0;
  int64_t wrong_one_in = 8;
};

/// The variable that carries the settings as JSON, with the fields' names as keys.
constexpr const char* kLayerVariable = "ARCHTUNE_TEST_LAYER";

std::string encode_settings(const LayerSettings& settings);
/// Folds `imitate` into `limits`, where each of its extensions appears by name with the value 1.
LayerSettings decode_settings(const std::string& text);

}  // namespace archtune::testing
