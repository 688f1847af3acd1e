#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "cli/session.h"
#include "formats/json_file.h"
#include "support/numbers.h"

namespace archtune::cli {
namespace {

std::string devices_as_text(const std::vector<DeviceDescription>& devices, int chosen) {
  std::string text;
  for (const auto& device : devices) {
    const Capabilities& can = device.capabilities;
    text += fmt::format("{}: {}{}\n   {}, {}, {} of memory, subgroups of {}{}{}\n", device.index,
                        device.info.name, device.index == chosen ? "  (default)" : "", device.info.type,
                        device.info.driver, format_quantity(can.memory_bytes, "B"), can.subgroup_size,
                        can.fp16 ? ", fp16" : "",
                        can.matrix_needs_newer_build ? ", matrix units (not used by this build)"
                        : can.matrix_shapes.empty()  ? ""
                                                     : ", matrix units");
  }
  return text;
}

std::string devices_as_json(const std::vector<DeviceDescription>& devices, int chosen) {
  Json list = Json::array();
  for (const auto& device : devices) {
    Json& entry = list.emplace_back(device.info);
    entry["index"] = device.index;
    entry["default"] = device.index == chosen;
  }
  return json_text(list);
}

}  // namespace

Action devices_command(CLI::App& command) {
  const CLI::Option* as_json =
      command.add_flag("--json")->description("Print JSON, with each device's limits");
  const auto flags = std::make_shared<DeviceFlags>();
  flags->add_to(command);
  return [as_json, flags] {
    const DeviceOptions options = flags->options();
    auto devices = list_devices();
    const int chosen = select_device(devices, options.selector).index;
    for (DeviceDescription& device : devices) apply_restrictions(device, options);
    print_result((as_json->count() > 0 ? devices_as_json : devices_as_text)(devices, chosen));
    return kDone;
  };
}

}  // namespace archtune::cli
