// Judges one set of runs against another.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "reports/report.h"

namespace archtune::reports {

/// In the order in which they are shown.
enum class Verdict { worse, missing, better, unclear, added, same };

std::string_view name_of(Verdict verdict);

struct Judgement {
  std::string name;
  Verdict verdict = Verdict::same;
  /// Over a side's runs: the median, with the noise as its interval. Absent where the side lacks the metric.
  std::optional<Metric> base, next;
  /// New over base, less one.
  std::optional<double> change;
  std::string note;

  bool is_regression() const { return verdict == Verdict::worse || verdict == Verdict::missing; }
};

struct Comparison {
  DeviceInfo base_device, next_device;
  size_t base_runs = 0, next_runs = 0;
  double threshold_percent = 0;
  /// Such as a device or a driver that differs.
  std::vector<std::string> warnings;
  /// By verdict, then largest change first.
  std::vector<Judgement> judgements;
  /// No measured figure has a value on both sides, so the lack of regressions means nothing.
  bool nothing_compared = false;

  size_t count(Verdict verdict) const;
  size_t regressions() const { return count(Verdict::worse) + count(Verdict::missing); }
};

constexpr double kDefaultThresholdPercent = 5;

/// Each side is one or more runs of one kind on one device. Throws InputError.
Comparison compare(const std::vector<Input>& base, const std::vector<Input>& next,
                   double threshold_percent = kDefaultThresholdPercent);

std::string render(const Comparison& comparison, Format format);

}  // namespace archtune::reports
