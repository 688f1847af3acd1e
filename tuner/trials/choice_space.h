#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/plan.h"
#include "tuner/search/space.h"

namespace archtune {

/// The most combinations of values that are tested against a kernel's constraints.
constexpr int64_t kMaxCombinations = 1 << 25;

/// One variant's parameters, and which combinations of their values are valid.
struct ChoiceFamily {
  std::string variant;
  std::vector<Axis> parameters;
  /// Called once for each combination, with a value a parameter. Those it admits are numbered in turn.
  std::function<bool(std::span<const int64_t>)> admit;
};

/// A SearchSpace whose settings are kernel choices.
class ChoiceSpace {
 public:
  /// Throws InputError past the limits.
  explicit ChoiceSpace(std::vector<ChoiceFamily> families);

  const SearchSpace& settings() const { return settings_; }
  size_t size() const { return settings_.size(); }
  KernelChoice choice(size_t setting) const;
  std::optional<size_t> find(const KernelChoice& choice) const;

 private:
  /// Axis 0 is the variant; each variant's own axes follow.
  struct Span {
    std::string variant;
    size_t begin = 0, end = 0;
  };
  std::vector<Span> spans_;
  SearchSpace settings_;
};

}  // namespace archtune
