// Plans, and results, which hold the choices that were run.
#include "formats/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <sstream>

#include "formats/json_file.h"
#include "support/error.h"
#include "support/files.h"

namespace archtune {
namespace {

constexpr std::array<std::string_view, 3> kStorageNames{"buffer", "texture2d", "texture3d"};
// Stands for an infinite error, which JSON cannot hold: any reader's `error < limit` still fails.
constexpr double kLargestNumber = std::numeric_limits<double>::max();

// A time or an amount of work; zero means not known.
double known(double amount) { return std::isfinite(amount) && amount > 0 ? amount : 0; }

Storage read_storage(const JsonView& json) {
  return static_cast<Storage>(json.one_of({kStorageNames.begin(), kStorageNames.end()}));
}

NodeChoice read_node_choice(const JsonView& json) {
  NodeChoice node{read_storage(json["storage"])};
  for (const JsonView& range : json["ranges"].items()) {
    node.ranges.push_back({range["up_to"].integer(0), read_kernel_choice(range), range.number_or("time", 0),
                           range.number_or("default_time", 0), range.number_or("operations", 0),
                           range.number_or("bytes", 0)});
  }
  if (!std::ranges::is_sorted(node.ranges, {}, &RangeChoice::up_to)) json["ranges"].fail("up_to must ascend");
  return node;
}

Json workload_json(const WorkloadResult& result) {
  Json json = result.time;
  json.update({{"label", result.label},
               {"origin", result.origin},
               {"choice", result.choice},
               {"clock", result.clock},
               {"cache", result.cache},
               {"nodes", Json::array()}});
  if (result.error) json["error"] = std::isfinite(*result.error) ? *result.error : kLargestNumber;
  for (const NodeResult& node : result.nodes) {
    json["nodes"].push_back({{"name", node.name},
                             {"signature", node.signature},
                             {"time", known(node.time)},
                             {"operations", known(node.operations)},
                             {"bytes", known(node.bytes)}});
  }
  return json;
}

WorkloadResult read_workload(const JsonView& json) {
  WorkloadResult result{.time = read_metric(json),
                        .label = json.text_or("label", ""),
                        .origin = json.text_or("origin", ""),
                        .clock = json.text_or("clock", ""),
                        .cache = json.text_or("cache", "")};
  if (const auto choice = json.find("choice")) result.choice = read_graph_choice(*choice);
  if (const auto error = json.find("error")) {
    result.error =
        error->number() == kLargestNumber ? std::numeric_limits<double>::infinity() : error->number();
  }
  for (const JsonView& node : json.items("nodes")) {
    result.nodes.push_back({node["name"].text(), node.text_or("signature", ""), node.number_or("time", 0),
                            node.number_or("operations", 0), node.number_or("bytes", 0)});
  }
  return result;
}

}  // namespace

std::string_view name_of(Storage storage) { return kStorageNames.at(static_cast<size_t>(storage)); }

Storage storage_named(std::string_view name) {
  const auto* found = std::ranges::find(kStorageNames, name);
  if (found == kStorageNames.end()) {
    throw InputError("'{}' is not a storage. Use one of {}.", name, fmt::join(kStorageNames, ", "));
  }
  return static_cast<Storage>(found - kStorageNames.begin());
}

std::string KernelChoice::text() const {
  std::string list;
  for (const auto& [name, value] : parameters)
    list += fmt::format("{}{}={}", list.empty() ? "" : ",", name, value);
  return list.empty() ? variant : fmt::format("{}({})", variant, list);
}

KernelChoice parse_choice(const std::string& text) {
  const size_t open = text.ends_with(')') ? text.rfind('(') : std::string::npos;
  KernelChoice choice{.variant = text.substr(0, open)};
  std::istringstream list(open == std::string::npos ? "" : text.substr(open + 1));
  for (std::string name, value; std::getline(list, name, '=') && std::getline(list, value, ',');) {
    choice.parameters[name] = std::strtoll(value.c_str(), nullptr, 10);
  }
  return choice;
}

void to_json(Json& json, const KernelChoice& kernel) {
  json = {{"variant", kernel.variant}, {"parameters", kernel.parameters}};
}

void to_json(Json& json, const GraphChoice& choice) {
  json = {{"inputs", Json::object()}, {"nodes", Json::object()}};
  for (const auto& [name, storage] : choice.inputs) json["inputs"][name] = name_of(storage);
  for (const auto& [signature, node] : choice.nodes) {
    Json ranges = Json::array();
    for (const RangeChoice& range : node.ranges) {
      ranges.emplace_back(range.kernel)
          .update({{"up_to", range.up_to},
                   {"time", known(range.time)},
                   {"default_time", known(range.default_time)},
                   {"operations", known(range.operations)},
                   {"bytes", known(range.bytes)}});
    }
    json["nodes"][signature] = {{"storage", name_of(node.storage)}, {"ranges", ranges}};
  }
}

Setting read_setting(const JsonView& json) {
  Setting setting;
  for (const auto& [name, value] : json.members()) setting[name] = value.integer();
  return setting;
}

KernelChoice read_kernel_choice(const JsonView& json) {
  const auto parameters = json.find("parameters");
  return {json["variant"].text(), parameters ? read_setting(*parameters) : Setting{}};
}

GraphChoice read_graph_choice(const JsonView& json) {
  GraphChoice choice;
  for (const auto& [name, storage] : json.members("inputs")) choice.inputs[name] = read_storage(storage);
  for (const auto& [signature, node] : json.members("nodes"))
    choice.nodes[signature] = read_node_choice(node);
  return choice;
}

Plan read_plan(const JsonView& document) {
  document.require_format("archtune-plan");
  Plan plan{read_device(document["device"])};
  for (const auto& [name, json] : document["workloads"].members()) {
    PlanEntry& entry =
        plan.workloads[name] = {read_graph_choice(json["choice"]), json.number_or("time", 0),
                                json.number_or("default_time", 0), json.integer_or("trials", 0),
                                json.integer_or("space_size", 0),  json.number_or("search_seconds", 0)};
    if (const auto valid = json.find("valid_for")) {
      entry.device = valid->text_or("device", "");
      entry.shaders = valid->text_or("shaders", "");
      entry.content = valid->text_or("content", "");
    }
  }
  return plan;
}

std::string to_json_text(const Plan& plan) {
  Json document = new_document("archtune-plan");
  document["device"] = plan.device;
  document["workloads"] = Json::object();
  for (const auto& [name, entry] : plan.workloads) {
    document["workloads"][name] = {
        {"choice", entry.choice},
        {"time", known(entry.time)},
        {"default_time", known(entry.default_time)},
        {"trials", entry.trials},
        {"space_size", entry.space_size},
        {"search_seconds", known(entry.search_seconds)},
        {"valid_for", {{"device", entry.device}, {"shaders", entry.shaders}, {"content", entry.content}}}};
  }
  return json_text(document);
}

Plan load_plan(const std::filesystem::path& path) { return read_plan(JsonView::load(path)); }

void save_plan(const std::filesystem::path& path, const Plan& plan) {
  write_file_atomically(path, to_json_text(plan));
}

Results read_results(const JsonView& document) {
  document.require_format("archtune-results");
  Results results{read_device(document["device"])};
  for (const auto& [name, json] : document["metrics"].members()) results.metrics[name] = read_workload(json);
  return results;
}

std::string to_json_text(const Results& results) {
  Json document = new_document("archtune-results");
  document["device"] = results.device;
  document["metrics"] = Json::object();
  for (const auto& [name, result] : results.metrics) document["metrics"][name] = workload_json(result);
  return json_text(document);
}

Results load_results(const std::filesystem::path& path) { return read_results(JsonView::load(path)); }

void save_results(const std::filesystem::path& path, const Results& results) {
  write_file_atomically(path, to_json_text(results));
}

}  // namespace archtune
