#include "tuner/trials/contest.h"

#include <algorithm>
#include <deque>
#include <future>
#include <thread>

#include "support/error.h"
#include "support/numbers.h"

namespace archtune {
namespace {

/// A candidate this many times slower than the leader is dropped after its first samples.
constexpr double kClearLoss = 1.3;
constexpr size_t kFinalists = 4;
/// Of the runner-up, since the leader's time may be a fluke.
constexpr double kFinalistRange = 1.15;
/// What it takes to beat the default.
constexpr double kLeastGain = 1.01;

constexpr TimingOptions kGlance{
    .sample_seconds = 3e-4, .min_samples = 3, .max_samples = 3, .budget_seconds = 0.02};
constexpr TimingOptions kHeat{
    .sample_seconds = 5e-4, .min_samples = 5, .max_samples = 9, .budget_seconds = 0.03};
constexpr TimingOptions kFinal{
    .sample_seconds = 1e-3, .min_samples = 11, .max_samples = 31, .precision = 0.005, .budget_seconds = 0.5};
constexpr double kFinalSeconds = 2;

/// Other work on the machine only ever adds time, so of a few samples the fastest is the most telling.
double undisturbed(const Timing& timing) { return timing.interval.low; }

bool beats(const Timing& challenger, const Timing& holder) {
  return challenger.interval.high < holder.interval.low && kLeastGain * challenger.seconds < holder.seconds;
}

class Contest {
 public:
  Contest(Subject& subject, const ChoiceSpace& space, TrialLog& log, const ContestRules& rules,
          const Observer& observer)
      : subject_(subject),
        space_(space),
        log_(log),
        rules_(rules),
        observer_(observer),
        default_(space.find(rules.default_choice)),
        search_(space.settings(), opening()),
        wanted_(std::min<size_t>(rules.trials, space.size())) {}

  ~Contest() {
    for (const Entrant& entrant : queue_) log_.note_dropped(space_.choice(entrant.setting));
  }

  ContestResult run() {
    for (const Trial& trial : log_.trials()) {
      if (const auto setting = space_.find(trial.choice)) tell(*setting, trial);
    }
    if (log_.stale_winner() && seconds_.empty()) {
      observer_.warn(
          fmt::format("{}: its stored choice is stale, since the shader or the data changed. "
                      "Tuning again, starting from it.",
                      rules_.name));
    }
    const std::string scope = fmt::format("{} {}", space_.size(), rules_.default_choice.text());
    if (wanted_ > 0) {
      retry_suspects();
      try_candidates();
    }
    ContestResult result{.verdict = log_.verdict(scope)};
    if (!result.verdict || !space_.find(result.verdict->winner)) {
      result.verdict = hold_final();
      if (result.verdict) log_.store(*result.verdict, scope);
    }
    std::ranges::copy_if(log_.trials(), std::back_inserter(result.trials),
                         [&](const Trial& trial) { return space_.find(trial.choice).has_value(); });
    return result;
  }

 private:
  struct Entrant {
    size_t setting = 0;
    std::future<std::unique_ptr<Contender>> compiled;
  };

  SearchStart opening() const {
    SearchStart start = rules_.start;
    const auto stale = log_.stale_winner() ? space_.find(*log_.stale_winner()) : std::nullopt;
    // The caller's favourite stays first, so that the shortest search still tries it.
    const auto second = static_cast<ptrdiff_t>(!start.first.empty());
    if (stale) start.first.insert(start.first.begin() + second, *stale);
    if (default_) start.first.insert(start.first.begin() + second, *default_);
    return start;
  }

  void tell(size_t setting, const Trial& trial) {
    seconds_[setting] = trial.status == TrialStatus::timed ? std::optional(trial.seconds) : std::nullopt;
    search_.tell(setting, seconds_[setting]);
  }

  void store(size_t setting, Trial trial) {
    trial.choice = space_.choice(setting);
    trial.predicted = rules_.start.predicted.empty() ? 0 : rules_.start.predicted[setting];
    log_.store(trial);
    tell(setting, trial);
  }

  bool must_stop() const {
    // However short the time, one candidate must pass before there is anything to choose.
    return observer_.cancelled() || (stopwatch_.seconds() > rules_.seconds && !search_.ranking().empty());
  }

  void set_up() {
    if (!std::exchange(is_set_up_, true)) subject_.set_up();
  }

