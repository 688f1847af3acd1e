#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace archtune {

/// The most settings that one search takes.
constexpr int64_t kMaxSpaceSize = 1 << 22;
constexpr size_t kMaxAxisValues = 4096;

enum class AxisKind {
  number,
  /// Such as a storage: no value lies between two others.
  name,
  /// Another kernel altogether, whose times say little of this one's.
  variant,
};

struct Axis {
  std::string name;
  /// Ascending, for numbers.
  std::vector<double> values;
  AxisKind kind = AxisKind::number;
};

/// The valid settings of some parameters. A setting is a level on each axis: an index into its values.
class SearchSpace {
 public:
  using Level = uint16_t;

  SearchSpace() = default;
  /// `levels` holds one setting after another. Throws InputError past the limits.
  SearchSpace(std::vector<Axis> axes, std::vector<Level> levels);

  size_t size() const { return lookup_.size(); }
  const std::vector<Axis>& axes() const { return axes_; }
  std::span<const Level> levels(size_t setting) const {
    return {levels_.data() + setting * axes_.size(), axes_.size()};
  }
  std::optional<size_t> find(std::span<const Level> levels) const;
  /// The settings that differ on one axis, or by one step on each of two.
  std::vector<size_t> neighbours(size_t setting) const;

 private:
  std::vector<Axis> axes_;
  std::vector<Level> levels_;
  /// Each setting's hash and index, sorted.
  std::vector<std::pair<uint32_t, uint32_t>> lookup_;
};

/// Steps `levels` to the next combination, the last axis fastest. False once it has wrapped around.
bool next_combination(std::span<SearchSpace::Level> levels, std::span<const size_t> counts);

}  // namespace archtune
