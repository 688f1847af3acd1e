#include "tuner/graph/graph_search.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "shaders/shaders.h"
#include "support/error.h"
#include "support/numbers.h"
#include "tuner/graph/neighbours.h"
#include "tuner/graph/node_subject.h"
#include "tuner/graph/ranked_space.h"

namespace archtune {
namespace {

/// By default a node gets every trial if it has this share of its graph's time, and else fewer.
constexpr double kFullShare = 0.04;
constexpr int64_t kFewestTrials = 8;
/// A variant gets an early trial unless the model finds its best this many times slower than the best of all.
constexpr double kOutsiderOdds = 3;
/// Other storages replace the predicted ones only for this measured gain over the whole graph.
constexpr double kMeasuredStorageGain = 1.02;

/// Of a budget in seconds; the rest is for finals and storages.
constexpr double kKernelTimeShare = 0.8;

struct Job {
  NodeTask* task;
  RangeTask* range;
  /// Of the graph's predicted time at like sizes.
  double share = 0;
  /// The winner's measured time in each arrangement; empty if none was measured.
  std::vector<double> seconds;
};

class GraphSearch {
 public:
  GraphSearch(const Device& device, const Hardware& hardware, const Program& program,
              const TunerOptions& options, const Budget& budget, Prediction& choices)
      : device_(device),
        hardware_(hardware),
        program_(program),
        options_(options),
        budget_(budget),
        choices_(choices),
        dir_(trials_dir(device)),
        neighbours_(dir_),
        storages_{choices.storages},
        arrangements_{choices.placements} {
    for (const Storage storage : kStorages) {
      GraphChoice all = all_in(program, storage);
      std::vector<Placement> placements = place_blocks(program, device.capabilities(), all);
      if (options.storage || budget.trials.value_or(kFewestTrials) < kFewestTrials ||
          std::ranges::count(arrangements_, placements) > 0)
        continue;
      storages_.push_back(std::move(all));
      arrangements_.push_back(std::move(placements));
    }
  }

  void run() {
    std::vector<Job> jobs = costliest_first();
    double remaining = 0;
    for (const Job& job : jobs) remaining += std::sqrt(job.share);
    const double total = remaining;
    int64_t untried = 0;
    for (Job& job : jobs) {
      // Gains flatten as trials go on, so time is shared more evenly than cost is.
      const double weight = std::sqrt(job.share);
      Observer observer = options_.observer;
      observer.progress = [&](std::string_view activity, double fraction) {
        options_.observer.progress(activity, (total - remaining + fraction * weight) / total);
      };
      search(job, kKernelTimeShare * seconds_left() * std::min(1.0, weight / remaining), observer);
      untried += job.range->trials.empty() ? 1 : 0;
      remaining -= weight;
    }
    if (untried > 0) {
      options_.observer.warn(
          fmt::format("The search ended before {} of {} kernels were tried; their choices and times are "
                      "predicted. Run it again to go on.",
                      untried, jobs.size()));
    }
    settle_storages(jobs);
  }

 private:
  double seconds_left() const { return budget_.seconds - stopwatch_.seconds(); }

  std::vector<Job> costliest_first() {
    std::vector<Job> jobs;
    for (NodeTask& task : choices_.tasks) {
      if (task.node->output.count().max() == 0 || !task.node->op->has_reference()) continue;
      for (size_t step = 0; step < task.ranges.size(); ++step) {
        const auto cost = [&](const NodeTask& of) {
          return static_cast<double>(of.count) *
                 of.ranges[of.ranges.size() - 1 - std::min(step, of.ranges.size() - 1)].verdict.time;
        };
        double whole = 0;
        for (const NodeTask& other : choices_.tasks) whole += cost(other);
        jobs.push_back({&task, &task.ranges[task.ranges.size() - 1 - step], cost(task) / whole});
      }
    }
    std::ranges::stable_sort(jobs, std::greater(), &Job::share);
    return jobs;
  }

  ContestRules rules_for(const Job& job) const {
    return {.name = range_name(program_, *job.task, *job.range),
            .default_choice = job.task->default_choice,
            .start = {budget_.strategy, budget_.seed},
            .compile_while_timing = device_.info().type != "cpu"};
  }

  TrialLog log_for(const Job& job, const std::string& what) const {
    return {dir_, fmt::format("{} {}", range_name(program_, *job.task, *job.range), what),
            shaders_fingerprint()};
  }