  void enter(size_t setting, bool alone) {
    const KernelChoice choice = space_.choice(setting);
    log_.note_start(choice, alone);
    queue_.push_back(
        {setting, std::async(std::launch::async, [this, choice] { return subject_.compile(choice); })});
  }

  void retry_suspects() {
    for (const KernelChoice& choice : log_.suspects()) {
      const auto setting = space_.find(choice);
      if (!setting || must_stop()) continue;
      observer_.progress(rules_.name, 0);

      set_up();
      enter(*setting, true);
      // Nothing else may run, or a crash could not be pinned on it.
      queue_.front().compiled.wait();
      judge_next();
    }
  }

  void try_candidates() {
    // The more that are chosen ahead, the less each choice knows; which is no loss if all will be tried.
    const size_t ahead = std::clamp<size_t>(wanted_ == space_.size() ? wanted_ : wanted_ / 2, 1,
                                            std::max(2U, std::thread::hardware_concurrency()));
    while (!must_stop()) {
      if (rules_.compile_while_timing || queue_.empty()) {
        // Past the budget while nothing has passed, but not for ever: the cause is likely common to all.
        const size_t limit =
            search_.ranking().empty() ? std::min(std::max<size_t>(wanted_, 8), space_.size()) : wanted_;
        while (queue_.size() < ahead &&
               seconds_.size() + queue_.size() < (queue_.empty() ? limit : wanted_)) {
          enter(*search_.ask(), false);
        }
      }
      if (queue_.empty()) return;
      observer_.progress(rules_.name, std::min(1.0, std::max(static_cast<double>(seconds_.size()) /
                                                                 static_cast<double>(wanted_),
                                                             stopwatch_.seconds() / rules_.seconds)));
      set_up();
      if (!rules_.compile_while_timing) {
        for (const Entrant& entrant : queue_) entrant.compiled.wait();
      }
      judge_next();
    }
  }

  /// Runs `step` for a setting, and stores why if it fails. `step` returns the fault in its output, if any.
  bool survives(size_t setting, const std::function<std::string()>& step) {
    try {
      const std::string fault = step();
      if (fault.empty()) return true;
      store(setting, {.status = TrialStatus::wrong, .reason = fault});
    } catch (const DeviceLost& error) {
      store(setting, {.status = TrialStatus::fatal, .reason = error.what()});
      throw;
    } catch (const Error& error) {
      store(setting, {.status = TrialStatus::rejected, .reason = error.what()});
    }
    ready_.erase(setting);
    return false;
  }

  /// Null if a stored trial's candidate no longer compiles or passes.
  Contender* contender(size_t setting) {
    set_up();
    const auto rebuild = [&] {
      return (ready_[setting] = subject_.compile(space_.choice(setting)))->find_fault(1);
    };
    return ready_.contains(setting) || survives(setting, rebuild) ? ready_[setting].get() : nullptr;
  }

  std::optional<size_t> leader() {
    for (const size_t setting : search_.ranking()) {
      if (contender(setting) != nullptr) return setting;
    }
    return std::nullopt;
  }

  /// The oldest that has compiled, since one shader can take several times as long as the next. Until the
  /// default has had its turn they go in order, so that a search that is cut short has tried it.
  Entrant take_entrant() {
    const auto is_compiled = [](const Entrant& entrant) {
      return entrant.compiled.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    };
    const auto end = !default_ || seconds_.contains(*default_) ? queue_.end() : queue_.begin() + 1;
    auto next = end;
    while ((next = std::find_if(queue_.begin(), end, is_compiled)) == end) subject_.idle();
    Entrant entrant = std::move(*next);
    queue_.erase(next);
    return entrant;
  }

  void judge_next() {
    const std::optional<size_t> ahead = leader();
    Entrant entrant = take_entrant();
    double seconds = 0;
    const bool passed = survives(entrant.setting, [&] {
      Contender& newcomer = *(ready_[entrant.setting] = entrant.compiled.get());
      std::string fault = newcomer.find_fault(1);
      if (fault.empty()) seconds = time_against(newcomer, ahead);
      return fault;
    });
    if (passed) store(entrant.setting, {.seconds = seconds});
    const std::vector<size_t> keep = finalists();
    std::erase_if(ready_, [&](const auto& entry) { return std::ranges::count(keep, entry.first) == 0; });
  }

