#include <fmt/core.h>

#include <algorithm>

#include "support/numbers.h"
#include "tuner/tuning.h"

namespace archtune {
namespace {

std::string time_text(double seconds) { return seconds > 0 ? format_quantity(seconds, "s") : "-"; }

std::string trial_table(const KernelReport& kernel) {
  std::vector<std::pair<size_t, const Trial*>> rows;
  rows.reserve(kernel.trials.size());
  for (const Trial& trial : kernel.trials) rows.emplace_back(rows.size() + 1, &trial);
  std::ranges::stable_sort(
      rows, {}, [](const auto& row) { return std::pair(row.second->status, row.second->seconds); });
  std::string text = rows.empty() ? "" : "    trial   measured  predicted  choice\n";
  for (const auto& [number, trial] : rows) {
    const bool timed = trial->status == TrialStatus::timed;
    text += fmt::format("    {:5} {:>10} {:>10}  {}\n", number,
                        timed ? time_text(trial->seconds) : name_of(trial->status),
                        time_text(trial->predicted), trial->choice.text());
  }
  return text;
}

/// All that crashed or were wrong; rejections are routine, so only the first few of those.
std::string failure_list(const KernelReport& kernel, bool all) {
  constexpr int kMostListed = 3;
  std::string text;
  int left_out = 0;
  std::map<TrialStatus, int> counts;
  for (const Trial& trial : kernel.trials) {
    if (trial.status == TrialStatus::timed) continue;
    if (++counts[trial.status] > kMostListed && !all && trial.status != TrialStatus::fatal) {
      ++left_out;
    } else {
      text +=
          fmt::format("  skipped, {}: {}: {}\n", name_of(trial.status), trial.choice.text(), trial.reason);
    }
  }
  return text + (left_out == 0 ? "" : fmt::format("  skipped {} more; --explain lists them\n", left_out));
}

}  // namespace

std::string summary_text(const Tuning& tuning, bool explain) {
  const PlanEntry& entry = tuning.entry;
  std::string text = tuning.name + "\n  ";
  if (entry.time > 0) text += time_text(entry.time) + (entry.trials == 0 ? " predicted" : "");
  if (entry.time > 0 && entry.default_time > 0) {
    text += fmt::format(", {:.2f}x the default's speed ({})", entry.default_time / entry.time,
                        time_text(entry.default_time));
  }
  text += fmt::format("{}{} trials of {} settings in {}\n", entry.time > 0 ? "; " : "", entry.trials,
                      entry.space_size, time_text(entry.search_seconds));
  for (const std::string& line : tuning.explanation) text += explain ? fmt::format("  {}\n", line) : "";
  for (const KernelReport& kernel : tuning.kernels) {
    if (tuning.kernels.size() == 1) {
      text += fmt::format("  {}\n", kernel.verdict.winner.text());
    } else if (explain) {
      text += fmt::format("  {}\n    {}  {}\n", kernel.name, time_text(kernel.verdict.time),
                          kernel.verdict.winner.text());
    }
    if (explain) {
      for (const std::string& line : kernel.explanation) text += fmt::format("    {}\n", line);
      text += trial_table(kernel);
    }
    text += failure_list(kernel, explain);
  }
  return text;
}

}  // namespace archtune
