#include "reports/compare.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "reports/metrics.h"
#include "reports/sections.h"
#include "support/error.h"

namespace archtune::reports {
namespace {

// A few runs show only part of their spread: the next one often falls outside it.
constexpr double kSpreadMargin = 2;

/// One metric over the runs of one side.
struct Pooled {
  std::optional<Metric> metric;
  /// Whether three quarters of the runs have a value. A figure that comes and goes is no ground for a
  /// verdict.
  bool usual = false;
  std::string note;
  /// Whether half of the runs do not have it at all, as when they ended early.
  bool gone = false;

  bool valued() const { return metric && metric->status == Status::ok; }
  bool has(Status status) const { return metric && metric->status == status; }
};

Metric median_run(const std::vector<const Metric*>& runs) {
  std::vector<double> values;
  std::vector<double> lows;
  std::vector<double> highs;
  for (const Metric* run : runs) {
    const Interval own = range_of(*run);
    values.push_back(run->value);
    lows.push_back(own.low);
    highs.push_back(own.high);
  }
  Metric pooled = *runs[0];
  pooled.value = median(values);
  const Interval spread = median_interval(values);
  pooled.interval = Interval{std::min(std::lerp(pooled.value, spread.low, kSpreadMargin), median(lows)),
                             std::max(std::lerp(pooled.value, spread.high, kSpreadMargin), median(highs))};
  if (pooled.interval->low == pooled.interval->high) pooled.interval.reset();
  return pooled;
}

Pooled pool(const std::vector<Input>& runs, const std::string& name) {
  std::vector<const Metric*> valued;
  const Metric* lacking = nullptr;
  const Metric* failure = nullptr;
  size_t failures = 0;
  size_t absences = 0;
  for (const Input& run : runs) {
    const Metric* metric = find_metric(run, name);
    if (metric == nullptr || metric->status == Status::unsupported) ++absences;
    if (metric == nullptr) continue;
    if (metric->status == Status::ok) {
      if (valued.empty() || valued[0]->unit == metric->unit) valued.push_back(metric);
    } else if (metric->status == Status::failed) {
      failure = metric;
      ++failures;
    } else if (lacking == nullptr || metric->status == Status::inconclusive) {
      lacking = metric;
    }
  }
  if (2 * failures >= runs.size()) return {*failure};
  if (valued.empty()) {
    if (lacking == nullptr) lacking = failure;
    return lacking == nullptr ? Pooled{} : Pooled{*lacking};
  }
  return {
      median_run(valued), 4 * valued.size() >= 3 * runs.size(),
      valued.size() == runs.size() ? "" : fmt::format("a value in {} of {} runs", valued.size(), runs.size()),
      2 * absences >= runs.size()};
}

class Judge {
 public:
  Judge(const std::vector<Input>& base, const std::vector<Input>& next, double threshold_percent)
      : base_(base), next_(next), threshold_(threshold_percent / 100) {}

  Judgement judge(const std::string& name) const {
    const Pooled base = pool(base_, name);
    const Pooled next = pool(next_, name);
    Judgement judgement{.name = name, .base = base.metric, .next = next.metric};
    if (const auto ratio = ratio_to(base.valued() && next.valued() ? &*next.metric : nullptr,
                                    base.valued() ? &*base.metric : nullptr)) {
      judgement.change = *ratio - 1;
    }
    auto [verdict, why] =
        base.valued() && next.valued() ? of_values(name, base, next) : of_statuses(base, next);
    const bool about_level = verdict == Verdict::worse || verdict == Verdict::better ||
                             (verdict == Verdict::missing && (!next.metric || next.gone));
    if (about_level && level_moved(name, verdict == Verdict::missing))
      std::tie(verdict, why) = Finding{Verdict::unclear, "the cache levels were found differently"};
    judgement.verdict = verdict;
    judgement.note = joined({why, base.note.empty() ? "" : "base has " + base.note,
                             next.note.empty() ? "" : "new has " + next.note},
                            "; ");
    return judgement;
  }

 private:
  using Finding = std::pair<Verdict, std::string>;

  Finding of_values(const std::string& name, const Pooled& base, const Pooled& next) const {
    const Metric& before = *base.metric;
    const Metric& after = *next.metric;
    if (base.usual && next.gone) return {Verdict::missing, ""};
    if (before.unit != after.unit) return {Verdict::unclear, "the units differ"};
    // The last factor keeps a change of exactly the threshold within it, whatever the rounding.
    if (std::abs(after.value - before.value) <= threshold_ * std::abs(before.value) * (1 + 1e-9))
      return {Verdict::same, ""};
    const Better way = better_way(name, before.unit);
    if (way == Better::neither) return {Verdict::unclear, "it shifted, and neither way is better"};
    if (range_of(before).overlaps(range_of(after))) return {Verdict::unclear, "within the noise"};
    if (!base.usual || !next.usual) return {Verdict::unclear, ""};
    return {(after.value > before.value) == (way == Better::higher) ? Verdict::better : Verdict::worse,
            before.source == after.source
                ? ""
                : fmt::format("the source was {} and is {}", name_of(before.source), name_of(after.source))};
  }

  static Finding of_statuses(const Pooled& base, const Pooled& next) {
    if (next.valued()) return {Verdict::added, ""};
    const std::string why = next.metric ? next.metric->reason : "the new side does not have it";
    if (base.valued())
      return {base.usual && !next.has(Status::inconclusive) ? Verdict::missing : Verdict::unclear, why};
    if (!base.metric) return {Verdict::added, why};
    return {next.has(base.metric->status) ? Verdict::same : Verdict::unclear, why};
  }

