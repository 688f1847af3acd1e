#include "tuner/trials/trial_log.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "support/hash.h"

namespace archtune {
namespace {

constexpr std::array<std::string_view, 4> kTrialStatusNames{"timed", "rejected", "wrong", "fatal"};
constexpr int64_t kForgetSeconds = 24 * 60 * 60;
constexpr size_t kMaxReasonLength = 600;
/// Times are stored as whole picoseconds, which read the same in every locale.
constexpr double kPicoseconds = 1e12;

enum Field { kVersion, kWhen, kEvent, kChoice, kFirst, kSecond, kText, kFieldCount };

int64_t whole_number(const std::string& text) { return std::strtoll(text.c_str(), nullptr, 10); }

}  // namespace

std::string_view name_of(TrialStatus status) { return kTrialStatusNames.at(static_cast<size_t>(status)); }

std::filesystem::path trials_dir(const Device& device) {
  const std::filesystem::path& cache = device.options().cache_dir;
  return cache.empty() ? cache : cache / "trials" / device.info().key();
}

TrialLog::TrialLog(const std::filesystem::path& dir, const std::string& subject, const std::string& version)
    : journal_(dir.empty() ? dir : dir / (fingerprint(subject) + ".log")),
      version_(fingerprint(version).substr(0, 16)) {
  for (const Journal::Record& record : journal_.read()) {
    if (record.size() == kFieldCount) recall(record);
  }
  for (const auto& [choice, alone] : unended_) {
    if (!alone) continue;
    store({.choice = choice,
           .status = TrialStatus::fatal,
           .reason = "the process died twice while it was tried"});
  }
}

void TrialLog::recall(const Journal::Record& record) {
  const std::string& event = record[kEvent];
  const KernelChoice choice = parse_choice(record[kChoice]);
  const double first = static_cast<double>(whole_number(record[kFirst])) / kPicoseconds;
  const double second = static_cast<double>(whole_number(record[kSecond])) / kPicoseconds;
  if (record[kVersion] != version_) {
    if (event == "winner") stale_winner_ = choice;
    return;
  }
  unended_.erase(choice);
  const bool recent = std::time(nullptr) - whole_number(record[kWhen]) < kForgetSeconds;
  if ((event == "started" || event == "alone") && recent) unended_[choice] = event == "alone";
  if (event == "winner") verdicts_[record[kText]] = {choice, first, second};
  const auto* name = std::ranges::find(kTrialStatusNames, event);
  const auto status = static_cast<TrialStatus>(name - kTrialStatusNames.begin());
  if (name != kTrialStatusNames.end() &&
      (recent || status == TrialStatus::timed || status == TrialStatus::wrong)) {
    remember({choice, status, first, second, record[kText]});
  }
}

void TrialLog::remember(const Trial& trial) {
  const auto [place, fresh] = places_.try_emplace(trial.choice, trials_.size());
  if (fresh) trials_.emplace_back();
  trials_[place->second] = trial;
  verdicts_.clear();
}

std::vector<KernelChoice> TrialLog::suspects() const {
  std::vector<KernelChoice> choices;
  for (const auto& [choice, alone] : unended_) {
    if (!places_.contains(choice)) choices.push_back(choice);
  }
  return choices;
}

std::optional<Verdict> TrialLog::verdict(const std::string& scope) const {
  const auto found = verdicts_.find(scope);
  return found == verdicts_.end() ? std::nullopt : std::optional(found->second);
}

void TrialLog::append(std::string_view event, const KernelChoice& choice, double first, double second,
                      const std::string& text) const {
  journal_.append({version_, std::to_string(std::time(nullptr)), std::string(event), choice.text(),
                   std::to_string(std::llround(first * kPicoseconds)),
                   std::to_string(std::llround(second * kPicoseconds)), text.substr(0, kMaxReasonLength)});
}

void TrialLog::note_start(const KernelChoice& choice, bool alone) const {
  append(alone ? "alone" : "started", choice);
}

void TrialLog::note_dropped(const KernelChoice& choice) const { append("dropped", choice); }

void TrialLog::store(const Trial& trial) {
  append(name_of(trial.status), trial.choice, trial.seconds, trial.predicted, trial.reason);
  remember(trial);
}

void TrialLog::store(const Verdict& verdict, const std::string& scope) {
  append("winner", verdict.winner, verdict.time, verdict.default_time, scope);
  verdicts_[scope] = verdict;
}

}  // namespace archtune
