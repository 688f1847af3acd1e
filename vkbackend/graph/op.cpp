#include "vkbackend/graph/op.h"

#include <algorithm>

#include "support/error.h"

namespace archtune {

void Variant::for_each_setting(const std::function<bool(Values)>& visit, bool use_screen) const {
  std::vector<size_t> positions(parameters.size());
  std::vector<int64_t> values;
  for (const Parameter& parameter : parameters) {
    if (parameter.values.empty()) return;
    values.push_back(parameter.values.front());
  }
  while (true) {
    const size_t hopeless = use_screen && screen ? screen(values) : 0;
    if (hopeless == 0 && !visit(values)) return;
    size_t digit = hopeless > 0 ? hopeless : parameters.size();
    for (size_t later = digit; later < parameters.size(); ++later) {
      positions[later] = 0;
      values[later] = parameters[later].values.front();
    }
    do {
      if (digit-- == 0) return;
      positions[digit] = (positions[digit] + 1) % parameters[digit].values.size();
      values[digit] = parameters[digit].values[positions[digit]];
    } while (positions[digit] == 0);
  }
}

KernelChoice Variant::choice(Values values) const {
  KernelChoice choice{.variant = name};
  for (size_t i = 0; i < parameters.size(); ++i) choice.parameters[parameters[i].name] = values[i];
  return choice;
}

std::optional<std::vector<int64_t>> Variant::values_of(const KernelChoice& choice) const {
  if (choice.variant != name || choice.parameters.size() != parameters.size()) return std::nullopt;
  std::vector<int64_t> values;
  for (const Parameter& parameter : parameters) {
    const auto given = choice.parameters.find(parameter.name);
    if (given == choice.parameters.end() || std::ranges::count(parameter.values, given->second) == 0)
      return std::nullopt;
    values.push_back(given->second);
  }
  return values;
}

KernelChoice default_choice(std::span<const Variant> variants) {
  std::optional<KernelChoice> sensible;
  std::optional<KernelChoice> runs;
  for (const Variant& variant : variants) {
    if (!variant.may_be_default) continue;
    variant.for_each_setting(
        [&](Values values) {
          const auto estimate = variant.estimate(values);
          if (estimate && !runs) runs = variant.choice(values);
          if (estimate && estimate->sensible) sensible = variant.choice(values);
          return !sensible;
        },
        true);
    if (sensible) return *sensible;
  }
  if (!runs)
    throw DeviceError("No kernel of an op fits this device's limits. Use smaller sizes, or another device.");
  return *runs;
}

}  // namespace archtune