  /// The model's favourite, what won at this node or the nearest shape before, then each other variant's
  /// best.
  std::vector<size_t> first_trials(const Job& job, const RankedSpace& ranked) const {
    std::vector<size_t> first{ranked.space.find(job.range->verdict.winner).value()};
    const auto add = [&](const KernelChoice& choice) {
      const auto setting = ranked.space.find(choice);
      if (setting) first.push_back(*setting);
      return setting.has_value();
    };
    for (const auto& [name, entry] : options_.earlier.workloads) {
      const auto node = entry.choice.nodes.find(job.task->node->signature);
      if (node == entry.choice.nodes.end()) continue;
      for (const RangeChoice& range : node->second.ranges) {
        if (range.up_to == job.task->node->output.count().at(job.range->sizes)) add(range.kernel);
      }
    }
    for (const KernelChoice& choice : neighbours_.nearest(*job.task->node, job.range->sizes)) {
      if (add(choice)) break;
    }
    const auto variant_of = [&](size_t setting) { return ranked.space.settings().levels(setting)[0]; };
    for (const size_t champion : ranked.champions()) {
      if (variant_of(champion) != variant_of(first[0]) &&
          ranked.predicted[champion] < kOutsiderOdds * ranked.predicted[first[0]])
        first.push_back(champion);
    }
    return first;
  }

  void search(Job& job, double seconds, const Observer& observer) {
    RangeTask& range = *job.range;
    const Node& node = *job.task->node;
    NodeSubject subject(device_, program_, node, range.sizes, arrangements_);
    const RankedSpace ranked(subject.variants(),
                             CostModel(hardware_, program_, node, range.sizes, arrangements_[0]),
                             job.task->layout, std::array{range.verdict.winner, job.task->default_choice});
    // Storages are chosen once for all sizes, by the largest.
    const bool tries_storages = arrangements_.size() > 1 && &range == &job.task->ranges.back();
    ContestRules rules = rules_for(job);
    rules.start.predicted = ranked.predicted;
    if (budget_.strategy == Strategy::guided) rules.start.first = first_trials(job, ranked);
    rules.seconds = seconds;
    rules.trials = budget_.trials.value_or(
                       std::clamp<int64_t>(std::llround(Budget::kTrialsWithModel * job.share / kFullShare),
                                           kFewestTrials, Budget::kTrialsWithModel)) -
                   (tries_storages ? std::ssize(arrangements_) - 1 : 0);
    if (seconds <= 0 || observer.cancelled()) rules.trials = 0;
    TrialLog log = log_for(job, subject.arrangement_text(0));
    ContestResult result = run_contest(subject, ranked.space, log, rules, observer);
    range.trials = std::move(result.trials);
    range.space_size = static_cast<int64_t>(ranked.space.size());
    if (!result.verdict && !range.trials.empty() && rules.trials > 0 && !observer.cancelled()) {
      throw DeviceError(
          "{}: none of the {} kernels tried passed. Update the GPU's driver, or hide a feature with "
          "--disable. "
          "The first was {}: {}",
          rules.name, range.trials.size(), range.trials[0].choice.text(), range.trials[0].reason);
    }
    if (!result.verdict) return;
    range.verdict = *result.verdict;
    range.estimate = estimate_of(subject.variants(), range.verdict.winner).value();
    neighbours_.add(node, range.sizes, range.verdict.winner);
    if (tries_storages && seconds_left() > 0 && !observer.cancelled()) time_storages(job, subject, observer);
  }

  /// A contest between the winner in each of `arrangements`, of which the first keeps a tie.
  ContestResult hold_storage_contest(const Job& job, NodeSubject& subject,
                                     const std::set<size_t>& arrangements, const Observer& observer) const {
    ContestRules rules = rules_for(job);
    rules.default_choice = job.range->verdict.winner;
    rules.default_choice.parameters[NodeSubject::kArrangement] = static_cast<int64_t>(*arrangements.begin());
    rules.trials = Budget::kExhaustive;
    // A comparison adopts nothing: what is adopted comes back alone.
    if (arrangements.size() > 1) rules.winner_checks = 1;
    ChoiceFamily family{.variant = rules.default_choice.variant, .admit = [](auto) { return true; }};
    for (const auto& [name, value] : job.range->verdict.winner.parameters)
      family.parameters.push_back({name, {static_cast<double>(value)}});
    family.parameters.push_back(
        {NodeSubject::kArrangement, {arrangements.begin(), arrangements.end()}, AxisKind::name});
    std::string what = job.range->verdict.winner.text();
    for (const size_t arrangement : arrangements)
      what += fmt::format(" {}={}", arrangement, subject.arrangement_text(arrangement));
    TrialLog log = log_for(job, what);
    // Its stale winner is news only once, and the kernels' own log has told it.
    const Observer quiet{
        .progress = [&](std::string_view activity, double) { observer.progress(activity, 1); },
        .cancelled = observer.cancelled};
    return run_contest(subject, ChoiceSpace({family}), log, rules, quiet);
  }