  // Cache levels are numbered as they are found, so after a step is missed or split "l2" is another cache.
  bool level_moved(const std::string& name, bool gone) const {
    const size_t at = name.find(".cache.l");
    const size_t end = at == std::string::npos ? at : name.find('.', at + 8);
    if (end == std::string::npos) return false;
    const auto moved = [&](const std::string& metric, double factor, bool must_be_sure) {
      const Pooled before = pool(base_, metric);
      const Pooled after = pool(next_, metric);
      const auto unsure = [](const Pooled& side) {
        return side.has(Status::inconclusive) || (side.valued() && !side.usual);
      };
      if (must_be_sure && (unsure(before) || unsure(after))) return true;
      if (!before.valued() || !after.valued()) return false;
      const auto [least, most] = std::minmax(before.metric->value, after.metric->value);
      return most > least * factor;
    };
    return moved(name.substr(0, at) + ".cache.levels", 1, gone) ||
           moved(name.substr(0, end) + ".size", 2, true);
  }

  const std::vector<Input>& base_;
  const std::vector<Input>& next_;
  double threshold_;
};

void require_repeats(const std::vector<Input>& runs) {
  for (const Input& run : runs) {
    if (run.kind == runs[0].kind && same_hardware(run.device, runs[0].device)) continue;
    throw InputError(
        "{} and {} are not repeats of one run: they are {} of {} and {} of {}. Keep one kind of file and one "
        "device in a folder, or use `report` to set them side by side.",
        runs[0].path.string(), run.path.string(), name_of(runs[0].kind), runs[0].device.name,
        name_of(run.kind), run.device.name);
  }
}

std::vector<std::string> differences(const std::vector<Input>& base, const std::vector<Input>& next) {
  std::vector<std::string> warnings;
  const auto check = [&](std::string_view what, const auto& describe) {
    const auto described = [&](const std::vector<Input>& runs) {
      std::set<std::string> all;
      for (const Input& run : runs) all.insert(describe(run));
      return std::vector(all.begin(), all.end());
    };
    const std::vector<std::string> before = described(base);
    const std::vector<std::string> after = described(next);
    if (before == after && before.size() == 1) return;
    const auto shown = [](const std::string& text) { return text.empty() ? "none" : text; };
    warnings.push_back(fmt::format("The {} differ. Base: {}. New: {}.", what, shown(joined(before, " and ")),
                                   shown(joined(after, " and "))));
  };
  const bool one_name = base[0].device.name == next[0].device.name;
  check("devices", [&](const Input& run) {
    return run.device.name +
           (one_name ? fmt::format(" ({:04x}:{:04x})", run.device.vendor_id, run.device.device_id) : "");
  });
  check("drivers", [](const Input& run) { return run.device.driver; });
  check("restrictions", [](const Input& run) { return joined(run.device.restrictions, ", "); });
  check("kinds of file", [](const Input& run) { return std::string(name_of(run.kind)); });
  check("clocks or cache modes", [](const Input& run) {
    std::set<std::string> modes;
    for (const WorkloadRow& workload : run.workloads) modes.insert(workload.timing);
    return joined({modes.begin(), modes.end()}, " and ");
  });
  return warnings;
}

// What a driver states is the same on every run, so it counts only where nothing else was there to lose.
bool nothing_compared(const std::vector<Judgement>& judgements) {
  const auto measured = [](const Judgement& one) { return one.base && !one.name.starts_with("query."); };
  const bool any_measured = std::ranges::any_of(judgements, measured);
  return std::ranges::none_of(judgements, [&](const Judgement& one) {
    return one.base && one.next && one.base->status == Status::ok && one.next->status == Status::ok &&
           one.base->unit == one.next->unit && (measured(one) || !any_measured);
  });
}

}  // namespace

std::string_view name_of(Verdict verdict) {
  return std::array<std::string_view, 6>{"worse", "missing", "better", "unclear", "added", "same"}.at(
      static_cast<size_t>(verdict));
}

size_t Comparison::count(Verdict verdict) const {
  return std::ranges::count(judgements, verdict, &Judgement::verdict);
}

Comparison compare(const std::vector<Input>& base, const std::vector<Input>& next, double threshold_percent) {
  if (base.empty() || next.empty())
    throw InputError("A comparison needs a run on each side. Pass two files or folders.");
  if (!(threshold_percent >= 0 && threshold_percent < 100)) {
    throw InputError(
        "A threshold of {}% would let every rate pass. Give a percentage from 0 to under 100, such as 5.",
        threshold_percent);
  }
  require_repeats(base);
  require_repeats(next);
  if ((base[0].kind == Kind::profile) != (next[0].kind == Kind::profile)) {
    throw InputError(
        "{} and {} are of different kinds, {} and {}, with no metric in common. Compare two of one kind.",
        base[0].path.string(), next[0].path.string(), name_of(base[0].kind), name_of(next[0].kind));
  }
  Comparison comparison{base[0].device, next[0].device,    base.size(),
                        next.size(),    threshold_percent, differences(base, next)};
  std::set<std::string> names;
  for (const auto* side : {&base, &next}) {
    for (const Input& run : *side) {
      for (const auto& [name, metric] : run.metrics) names.insert(name);
    }
  }
  const Judge judge(base, next, threshold_percent);
  for (const std::string& name : names) comparison.judgements.push_back(judge.judge(name));
  std::ranges::stable_sort(comparison.judgements, {}, [](const Judgement& one) {
    return std::pair(one.verdict, one.verdict == Verdict::same ? 0 : -std::abs(one.change.value_or(0)));
  });
  comparison.nothing_compared = nothing_compared(comparison.judgements);
  return comparison;
}

}  // namespace archtune::reports