  /// A GPU's speed drifts as it warms. So a close candidate is timed in turns with the leader, and
  /// every time is scaled to what it would have been when the leader was timed.
  double time_against(Contender& newcomer, std::optional<size_t> leader) {
    if (!leader) return undisturbed(subject_.time(std::array{&newcomer}, kHeat)[0]);
    const double lead = *seconds_[*leader];
    TimingOptions glance = kGlance;
    glance.give_up_above = 2 * kClearLoss * lead * drift_;
    const double first_look = undisturbed(subject_.time(std::array{&newcomer}, glance)[0]);
    // The leader may have slowed too, so now and then it is timed beside a loser.
    if (first_look > kClearLoss * lead * drift_ &&
        (++losers_in_a_row_ < 8 || first_look > glance.give_up_above))
      return first_look / drift_;
    losers_in_a_row_ = 0;
    const std::vector<Timing> pair = subject_.time(std::array{&newcomer, ready_[*leader].get()}, kHeat);
    drift_ = undisturbed(pair[1]) / lead;
    return undisturbed(pair[0]) / drift_;
  }

  /// The fastest few, and the default if it passed.
  std::vector<size_t> finalists() const {
    const std::vector<size_t> ranking = search_.ranking();
    std::vector<size_t> settings;
    for (const size_t setting : ranking) {
      const bool close =
          settings.size() < 2 || (settings.size() < kFinalists &&
                                  *seconds_.at(setting) <= kFinalistRange * *seconds_.at(ranking[1]));
      if (close || setting == default_) settings.push_back(setting);
    }
    return settings;
  }

  std::optional<Verdict> hold_final() {
    // A finalist that fails leaves the ranking, and the final is held again without it.
    for (std::vector<size_t> settings = finalists(); !settings.empty(); settings = finalists()) {
      std::vector<Contender*> contenders;
      contenders.reserve(settings.size());
      for (const size_t setting : settings) contenders.push_back(contender(setting));
      if (std::ranges::count(contenders, nullptr) > 0) continue;
      // All take the same number of samples, so a slow one must not be held to a fast one's count.
      TimingOptions options = kFinal;
      const double affordable =
          kFinalSeconds / (*seconds_[settings.back()] * static_cast<double>(settings.size()));
      options.max_samples = static_cast<int>(std::clamp<double>(affordable, 5, options.max_samples));
      options.min_samples = std::min(options.min_samples, options.max_samples);
      std::vector<Timing> timings = subject_.time(contenders, options);
      size_t winner = std::ranges::min_element(timings, {}, &Timing::seconds) - timings.begin();
      const size_t usual = std::ranges::find(settings, default_) - settings.begin();
      const bool has_default = usual < settings.size();
      // The best of several equals is ahead by luck, so a narrow lead must show a second time.
      if (has_default && beats(timings[winner], timings[usual]) &&
          timings[usual].seconds < kClearLoss * timings[winner].seconds) {
        const std::vector<Timing> again =
            subject_.time(std::array{contenders[winner], contenders[usual]}, options);
        timings[winner] = again[0];
        timings[usual] = again[1];
      }
      if (has_default && !beats(timings[winner], timings[usual])) winner = usual;
      if (survives(settings[winner], [&] { return contenders[winner]->find_fault(rules_.winner_checks); })) {
        return Verdict{space_.choice(settings[winner]), timings[winner].seconds,
                       has_default ? timings[usual].seconds : 0};
      }
    }
    return std::nullopt;
  }

  Subject& subject_;
  const ChoiceSpace& space_;
  TrialLog& log_;
  const ContestRules& rules_;
  const Observer& observer_;
  const std::optional<size_t> default_;
  Search search_;
  const size_t wanted_;
  const Stopwatch stopwatch_;
  bool is_set_up_ = false;
  /// Of every setting tried; none where it failed.
  std::map<size_t, std::optional<double>> seconds_;
  /// The finalists so far, compiled and checked.
  std::map<size_t, std::unique_ptr<Contender>> ready_;
  std::deque<Entrant> queue_;
  /// How many times slower the GPU is now than the stored times say.
  double drift_ = 1;
  int losers_in_a_row_ = 0;
};

}  // namespace

std::vector<Timing> DeviceSubject::time(std::span<Contender* const> contenders,
                                        const TimingOptions& options) {
  std::vector<TimedWork> works;
  for (Contender* contender : contenders) works.emplace_back(std::bind_front(&Contender::record, contender));
  return measure_interleaved(device_, works, options);
}

ContestResult run_contest(Subject& subject, const ChoiceSpace& space, TrialLog& log,
                          const ContestRules& rules, const Observer& observer) {
  return Contest(subject, space, log, rules, observer).run();
}

}  // namespace archtune
