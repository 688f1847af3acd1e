#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tuner/trials/journal.h"
#include "tuner/trials/trial.h"
#include "vkbackend/device/device.h"

namespace archtune {

/// The folder of a device's stored trials; empty if the device keeps no cache.
std::filesystem::path trials_dir(const Device& device);

/// The stored trials of one kernel at one size. A trial is noted when it starts, so one that never
/// ended shows that the process died. That alone convicts nobody: a kill looks the same, and several
/// candidates compile at once. Only a suspect that is tried again alone, and again never ends, is fatal.
class TrialLog {
 public:
  /// Records made under another `version`, which stands for the shader text and data, are stale.
  TrialLog(const std::filesystem::path& dir, const std::string& subject, const std::string& version);

  /// Oldest first. Rejections and fatal trials are forgotten after a day: their cause may have passed.
  const std::vector<Trial>& trials() const { return trials_; }
  std::vector<KernelChoice> suspects() const;
  /// If no trial came after it. `scope` tells apart searches over different parts of one space.
  std::optional<Verdict> verdict(const std::string& scope) const;
  const std::optional<KernelChoice>& stale_winner() const { return stale_winner_; }

  void note_start(const KernelChoice& choice, bool alone) const;
  /// For a candidate that was started and, through no fault of its own, not finished.
  void note_dropped(const KernelChoice& choice) const;
  /// Replaces an earlier trial of the same choice.
  void store(const Trial& trial);
  void store(const Verdict& verdict, const std::string& scope);

 private:
  void append(std::string_view event, const KernelChoice& choice, double first = 0, double second = 0,
              const std::string& text = "") const;
  void recall(const Journal::Record& record);
  void remember(const Trial& trial);

  Journal journal_;
  std::string version_;
  std::vector<Trial> trials_;
  /// Each choice's place in `trials_`.
  std::map<KernelChoice, size_t> places_;
  /// Trials that never ended, and whether they ran alone.
  std::map<KernelChoice, bool> unended_;
  std::map<std::string, Verdict> verdicts_;
  std::optional<KernelChoice> stale_winner_;
};

}  // namespace archtune
