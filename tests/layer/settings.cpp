#include "tests/layer/settings.h"

#include <vulkan/vulkan_core.h>

#include <fstream>
#include <nlohmann/json.hpp>

namespace archtune::testing {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Culprit, group, containing, nth, remembered_in)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LayerSettings, imitate, limits, hidden_extensions,
                                                device_name, discrete_gpu, vendor_id, driver_version,
                                                uuid_byte, stated_cores, timestamps, bad_timestamps_one_in,
                                                non_coherent, memory_budget, slowdown, slowdown_seconds,
                                                fault, culprit, strikes, wrong_one_in)

namespace {

using Json = nlohmann::json;
using Ceilings = std::map<std::string, int64_t>;

Ceilings guaranteed_minimum() {
  return {{"apiVersion", VK_API_VERSION_1_1},
          {"maxComputeWorkGroupInvocations", 128},
          {"maxComputeWorkGroupSize", 128},
          {"maxComputeWorkGroupSize[2]", 64},
          {"maxComputeWorkGroupCount", 65535},
          {"maxComputeSharedMemorySize", 16384},
          {"maxPushConstantsSize", 128},
          {"maxImageDimension2D", 4096},
          {"maxImageDimension3D", 256},
          {"maxStorageBufferRange", 1 << 27},
          {"maxUniformBufferRange", 16384},
          {"maxPerStageDescriptorStorageBuffers", 4},
          {"maxPerStageDescriptorStorageImages", 4},
          {"maxPerStageDescriptorSampledImages", 16},
          {"maxPerStageDescriptorUniformBuffers", 12},
          {"maxMemoryAllocationCount", 4096},
          {"maxMemoryAllocationSize", 1 << 30},
          {"minStorageBufferOffsetAlignment", 256},
          {"minUniformBufferOffsetAlignment", 256},
          {"nonCoherentAtomSize", 256},
          {"subgroupSupportedOperations", VK_SUBGROUP_FEATURE_BASIC_BIT}};
}

void note(Ceilings& ceilings, const std::string& name, const Json& value) {
  if (value.is_array()) {
    for (size_t i = 0; i < value.size(); ++i) note(ceilings, name + "[" + std::to_string(i) + "]", value[i]);
  } else if (value.is_string()) {
    ceilings[name] = std::strtoll(value.get<std::string>().c_str(), nullptr, 0);
  } else if (value.is_boolean()) {
    ceilings[name] = value.get<bool>();
  } else if (value.is_number()) {
    ceilings[name] = value.get<int64_t>();
  }
}

// Shares no code with the product's reader, so that each checks the other.
Ceilings reported_in(const std::string& path) {
  Json report = Json::parse(std::ifstream(path));
  Ceilings ceilings;
  for (const char* section : {"/properties/limits", "/features", "/core11/features", "/core11/properties",
                              "/core12/features", "/core13/features"}) {
    for (const auto& item : report[Json::json_pointer(section)].items())
      note(ceilings, item.key(), item.value());
  }
  for (Json& entry : report["extended"]["devicefeatures2"]) note(ceilings, entry["name"], entry["supported"]);
  for (Json& entry : report["extended"]["deviceproperties2"]) note(ceilings, entry["name"], entry["value"]);
  for (Json& entry : report["extensions"]) ceilings[entry["extensionName"]] = 1;
  Json& properties = report["properties"];
  note(ceilings, "apiVersion", properties["apiVersion"]);
  note(ceilings, "subgroupSupportedOperations", properties["subgroupProperties"]["supportedOperations"]);
  note(ceilings, "heapSize", report["memory"]["memoryHeaps"][0]["size"]);
  // Shaders still run at the real size.
  ceilings.erase("subgroupSize");
  return ceilings;
}

}  // namespace

std::string encode_settings(const LayerSettings& settings) { return Json(settings).dump(); }

LayerSettings decode_settings(const std::string& text) {
  LayerSettings settings = Json::parse(text);
  if (!settings.imitate.empty()) {
    settings.limits.merge(settings.imitate == "minimum" ? guaranteed_minimum()
                                                        : reported_in(settings.imitate));
  }
  return settings;
}

}  // namespace archtune::testing
