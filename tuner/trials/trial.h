// What a search may spend, and what it found.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "formats/plan.h"
#include "tuner/search/search.h"

namespace archtune {

/// A search ends at whichever limit it meets first. Stored trials count toward `trials`.
struct Budget {
  static constexpr int64_t kExhaustive = std::numeric_limits<int64_t>::max();
  static constexpr int64_t kTrialsWithModel = 24;
  static constexpr int64_t kTrialsWithoutModel = 100;

  /// For each distinct node and range of sizes; 0 runs nothing. The default is one of the above,
  /// and less for nodes that cost little of their graph's time.
  std::optional<int64_t> trials;
  /// For the whole workload.
  double seconds = std::numeric_limits<double>::infinity();
  uint64_t seed = 0;
  /// `random` is a baseline to measure the search against.
  Strategy strategy = Strategy::guided;
};

enum class TrialStatus {
  timed,
  /// The compiler, the driver or the device's memory refused it.
  rejected,
  /// Its output failed the check.
  wrong,
  /// It crashed, hung or lost the device.
  fatal,
};

std::string_view name_of(TrialStatus status);

struct Trial {
  KernelChoice choice;
  TrialStatus status = TrialStatus::timed;
  double seconds = 0;
  /// By the cost model; zero without one.
  double predicted = 0;
  /// Why it has no time.
  std::string reason;
};

/// Of one kernel at one size.
struct Verdict {
  KernelChoice winner;
  /// Timed in turns. Zero where not measured.
  double time = 0, default_time = 0;
};

}  // namespace archtune
