#include <fmt/format.h>

#include <array>
#include <cmath>

#include "formats/json_file.h"
#include "reports/compare.h"
#include "reports/escape.h"
#include "reports/metrics.h"
#include "reports/records.h"
#include "reports/sections.h"

namespace archtune::reports {
namespace {

constexpr std::array<Verdict, 6> kVerdicts{Verdict::worse,   Verdict::missing, Verdict::better,
                                           Verdict::unclear, Verdict::added,   Verdict::same};
constexpr std::string_view kNothingCompared = "No measured figure has a value on both sides.";

Tone tone_of(Verdict verdict) {
  return std::array{Tone::bad, Tone::bad, Tone::good, Tone::doubtful, Tone::plain, Tone::muted}.at(
      static_cast<size_t>(verdict));
}

std::string change_text(const Judgement& one) {
  return !one.change        ? ""
         : *one.change > 9  ? ratio_text(1 + *one.change)
         : *one.change == 0 ? "0%"
                            : fmt::format("{:+.1f}%", 100 * *one.change);
}

Cell side_cell(const std::optional<Metric>& metric) {
  if (!metric || metric->status != Status::ok) return {value_text(metric ? &*metric : nullptr), Tone::muted};
  const double noise = noise_percent(*metric);
  return {value_text(&*metric) + (noise >= 0.5 ? fmt::format(" ±{:.0f}%", noise) : "")};
}

Chart change_chart(const Comparison& comparison) {
  Chart chart{
      .title = "Largest changes",
      .caption =
          "Left is worse and right is better, for rates and times alike. The dashed lines are the threshold.",
      .x = {"change", "%"},
      .series = {{}},
      .marks = {{.value = -comparison.threshold_percent}, {.value = comparison.threshold_percent}}};
  for (const Judgement& one : comparison.judgements) {
    if ((one.verdict != Verdict::worse && one.verdict != Verdict::better) || !one.change ||
        chart.categories.size() == 12)
      continue;
    const double size = std::min(100 * std::abs(*one.change), 200.0);
    chart.series[0].points.push_back(
        {one.verdict == Verdict::worse ? -size : size, static_cast<double>(chart.categories.size()),
         fmt::format("{:.0f}% {}", 100 * std::abs(*one.change), name_of(one.verdict))});
    chart.categories.push_back(one.name);
  }
  return chart;
}

Cell conclusion(const Comparison& comparison) {
  if (comparison.nothing_compared)
    return {"Nothing could be compared.", Tone::bad, std::string(kNothingCompared)};
  std::vector<std::string> counts;
  for (const Verdict verdict : kVerdicts) {
    if (const size_t count = comparison.count(verdict))
      counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
  }
  const size_t regressions = comparison.regressions();
  return {fmt::format("{} at {:g}%.", regressions == 0 ? "No regression" : counted(regressions, "regression"),
                      comparison.threshold_percent),
          regressions == 0 ? Tone::good : Tone::bad, joined(counts, ", ") + "."};
}

Page comparison_page(const Comparison& comparison) {
  const std::string& base = comparison.base_device.name;
  const std::string& next = comparison.next_device.name;
  Page page{.title = base == next ? base + ": new against base" : fmt::format("{} against {}", next, base),
            .subtitle = fmt::format("Base: {}. New: {}.", counted(comparison.base_runs, "run"),
                                    counted(comparison.next_runs, "run")),
            .verdict = conclusion(comparison),
            .warnings = comparison.warnings};
  const Table empty{.columns = {{"metric"}, {"verdict"}, {"base", true}, {"new", true}, {"change", true}}};
  std::array sections{Section{.title = "Changes", .tables = {empty}},
                      Section{.title = "Unclear or added", .tables = {empty}},
                      Section{.title = "Same", .tables = {empty}, .folded = true}};
  for (const Judgement& one : comparison.judgements) {
    sections.at(one.verdict <= Verdict::better ? 0
                : one.verdict == Verdict::same ? 2
                                               : 1)
        .tables[0]
        .rows.push_back({{{one.name},
                          {std::string(name_of(one.verdict)), tone_of(one.verdict)},
                          side_cell(one.base),
                          side_cell(one.next),
                          {change_text(one)}},
                         one.note});
  }
  add_chart(sections[0], change_chart(comparison));
  for (Section& section : sections) {
    if (!section.tables[0].rows.empty()) page.sections.push_back(std::move(section));
  }
  return page;
}

std::string comparison_records(const Comparison& comparison, bool json) {
  using Number = std::optional<double>;
  struct Side {
    std::string_view status, unit;
    Number value, low, high;
  };
  const auto side_of = [](const std::optional<Metric>& metric) {
    if (!metric || metric->status != Status::ok) return Side{metric ? name_of(metric->status) : ""};
    Side side{name_of(metric->status), metric->unit, metric->value};
    if (metric->interval)
      std::tie(side.low, side.high) = std::pair(metric->interval->low, metric->interval->high);
    return side;
  };
  RecordWriter writer(json, {"metric", "verdict", "change", "unit", "base_status", "base", "base_low",
                             "base_high", "new_status", "new", "new_low", "new_high", "note"});
  for (const Judgement& one : comparison.judgements) {
    const Side base = side_of(one.base);
    const Side next = side_of(one.next);
    writer.add({one.name, name_of(one.verdict), one.change, base.value ? base.unit : next.unit, base.status,
                base.value, base.low, base.high, next.status, next.value, next.low, next.high, one.note});
  }
  if (!json) return std::move(writer).finish();
  const auto side_json = [](const DeviceInfo& device, size_t runs) {
    return fmt::format(R"({{"device": {}, "driver": {}, "runs": {}}})", json_quoted(device.name),
                       json_quoted(device.driver), runs);
  };
  return json_document(
      "archtune-comparison",
      {{"passed", comparison.regressions() == 0 && !comparison.nothing_compared ? "true" : "false"},
       {"regressions", fmt::to_string(comparison.regressions())},
       {"threshold_percent", fmt::to_string(comparison.threshold_percent)},
       {"base", side_json(comparison.base_device, comparison.base_runs)},
       {"new", side_json(comparison.next_device, comparison.next_runs)},
       {"warnings", json_list(comparison.warnings)}},
      "metrics", std::move(writer).finish());
}

// A regression is a failure, and what is unclear is skipped.
std::string comparison_junit(const Comparison& comparison) {
  const std::string device = xml_escaped(comparison.next_device.name);
  std::string cases;
  for (const Judgement& one : comparison.judgements) {
    const std::string message = xml_escaped(fmt::format(
        "{}: {}", name_of(one.verdict),
        joined({side_cell(one.base).text + " to " + side_cell(one.next).text, change_text(one), one.note},
               "; ")));
    const std::string outcome =
        one.is_regression()
            ? fmt::format(R"(<failure type="{}" message="{}"/>)", name_of(one.verdict), message)
        : one.verdict == Verdict::unclear ? fmt::format(R"(<skipped message="{}"/>)", message)
                                          : "";
    cases +=
        fmt::format("    <testcase classname=\"{}\" name=\"{}\">{}<system-out>{}</system-out></testcase>\n",
                    device, xml_escaped(one.name), outcome, message);
  }
  const size_t errors = comparison.nothing_compared ? 1 : 0;
  if (comparison.nothing_compared) {
    cases +=
        fmt::format("    <testcase classname=\"{}\" name=\"comparison\"><error message=\"{}\"/></testcase>\n",
                    device, kNothingCompared);
  }
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="archtune: {}" tests="{}" failures="{}" errors="{}" skipped="{}">
{}    <system-out>{}</system-out>
  </testsuite>
</testsuites>
)",
                     device, comparison.judgements.size() + errors, comparison.regressions(), errors,
                     comparison.count(Verdict::unclear), cases,
                     xml_escaped(joined(comparison.warnings, " ")));
}

}  // namespace

std::string render(const Comparison& comparison, Format format) {
  if (format == Format::junit) return comparison_junit(comparison);
  if (format == Format::csv || format == Format::json)
    return comparison_records(comparison, format == Format::json);
  return render(comparison_page(comparison), format);
}

}  // namespace archtune::reports
