#include "tuner/trials/choice_space.h"

#include <algorithm>

#include "support/error.h"

namespace archtune {

ChoiceSpace::ChoiceSpace(std::vector<ChoiceFamily> families) {
  std::vector<Axis> axes{{.name = "variant", .kind = AxisKind::variant}};
  for (ChoiceFamily& family : families) {
    axes[0].values.push_back(static_cast<double>(spans_.size()));
    spans_.push_back({family.variant, axes.size(), axes.size() + family.parameters.size()});
    double combinations = 1;
    for (Axis& axis : family.parameters) {
      std::sort(axis.values.begin(), axis.values.end());
      axis.values.erase(std::unique(axis.values.begin(), axis.values.end()), axis.values.end());
      combinations *= static_cast<double>(axis.values.size());
      axes.push_back(axis);
    }
    if (combinations > kMaxCombinations) {
      throw InputError("{}: its parameters have {:.3g} combinations, and the limit is {}. List fewer values.",
                       family.variant, combinations, kMaxCombinations);
    }
  }

  std::vector<SearchSpace::Level> levels;
  for (size_t index = 0; index < families.size(); ++index) {
    const ChoiceFamily& family = families[index];
    std::vector<size_t> counts;
    counts.reserve(family.parameters.size());
    for (const Axis& axis : family.parameters) counts.push_back(axis.values.size());
    if (std::ranges::count(counts, 0) > 0) continue;
    std::vector<SearchSpace::Level> row(axes.size());
    row[0] = static_cast<SearchSpace::Level>(index);
    const auto own = std::span(row).subspan(spans_[index].begin, counts.size());
    std::vector<int64_t> values(counts.size());
    do {
      for (size_t axis = 0; axis < values.size(); ++axis) {
        values[axis] = static_cast<int64_t>(family.parameters[axis].values[own[axis]]);
      }
      if (family.admit(values)) levels.insert(levels.end(), row.begin(), row.end());
      if (levels.size() > kMaxSpaceSize * row.size()) {
        throw InputError(
            "{}: it has more than the limit of {} valid settings. List fewer values, or add a constraint.",
            family.variant, kMaxSpaceSize);
      }
    } while (next_combination(own, counts));
  }
  settings_ = SearchSpace(std::move(axes), std::move(levels));
}

KernelChoice ChoiceSpace::choice(size_t setting) const {
  const auto levels = settings_.levels(setting);
  const Span& span = spans_[levels[0]];
  KernelChoice choice{.variant = span.variant};
  for (size_t index = span.begin; index < span.end; ++index) {
    const Axis& axis = settings_.axes()[index];
    choice.parameters[axis.name] = static_cast<int64_t>(axis.values[levels[index]]);
  }
  return choice;
}

std::optional<size_t> ChoiceSpace::find(const KernelChoice& choice) const {
  const auto span = std::ranges::find(spans_, choice.variant, &Span::variant);
  if (span == spans_.end() || choice.parameters.size() != span->end - span->begin) return std::nullopt;
  std::vector<SearchSpace::Level> levels(settings_.axes().size());
  levels[0] = static_cast<SearchSpace::Level>(span - spans_.begin());
  for (size_t index = span->begin; index < span->end; ++index) {
    const Axis& axis = settings_.axes()[index];
    const auto given = choice.parameters.find(axis.name);
    if (given == choice.parameters.end()) return std::nullopt;
    // A value that the axis lacks gets a level that no setting has.
    levels[index] = std::ranges::find(axis.values, static_cast<double>(given->second)) - axis.values.begin();
  }
  return settings_.find(levels);
}

}  // namespace archtune
