#pragma once

#include "tuner/model/cost_model.h"
#include "tuner/trials/choice_space.h"

namespace archtune {

/// The settings of a node that are worth a trial, and the model's time for each.
struct RankedSpace {
  std::vector<double> predicted;
  ChoiceSpace space;

  /// The sensible settings, of one layout of constants if that is given, and `also` wherever they share it.
  RankedSpace(std::span<const Variant> variants, const CostModel& model,
              const std::optional<std::string>& layout, std::span<const KernelChoice> also);

  /// The best predicted setting of each variant, best first.
  std::vector<size_t> champions() const;
};

}  // namespace archtune
