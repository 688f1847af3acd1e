#include "reports/scale.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/numbers.h"

namespace archtune::reports {
namespace {

constexpr double kMostTickSteps = 5;

double round_step(double least, bool binary) {
  if (binary) return std::exp2(std::ceil(std::log2(least)));
  const double decade = std::pow(10, std::floor(std::log10(least)));
  const double size = least / decade;
  return decade * (size <= 1 ? 1 : size <= 2 ? 2 : size <= 5 ? 5 : 10);
}

double drawable(double value) { return std::isnan(value) ? 0 : std::clamp(value, -1e30, 1e30); }

}  // namespace

Scale::Scale(const std::vector<double>& values, std::string_view unit, double first_pixel, double last_pixel,
             bool may_be_log)
    : first_pixel_(first_pixel), last_pixel_(last_pixel) {
  const double least = drawable(std::ranges::min(values));
  const double most = drawable(std::ranges::max(values));
  const bool binary = unit == "B" || unit == "count";
  log_ = may_be_log && least > 1e-30 && most >= 30 * least;
  if (log_) {
    const double base = binary ? 2 : 10;
    const double first = std::log(least) / std::log(base);
    const double last = std::log(most) / std::log(base);
    const double margin = (last - first) * 0.04;
    const auto step = static_cast<int>(std::ceil((last - first) / kMostTickSteps));
    for (int power = step * static_cast<int>(std::ceil((first - margin) / step)); power <= last + margin;
         power += step) {
      ticks_.push_back(std::pow(base, power));
    }
    // Two decades or fewer would leave only a tick or two.
    for (int power = static_cast<int>(std::floor(first)); !binary && last - first < 2.8 && power <= last;
         ++power) {
      if (const double between = 3 * std::pow(10, power); between >= least && between <= most)
        ticks_.push_back(between);
    }
    low_ = (first - margin) * std::log(base);
    high_ = (last + margin) * std::log(base);
    return;
  }
  low_ = std::min(least, 0.0);
  high_ = std::max(most, 0.0) * 1.04;
  if (high_ - low_ < 1e-30) high_ = 1;
  const double step = round_step(std::max((high_ - low_) / kMostTickSteps, binary ? 1.0 : 0.0), binary);
  for (auto tick = static_cast<int>(std::ceil(low_ / step)); tick * step <= high_; ++tick)
    ticks_.push_back(tick * step);
}

double Scale::operator()(double value) const {
  const double along = log_ ? std::log(std::max(drawable(value), 1e-30)) : drawable(value);
  return std::lerp(first_pixel_, last_pixel_, std::clamp((along - low_) / (high_ - low_), 0.0, 1.0));
}

std::string tick_text(double value, std::string_view unit) {
  if (value == 0) return "0";
  if (unit == "%") return fmt::format("{:+.3g}%", value);
  if (unit == "x") return fmt::format("{:.4g}x", value);
  if (unit == "op/B") return fmt::format("{:.5g}", value);
  std::string text = format_quantity(value, unit);
  if (text.size() > 12) return fmt::format("{:.2g}", value);
  const size_t end = std::min(text.find(' '), text.size());
  if (text.find('.') < end) {
    const size_t last = text.find_last_not_of('0', end - 1);
    const size_t kept = text[last] == '.' ? last : last + 1;
    text.erase(kept, end - kept);
  }
  return text;
}

}  // namespace archtune::reports
