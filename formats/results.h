#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/plan.h"
#include "formats/profile.h"

namespace archtune {

struct NodeResult {
  std::string name;
  /// The key of its choice in `WorkloadResult::choice`.
  std::string signature;
  double time = 0, operations = 0, bytes = 0;
  bool operator==(const NodeResult&) const = default;
};

/// One entry of `metrics` in a results file: the time's fields, with the rest beside them.
struct WorkloadResult {
  Metric time;
  /// The workload as it was typed.
  std::string label;
  /// `plan`, `predicted` or `default`.
  std::string origin;
  GraphChoice choice;
  /// With `--check`: max |difference| over max |reference|, for the worst output.
  std::optional<double> error;
  /// `gpu` or `host`.
  std::string clock;
  /// `rotated` where weights and large inputs came from memory, else `warm`.
  std::string cache;
  std::vector<NodeResult> nodes;
  bool operator==(const WorkloadResult&) const = default;
};

struct Results {
  DeviceInfo device;
  /// By the workload's canonical signature.
  std::map<std::string, WorkloadResult> metrics;
  bool operator==(const Results&) const = default;
};

Results load_results(const std::filesystem::path& path);
std::string to_json_text(const Results& results);
void save_results(const std::filesystem::path& path, const Results& results);

}  // namespace archtune
