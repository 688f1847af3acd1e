// The report on one profile.
#include <fmt/core.h>

#include <algorithm>

#include "reports/metrics.h"
#include "reports/sections.h"

namespace archtune::reports {
namespace {

/// The first of `names` that has a value, else the first that has a reason.
KeyFigure best_known(const Profile& profile, std::string title, const std::vector<std::string>& names) {
  auto name =
      std::ranges::find_if(names, [&](const std::string& one) { return profile.value(one).has_value(); });
  if (name == names.end())
    name = std::ranges::find_if(names, [&](const std::string& one) { return profile.metrics.contains(one); });
  if (name == names.end()) return {std::move(title)};
  return {std::move(title), find_metric(profile, *name), *name};
}

std::string provenance(const KeyFigure& figure) {
  const Metric& metric = *figure.metric;
  if (metric.status != Status::ok) return metric.reason;
  if (metric.source == Source::imported)
    return figure.name.starts_with("query.") ? "stated, imported" : "imported";
  if (metric.source != Source::measured) return fmt::format("stated by {}", name_of(metric.source));
  const std::string interval = interval_text(metric);
  return interval.empty() || interval.starts_with("±") ? joined({"measured", interval}, ", ") : interval;
}

std::vector<Fact> facts_of(const std::vector<KeyFigure>& figures) {
  std::vector<Fact> facts;
  for (const KeyFigure& figure : figures) {
    if (figure.metric == nullptr) continue;
    facts.push_back({figure.title, value_text(figure.metric), provenance(figure),
                     figure.metric->status == Status::ok ? Tone::plain : Tone::muted});
  }
  return facts;
}

std::optional<Diagram> diagram_of(const Profile& profile) {
  const auto known = [&](std::string title, const std::vector<std::string>& names) {
    return best_known(profile, std::move(title), names);
  };
  const double cores = positive_value(profile, known("", {"core.count", "query.sm_count"}).name);
  Diagram diagram{.cores = static_cast<int64_t>(std::min(cores, 1e9))};
  diagram.core = {cores >= 2 ? fmt::format("Each of {} cores", diagram.cores) : "A core",
                  facts_of({known("resident threads", {"core.resident_threads", "query.resident_threads"}),
                            known("warp size", {"warp.size", "warp.scheduler_size", "query.subgroup_size"}),
                            known("core registers", {"registers.per_core", "query.registers_per_core"}),
                            known("thread registers", {"registers.per_thread"}),
                            known("shared latency", {"shared.latency", "mt4g.shared.latency_cycles"}),
                            known("cache line", {"buffer.cache.line"})})};
  const auto add_level = [&](std::string title, const std::vector<KeyFigure>& figures) {
    if (auto facts = facts_of(figures); !facts.empty())
      diagram.levels.push_back({std::move(title), std::move(facts)});
  };
  for (int level = 1; level <= cache_levels(profile); ++level) {
    add_level(
        fmt::format("Cache level {}", level),
        {known("size", {cache_metric(level, "size"), fmt::format("query.l{}_size", level)}),
         known("latency", {cache_metric(level, "latency"), fmt::format("mt4g.l{}.latency_cycles", level)}),
         known("read", {cache_metric(level, "bandwidth")})});
  }
  if (diagram.levels.empty())
    add_level("Cache",
              {known("levels", {"buffer.cache.levels"}), known("stated size", {"query.cache_size"})});
  add_level("Memory", {known("write", {"buffer.write_bandwidth"}),
                       known("latency", {"buffer.latency", "mt4g.memory.latency_cycles"}),
                       known("read", {"buffer.read_bandwidth"})});
  return diagram.core.facts.empty() && diagram.levels.empty() ? std::nullopt : std::optional(diagram);
}

Section every_figure(const Profile& profile) {
  Section section{.title = "Every figure", .folded = true};
  std::vector<std::string> names;
  names.reserve(profile.metrics.size());
  for (const auto& [name, metric] : profile.metrics) names.push_back(name);
  if (names.empty()) section.sentences = {"The profile has no figures."};
  for (const MetricGroup& group : group_metrics(names)) {
    Table& table = section.tables.emplace_back(
        Table{group.title, {{"metric"}, {"value", true}, {"interval"}, {"source"}}});
    for (const std::string& name : group.names) {
      const Metric& metric = profile.metrics.at(name);
      const bool ok = metric.status == Status::ok;
      table.rows.push_back({{{name},
                             {value_text(&metric), ok                                      ? Tone::plain
                                                   : metric.status == Status::failed       ? Tone::bad
                                                   : metric.status == Status::inconclusive ? Tone::doubtful
                                                                                           : Tone::muted},
                             {interval_text(metric), Tone::muted},
                             {ok ? std::string(name_of(metric.source)) : "", Tone::muted}},
                            metric.reason});
    }
  }
  return section;
}

}  // namespace

std::string cache_metric(int level, std::string_view figure) {
  return fmt::format("buffer.cache.l{}.{}", level, figure);
}

int cache_levels(const Profile& profile) {
  const auto has_level = [&](int level) {
    const std::string prefix = cache_metric(level, "");
    const auto next = profile.metrics.lower_bound(prefix);
    return next != profile.metrics.end() && next->first.starts_with(prefix);
  };
  int levels = 0;
  while (has_level(levels + 1)) ++levels;
  return levels;
}

std::vector<KeyFigure> key_figures(const Profile& profile) {
  const int last = cache_levels(profile);
  // Without memory's own latency the sweep may have ended inside a cache, and the last one found is not the
  // last.
  const auto beyond = profile.metrics.find("buffer.latency");
  const bool unfinished = beyond != profile.metrics.end() && beyond->second.status == Status::inconclusive;
  return {best_known(profile, "Cores", {"core.count", "query.sm_count"}),
          best_known(profile, "Memory read", {"buffer.read_bandwidth"}),
          best_known(profile, "fp32", {"compute.fp32"}),
          best_known(profile, "fp16 matrix", {"compute.matrix_fp16"}),
          best_known(
              profile, "Last cache",
              {unfinished ? beyond->first : cache_metric(last, "size"), fmt::format("query.l{}_size", last)}),
          best_known(profile, "Dispatch", {"dispatch.latency"})};
}

void explain_profile(Page& page, const Input& profile) {
  page.headline = facts_of(key_figures(profile));
  if (const double drift = positive_value(profile, "drift.slowdown"); drift > kWorryingDrift) {
    page.warnings.push_back(
        fmt::format("The same work took {} as long at the end of the probe as at its start: the device "
                    "throttled or was busy. Probe again when it is cool and idle.",
                    ratio_text(drift)));
  }
  if (auto diagram = diagram_of(profile))
    page.sections.push_back({.title = "Cores and memory", .diagram = std::move(diagram)});
  if (auto sentences = advice(profile); !sentences.empty()) {
    page.sections.push_back({.title = "Advice for kernel writers", .sentences = std::move(sentences)});
  }
  Section speed{.title = "Curves and roofline"};
  Section evidence{.title = "Evidence", .lead = "The sweeps that the other figures were read off."};
  add_profile_charts(speed, evidence, profile);
  if (!speed.charts.empty()) page.sections.push_back(std::move(speed));
  page.sections.push_back(every_figure(profile));
  if (!evidence.charts.empty()) page.sections.push_back(std::move(evidence));
}

}  // namespace archtune::reports
