#include "vkbackend/device/limits_report.h"

#include <vulkan/vulkan_core.h>

#include <algorithm>
#include <bit>
#include <charconv>

#include "formats/json_file.h"
#include "support/error.h"

namespace archtune {
namespace {

constexpr std::string_view kReportAdvice = "Check it against the report on vulkan.gpuinfo.org";

/// The reports give 64-bit numbers as text, in hex or decimal.
int64_t reported_number(const JsonView& value, int64_t least = 0) {
  if (!value.is_text()) return value.integer(least);
  const std::string text = value.text();
  const bool hex = text.starts_with("0x");
  const char* end = text.data() + text.size();
  uint64_t number = 0;
  const auto parsed = std::from_chars(text.data() + (hex ? 2 : 0), end, number, hex ? 16 : 10);
  if (parsed.ec != std::errc() || parsed.ptr != end || number < static_cast<uint64_t>(least)) {
    value.fail(fmt::format("it must be a whole number of at least {}", least), kReportAdvice);
  }
  return static_cast<int64_t>(std::min<uint64_t>(number, INT64_MAX));
}

/// Features and properties beyond Vulkan 1.0 lie in the core version's section, or in a list by extension.
std::optional<JsonView> find_reported(const JsonView& report, std::string_view name) {
  for (const char* version : {"core11", "core12", "core13"}) {
    for (const auto& section : report.members(version)) {
      if (auto value = section.second.find(name)) return value;
    }
  }
  for (const auto& list : report.members("extended")) {
    for (const JsonView& entry : list.second.items()) {
      if (entry.text_or("name", "") == name) return entry[entry.find("supported") ? "supported" : "value"];
    }
  }
  return report["features"].find(name);
}

bool has_reported_feature(const JsonView& report, std::string_view name) {
  const auto value = find_reported(report, name);
  return value && (value->is_boolean() ? value->boolean() : value->integer(0, 1) == 1);
}

// Each limit starts at what Vulkan guarantees, so a lower one is a mistake in the file.
void read_reported_limits(const JsonView& limits, Capabilities& can) {
  const auto read = [&](std::string_view name, int64_t& limit) {
    limit = reported_number(limits[name], limit);
  };
  read("maxComputeWorkGroupInvocations", can.max_group_threads);
  read("maxComputeSharedMemorySize", can.max_shared_bytes);
  read("maxPushConstantsSize", can.max_push_constant_bytes);
  read("maxStorageBufferRange", can.max_storage_buffer_bytes);
  read("maxUniformBufferRange", can.max_uniform_buffer_bytes);
  read("maxPerStageDescriptorStorageBuffers", can.max_storage_buffers);
  read("maxPerStageDescriptorStorageImages", can.max_storage_images);
  read("maxPerStageDescriptorSampledImages", can.max_sampled_images);
  read("maxImageDimension2D", can.max_image_2d);
  read("maxImageDimension3D", can.max_image_3d);
  for (const auto& [name, axes] : {std::pair("maxComputeWorkGroupSize", &can.max_group_size),
                                   std::pair("maxComputeWorkGroupCount", &can.max_group_count)}) {
    const std::vector<JsonView> items = limits[name].items();
    if (items.size() != axes->size()) limits[name].fail("it must have three numbers", kReportAdvice);
    std::ranges::transform(items, *axes, axes->begin(), reported_number);
  }
  can.buffer_alignment = 1;
  for (const char* name : {"minStorageBufferOffsetAlignment", "minUniformBufferOffsetAlignment"}) {
    const int64_t alignment = reported_number(limits[name], 1);
    if (alignment > 256 || !std::has_single_bit(static_cast<uint64_t>(alignment))) {
      limits[name].fail("it must be a power of two up to 256", kReportAdvice);
    }
    can.buffer_alignment = std::max(can.buffer_alignment, alignment);
  }
}

void read_reported_memory(const JsonView& report, Capabilities& can) {
  // Real drivers state less than the 1 GiB that Vulkan guarantees.
  constexpr int64_t kLeast = 16 * kMiB;
  if (const auto size = find_reported(report, "maxMemoryAllocationSize")) {
    can.max_allocation_bytes = reported_number(*size, kLeast);
  }
  const JsonView heaps = report["memory"]["memoryHeaps"];
  can.memory_bytes = 0;
  for (const JsonView& heap : heaps.items()) {
    if ((reported_number(heap["flags"]) & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) == 0) continue;
    can.memory_bytes = std::max(can.memory_bytes, reported_number(heap["size"]));
  }
  if (can.memory_bytes < kLeast) heaps.fail("no device-local heap has 16 MiB", kReportAdvice);
}

void read_reported_features(const JsonView& report, Capabilities& can) {
  can.fp16 = has_reported_feature(report, "shaderFloat16");
  can.storage16 = has_reported_feature(report, "storageBuffer16BitAccess");
  can.fp64 = has_reported_feature(report, "shaderFloat64");
  can.int8_dot = has_reported_feature(report, "shaderIntegerDotProduct");
  can.pipeline_statistics = has_reported_feature(report, "pipelineExecutableInfo");
  // Reports list no shapes, and restrict_to asks only whether there are any.
  if (has_reported_feature(report, "cooperativeMatrix")) can.matrix_shapes.emplace_back();

  const auto subgroups = report["properties"].find("subgroupProperties");
  if (!subgroups || (reported_number((*subgroups)["supportedStages"]) & VK_SHADER_STAGE_COMPUTE_BIT) == 0)
    return;
  const int64_t operations = reported_number((*subgroups)["supportedOperations"]);
  can.subgroup_arithmetic = (operations & VK_SUBGROUP_FEATURE_ARITHMETIC_BIT) != 0;
  can.subgroup_shuffle = (operations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  can.subgroup_ballot = (operations & VK_SUBGROUP_FEATURE_BALLOT_BIT) != 0;
  can.full_subgroups = has_reported_feature(report, "computeFullSubgroups");
}

}  // namespace

LimitsReport load_limits_report(const std::filesystem::path& path) {
  const JsonView report = JsonView::load(path, {.max_bytes = 4 * kMiB});
  if (!report.is_object() || !report.find("properties")) {
    report.fail("it is not a device report, since it has no \"properties\"",
                "Give a report as the Vulkan Hardware Capability Viewer saves it for vulkan.gpuinfo.org");
  }
  const JsonView properties = report["properties"];
  if (reported_number(properties["apiVersion"]) < VK_API_VERSION_1_1) {
    properties["apiVersion"].fail("that device lacks Vulkan 1.1, which archtune needs",
                                  "Use a newer driver's report");
  }
  LimitsReport limits{.device_name = properties["deviceName"].text()};
  read_reported_limits(properties["limits"], limits.capabilities);
  read_reported_memory(report, limits.capabilities);
  read_reported_features(report, limits.capabilities);
  return limits;
}

}  // namespace archtune
