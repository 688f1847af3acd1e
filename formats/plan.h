#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/profile.h"

namespace archtune {

enum class Storage { buffer, texture2d, texture3d };
constexpr std::array<Storage, 3> kStorages{Storage::buffer, Storage::texture2d, Storage::texture3d};

std::string_view name_of(Storage storage);
/// Throws InputError, listing the names.
Storage storage_named(std::string_view name);

/// A value for each parameter of a kernel.
using Setting = std::map<std::string, int64_t>;

struct KernelChoice {
  std::string variant;
  Setting parameters;

  /// For people: "tiled(group_m=8,group_n=16)".
  std::string text() const;
  auto operator<=>(const KernelChoice&) const = default;
};

/// The inverse of KernelChoice::text().
KernelChoice parse_choice(const std::string& text);

/// The kernel for a range of a node's sizes.
struct RangeChoice {
  /// The most elements of the node's output that this serves. The last range serves any more.
  int64_t up_to = 0;
  KernelChoice kernel;
  /// At the size `up_to`. Zero where not known.
  double time = 0, default_time = 0, operations = 0, bytes = 0;
  bool operator==(const RangeChoice&) const = default;
};

struct NodeChoice {
  /// Of the node's output.
  Storage storage = Storage::buffer;
  /// Ascending; one entry where sizes are fixed.
  std::vector<RangeChoice> ranges;
  bool operator==(const NodeChoice&) const = default;
};

struct GraphChoice {
  std::map<std::string, Storage> inputs;
  /// By node signature, so identical nodes share an entry. A user's kernel is one node.
  std::map<std::string, NodeChoice> nodes;
  bool operator==(const GraphChoice&) const = default;
};

struct PlanEntry {
  GraphChoice choice;
  /// Predicted where `trials` is 0, else measured.
  double time = 0, default_time = 0;
  int64_t trials = 0, space_size = 0;
  double search_seconds = 0;
  /// Fingerprints of what the entry is valid for: DeviceInfo::key(), the shader text, the model.
  std::string device, shaders, content;

  bool has_fingerprints_of(const PlanEntry& other) const {
    return device == other.device && shaders == other.shaders && content == other.content;
  }
  bool operator==(const PlanEntry&) const = default;
};

/// What the tuner fills in and a graph obeys.
struct Plan {
  DeviceInfo device;
  /// By the workload's canonical signature.
  std::map<std::string, PlanEntry> workloads;
  bool operator==(const Plan&) const = default;
};

Plan load_plan(const std::filesystem::path& path);
std::string to_json_text(const Plan& plan);
void save_plan(const std::filesystem::path& path, const Plan& plan);

}  // namespace archtune
