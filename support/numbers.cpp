#include "support/numbers.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <span>

namespace archtune {
namespace {

std::string three_digits(double value) {
  const double size = std::abs(value);
  return fmt::format("{:.{}f}", value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

std::string with_prefix(double value, double step, std::span<const std::string_view> prefixes,
                        std::string_view unit) {
  size_t prefix = 0;
  for (; prefix + 1 < prefixes.size() && std::abs(value) >= step - 0.5; ++prefix) value /= step;
  return fmt::format("{} {}{}", three_digits(value), prefixes[prefix], unit);
}

}  // namespace

std::string format_quantity(double value, std::string_view unit) {
  using Prefixes = std::array<std::string_view, 5>;
  const bool whole = value == std::floor(value);
  if (unit == "s") return with_prefix(value * 1e12, 1000, Prefixes{"p", "n", "u", "m", ""}, unit);
  if (unit.ends_with("/s")) return with_prefix(value, 1000, Prefixes{"", "k", "M", "G", "T"}, unit);
  if (unit == "B" && value >= 1024)
    return with_prefix(value, 1024, Prefixes{"", "Ki", "Mi", "Gi", "Ti"}, unit);
  if (unit == "bool") return value != 0 ? "yes" : "no";
  const std::string number = whole ? fmt::format("{:.0f}", value) : three_digits(value);
  return unit == "count" || unit == "ratio" || unit.empty() ? number : fmt::format("{} {}", number, unit);
}

}  // namespace archtune
