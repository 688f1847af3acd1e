#include "reports/inputs.h"

#include <algorithm>
#include <array>
#include <exception>

#include "formats/json_file.h"
#include "reports/importers.h"
#include "support/error.h"
#include "support/parallel.h"

namespace archtune::reports {
namespace fs = std::filesystem;
namespace {

double gain_of(double default_time, double time) { return time > 0 ? default_time / time : 0; }

NodeRow row_of(std::string name, const NodeChoice& node, const RangeChoice& range) {
  return {std::move(name), fmt::format("{} on {}", range.kernel.text(), name_of(node.storage)),
          range.time,      range.operations,
          range.bytes,     gain_of(range.default_time, range.time)};
}

WorkloadRow planned_workload(const std::string& name, const PlanEntry& entry) {
  WorkloadRow row{.name = name,
                  .label = name,
                  .origin = entry.trials == 0
                                ? "predicted from the profile"
                                : fmt::format("{} trials among {} settings, in {}", entry.trials,
                                              entry.space_size, format_quantity(entry.search_seconds, "s")),
                  .predicted = entry.trials == 0,
                  .time = entry.time,
                  .gain = gain_of(entry.default_time, entry.time)};
  for (const auto& [signature, node] : entry.choice.nodes) {
    for (const RangeChoice& range : node.ranges) {
      row.nodes.push_back(row_of(
          node.ranges.size() == 1 ? signature : fmt::format("{}, up to {} outputs", signature, range.up_to),
          node, range));
    }
  }
  return row;
}

WorkloadRow measured_workload(const std::string& name, const WorkloadResult& result) {
  WorkloadRow row{
      .name = name,
      .label = result.label.empty() ? name : result.label,
      .origin = result.origin.empty() ? "" : "choice: " + result.origin,
      .timing = result.clock.empty() ? "" : fmt::format("{} clock, {} data", result.clock, result.cache),
      .time = result.time.value,
      .error = result.error};
  double default_total = 0;
  double total = 0;
  for (const NodeResult& node : result.nodes) {
    NodeRow& shown = row.nodes.emplace_back();
    const auto choice = result.choice.nodes.find(node.signature);
    if (choice != result.choice.nodes.end() && !choice->second.ranges.empty()) {
      // The range that served the node is the first with room for its work.
      const std::vector<RangeChoice>& ranges = choice->second.ranges;
      const auto served = std::find_if(ranges.begin(), ranges.end() - 1, [&](const RangeChoice& range) {
        return range.operations >= node.operations && range.bytes >= node.bytes;
      });
      shown = row_of("", choice->second, *served);
    }
    shown = {node.name, shown.choice, node.time, node.operations, node.bytes, shown.gain};
    total += node.time;
    default_total += node.time * shown.gain;
  }
  // Only tuning times the default, so a gain in results is the plan's, weighted by this run's times.
  if (result.origin != "plan") {
    for (NodeRow& node : row.nodes) node.gain = 0;
  } else if (std::ranges::all_of(row.nodes, [](const NodeRow& node) { return node.gain > 0; })) {
    row.gain = gain_of(default_total, total);
  }
  return row;
}

std::optional<Input> recognize(const JsonView& json, const fs::path& path) {
  if (!json.is_object()) return std::nullopt;
  const auto stated = json.find("format");
  const std::string format = stated && stated->is_text() ? stated->text() : "";
  if (format == "archtune-profile") return Input{read_profile(json)};
  if (format == "archtune-results") {
    const Results results = read_results(json);
    Input input{{results.device}, Kind::results};
    for (const auto& [name, result] : results.metrics) {
      input.metrics[name] = result.time;
      input.workloads.push_back(measured_workload(name, result));
    }
    return input;
  }
  if (format == "archtune-plan") {
    const Plan plan = read_plan(json);
    Input input{{plan.device}, Kind::plan};
    for (const auto& [name, entry] : plan.workloads) {
      const bool foreign = !entry.device.empty() && entry.device != plan.device.key();
      input.metrics[name] = foreign ? Metric::missing(Status::skipped, "tuned on " + entry.device)
                            : entry.trials > 0 && entry.time > 0
                                ? Metric{.value = entry.time, .unit = "s"}
                                : Metric::missing(Status::skipped, "predicted, not measured");
      if (!foreign) input.workloads.push_back(planned_workload(name, entry));
    }
    return input;
  }
  if (auto imported = import_profile(json, path)) return Input{*std::move(imported)};
  return std::nullopt;
}

[[noreturn]] void reject_kind(const JsonView& json) {
  const auto format = json.is_object() ? json.find("format") : std::nullopt;
  json.fail(format && format->is_text() ? fmt::format("its format is \"{:.60}\"", format->text())
                                        : "it has no \"format\", and is no report of ArchProbe or mt4g",
            "Pass a profile, results or a plan, as written by probe, run or tune with -o");
}

std::vector<fs::path> json_files_below(const fs::path& folder) {
  std::vector<fs::path> files;
  try {
    for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
      if (entry->path().filename().string().starts_with('.')) {
        entry.disable_recursion_pending();
      } else if (const fs::path type = entry->path().extension();
                 (type == ".json" || type == ".JSON") && !entry->is_directory()) {
        files.push_back(entry->path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError("{}: cannot list it: {}. Check its permissions.", folder.string(),
                     error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

// The first that is unique among the profiles, or among the rest: the device, the file's name, its path.
void label_inputs(std::vector<Input>& inputs) {
  std::map<std::pair<bool, std::string>, size_t> names;
  std::map<std::pair<bool, std::string>, size_t> stems;
  const auto stem_key = [](const Input& input) {
    return std::pair(input.kind == Kind::profile, input.device.name + '\n' + input.path.stem().string());
  };
  for (const Input& input : inputs) {
    ++names[{input.kind == Kind::profile, input.device.name}];
    ++stems[stem_key(input)];
  }
  const bool one_device = std::ranges::all_of(
      inputs, [&](const Input& input) { return input.device.name == inputs[0].device.name; });
  for (Input& input : inputs) {
    const std::string file = (stems[stem_key(input)] == 1 ? input.path.stem() : input.path).string();
    input.label = names[{input.kind == Kind::profile, input.device.name}] == 1 ? input.device.name
                  : one_device                                                 ? file
                  : file == input.device.name ? input.path.filename().string()
                                              : fmt::format("{} ({})", input.device.name, file);
  }
}

}  // namespace

std::string_view name_of(Kind kind) {
  return std::array<std::string_view, 3>{"profile", "results", "plan"}.at(static_cast<size_t>(kind));
}

bool same_hardware(const DeviceInfo& one, const DeviceInfo& other) {
  return one.name == other.name && one.vendor_id == other.vendor_id && one.device_id == other.device_id;
}

std::vector<Input> load_inputs(const std::vector<fs::path>& paths, const Observer& observer) {
  struct Slot {
    fs::path path;
    bool named = false;
    std::optional<Input> input;
    std::exception_ptr failure;
  };
  std::vector<Slot> slots;
  for (const fs::path& path : paths) {
    std::error_code unreadable;
    const bool folder = fs::is_directory(path, unreadable);
    for (const fs::path& file : folder ? json_files_below(path) : std::vector{path})
      slots.push_back({file, !folder});
  }
  // Curves are most of a profile, and a fleet's are never drawn.
  const bool keep_curves = slots.size() <= 100;
  parallel_for(slots.size(), [&](size_t index) {
    Slot& slot = slots[index];
    try {
      const JsonView json = JsonView::load(slot.path);
      slot.input = recognize(json, slot.path);
      if (!slot.input && slot.named) reject_kind(json);
      if (slot.input && !keep_curves) slot.input->curves.clear();
    } catch (const InputError&) {
      // Kept, so that the first bad file is the one named, whichever thread met one first.
      slot.failure = std::current_exception();
    }
  });
  std::vector<Input> inputs;
  for (Slot& slot : slots) {
    if (slot.failure) std::rethrow_exception(slot.failure);
    if (slot.input) {
      inputs.emplace_back(*std::move(slot.input)).path = slot.path;
    } else {
      observer.warn(fmt::format("{}: skipped, since it is no profile, results or plan.", slot.path.string()));
    }
  }
  if (inputs.empty()) {
    throw InputError(
        "{}: it holds no profile, results or plan. Write one with `archtune probe -o FILE.json`.",
        paths.empty() ? "the list of files" : paths[0].string());
  }
  label_inputs(inputs);
  return inputs;
}

}  // namespace archtune::reports
