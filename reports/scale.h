#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace archtune::reports {

/// Maps an axis's values to pixels, and picks round ticks. Values that span decades get a log scale,
/// and the others a linear one that includes zero.
class Scale {
 public:
  Scale(const std::vector<double>& values, std::string_view unit, double first_pixel, double last_pixel,
        bool may_be_log = true);

  double operator()(double value) const;
  bool is_log() const { return log_; }
  const std::vector<double>& ticks() const { return ticks_; }

 private:
  bool log_ = false;
  /// Logarithms, on a log scale.
  double low_ = 0, high_ = 1;
  double first_pixel_, last_pixel_;
  std::vector<double> ticks_;
};

/// A quantity without trailing zeros: "4 KiB", "2.5 TB/s".
std::string tick_text(double value, std::string_view unit);

}  // namespace archtune::reports
