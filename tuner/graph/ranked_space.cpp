#include "tuner/graph/ranked_space.h"

#include <algorithm>

namespace archtune {
namespace {

/// Their `admit` appends to `predicted`.
std::vector<ChoiceFamily> families_of(std::span<const Variant> variants, const CostModel& model,
                                      const std::optional<std::string>& layout,
                                      std::span<const KernelChoice> also, std::vector<double>& predicted) {
  std::vector<ChoiceFamily> families;
  for (const Variant& variant : variants) {
    if (layout && *layout != variant.constants_layout) continue;
    ChoiceFamily& family = families.emplace_back(ChoiceFamily{variant.name});
    for (const Parameter& parameter : variant.parameters) {
      family.parameters.push_back({parameter.name, {parameter.values.begin(), parameter.values.end()}});
    }
    std::vector<std::vector<int64_t>> wanted;
    for (const KernelChoice& choice : also) {
      if (auto values = variant.values_of(choice)) wanted.push_back(std::move(*values));
    }
    family.admit = [&variant, &model, &predicted, wanted](Values values) {
      const bool is_wanted =
          std::ranges::any_of(wanted, [&](const auto& other) { return std::ranges::equal(other, values); });
      if (!is_wanted && variant.screen && variant.screen(values) > 0) return false;
      const std::optional<Estimate> estimate = variant.estimate(values);
      if (!estimate || (!estimate->sensible && !is_wanted)) return false;
      predicted.push_back(model.seconds(*estimate));
      return true;
    };
  }
  return families;
}

}  // namespace

RankedSpace::RankedSpace(std::span<const Variant> variants, const CostModel& model,
                         const std::optional<std::string>& layout, std::span<const KernelChoice> also)
    : space(families_of(variants, model, layout, also, predicted)) {}

std::vector<size_t> RankedSpace::champions() const {
  std::vector<size_t> bests;
  const auto variant_of = [&](size_t setting) { return space.settings().levels(setting)[0]; };
  for (size_t setting = 0; setting < space.size(); ++setting) {
    if (bests.empty() || variant_of(bests.back()) != variant_of(setting)) bests.push_back(setting);
    if (predicted[setting] < predicted[bests.back()]) bests.back() = setting;
  }
  std::ranges::stable_sort(bests, {}, [&](size_t setting) { return predicted[setting]; });
  return bests;
}

}  // namespace archtune
