// Runs a search on a device: compiles candidates ahead, checks them, times them and picks the winner.
#pragma once

#include <memory>
#include <span>

#include "support/observer.h"
#include "tuner/search/search.h"
#include "tuner/trials/choice_space.h"
#include "tuner/trials/trial_log.h"
#include "vkbackend/device/timing.h"

namespace archtune {

/// Often enough to catch, 99 times in 100, a kernel that is wrong in one run of eight.
constexpr int kWinnerChecks = 35;

/// A compiled candidate.
class Contender {
 public:
  virtual ~Contender() = default;
  /// Runs it `runs` times on poisoned outputs, and says what was wrong; empty if nothing.
  virtual std::string find_fault(int runs) = 0;
  /// One repetition, for the timing harness. Called only after `find_fault`.
  virtual void record(Commands& commands, int64_t repetition) = 0;
};

/// What is tuned: one kernel at one size.
class Subject {
 public:
  virtual ~Subject() = default;
  /// Makes the data and the reference. Called once, while the first candidates compile, and not at all
  /// if the stored trials suffice.
  virtual void set_up() = 0;
  /// Called on several threads at once, and while others are timed. Throws ShaderRejected.
  virtual std::unique_ptr<Contender> compile(const KernelChoice& choice) = 0;
  virtual std::vector<Timing> time(std::span<Contender* const> contenders, const TimingOptions& options) = 0;
  /// Passes a few milliseconds while nothing has compiled.
  virtual void idle() = 0;
};

/// A subject that the timing harness times.
class DeviceSubject : public Subject {
 public:
  explicit DeviceSubject(Device device) : device_(std::move(device)) {}
  std::vector<Timing> time(std::span<Contender* const> contenders, const TimingOptions& options) override;
  void idle() override { keep_awake(device_); }

 protected:
  Device device_;
};

struct ContestRules {
  /// For messages.
  std::string name;
  /// It is always tried, and wins a tie.
  KernelChoice default_choice;
  SearchStart start;
  /// With 0, only stored trials count.
  int64_t trials = 0;
  int winner_checks = kWinnerChecks;
  double seconds = std::numeric_limits<double>::infinity();
  /// False where the device is the CPU, so that compiling would disturb the timing.
  bool compile_while_timing = true;
};

struct ContestResult {
  /// None if no candidate passed, or the search was cancelled before its first trial.
  std::optional<Verdict> verdict;
  /// Stored ones too, oldest first.
  std::vector<Trial> trials;
};

/// Throws DeviceLost after storing the culprit, so that the next call goes on without it.
ContestResult run_contest(Subject& subject, const ChoiceSpace& space, TrialLog& log,
                          const ContestRules& rules, const Observer& observer);

}  // namespace archtune
