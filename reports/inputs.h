// The files that `report` and `compare` take, brought to one shape.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "formats/results.h"
#include "support/observer.h"

namespace archtune::reports {

enum class Kind { profile, results, plan };

std::string_view name_of(Kind kind);

/// A node at one size. Zero stands for not known.
struct NodeRow {
  std::string name;
  /// Its kernel and storage.
  std::string choice;
  double time = 0, operations = 0, bytes = 0;
  /// The default kernel's time over this one's.
  double gain = 0;
};

struct WorkloadRow {
  /// The name of its metric.
  std::string name;
  std::string label;
  /// Where the choice came from, in words.
  std::string origin;
  /// The clock and the cache mode.
  std::string timing;
  bool predicted = false;
  double time = 0, gain = 0;
  std::optional<double> error;
  std::vector<NodeRow> nodes;
};

/// One file. Results and plans have a metric a workload, so that all kinds compare alike.
struct Input : Profile {
  Kind kind = Kind::profile;
  std::filesystem::path path;
  /// Tells it from the other inputs.
  std::string label;
  std::vector<WorkloadRow> workloads;
};

/// Up to this many files stand in columns, with their curves. More get one row each.
constexpr size_t kMostSideBySide = 6;

/// Reads profiles (ours, ArchProbe's or mt4g's), results and plans. A folder stands for the .json files
/// below it, where JSON of other kinds is skipped with a warning. Throws InputError rather than return none.
std::vector<Input> load_inputs(const std::vector<std::filesystem::path>& paths,
                               const Observer& observer = {});

bool same_hardware(const DeviceInfo& one, const DeviceInfo& other);

}  // namespace archtune::reports