  void time_storages(Job& job, NodeSubject& subject, const Observer& observer) const {
    std::map<std::string, size_t> first_alike;
    std::set<size_t> distinct;
    for (size_t index = 0; index < arrangements_.size(); ++index) {
      distinct.insert(first_alike.try_emplace(subject.arrangement_text(index), index).first->second);
    }
    std::vector<double> seconds(arrangements_.size(), std::numeric_limits<double>::infinity());
    const ContestResult result = hold_storage_contest(job, subject, distinct, observer);
    for (const Trial& trial : result.trials) {
      if (trial.status == TrialStatus::timed)
        seconds[trial.choice.parameters.at(NodeSubject::kArrangement)] = trial.seconds;
    }
    if (!result.verdict || !std::isfinite(seconds[0])) return;
    // The final is the better measure, and none was ahead of its winner by more than noise.
    const double best = result.verdict->time / result.verdict->default_time;
    const size_t winner = result.verdict->winner.parameters.at(NodeSubject::kArrangement);
    for (size_t index = 0; index < arrangements_.size(); ++index) {
      const size_t alike = first_alike[subject.arrangement_text(index)];
      job.seconds.push_back(job.range->verdict.time *
                            (alike == winner ? best : std::max(best, seconds[alike] / seconds[0])));
    }
    job.range->storage_trials = std::ssize(result.trials) - 1;
  }

  void settle_storages(std::vector<Job>& jobs) {
    std::vector<double> totals(arrangements_.size());
    for (const Job& job : jobs) {
      if (job.range != &job.task->ranges.back()) continue;
      if (job.seconds.empty()) return;
      for (size_t index = 0; index < totals.size(); ++index)
        totals[index] += static_cast<double>(job.task->count) * job.seconds[index];
    }
    if (jobs.empty()) return;
    std::string line = "measured with the predicted storages: " + format_quantity(totals[0], "s");
    for (size_t index = 1; index < totals.size(); ++index) {
      line += fmt::format("; all in {}: {}", name_of(storages_[index].nodes.begin()->second.storage),
                          std::isfinite(totals[index]) ? format_quantity(totals[index], "s") : "failed");
    }
    choices_.explanation.push_back(line);
    const size_t best = std::ranges::min_element(totals) - totals.begin();
    if (totals[0] < kMeasuredStorageGain * totals[best]) return;

    // Each kernel becomes another shader there, which must pass a winner's checks too.
    std::vector<double> times;
    for (const Job& job : jobs) {
      NodeSubject subject(device_, program_, *job.task->node, job.range->sizes, arrangements_);
      const std::optional<Verdict> verdict =
          hold_storage_contest(job, subject, {best}, options_.observer).verdict;
      if (!verdict) return;
      // Where there is one, the time that was taken in turns with the default's storages compares better.
      times.push_back(job.seconds.empty() ? verdict->time : job.seconds[best]);
    }
    for (size_t index = 0; index < jobs.size(); ++index) jobs[index].range->verdict.time = times[index];
    choices_.storages = storages_[best];
    choices_.placements = arrangements_[best];
    choices_.explanation = {line};
  }

  const Device& device_;
  const Hardware& hardware_;
  const Program& program_;
  const TunerOptions& options_;
  const Budget& budget_;
  Prediction& choices_;
  const Stopwatch stopwatch_;
  const std::filesystem::path dir_;
  Neighbours neighbours_;
  /// The predicted storages, then each single storage that differs from them.
  std::vector<GraphChoice> storages_;
  std::vector<std::vector<Placement>> arrangements_;
};

}  // namespace

void search_program(const Device& device, const Hardware& hardware, const Program& program,
                    const TunerOptions& options, const Budget& budget, Prediction& choices) {
  GraphSearch(device, hardware, program, options, budget, choices).run();
}

}  // namespace archtune
