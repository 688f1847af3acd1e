// Several files at once: a column each for a few, a row each for a fleet.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "reports/metrics.h"
#include "reports/sections.h"
#include "support/numbers.h"

namespace archtune::reports {
namespace {

Cell ratio_cell(const Metric* metric, const Metric* baseline) {
  const auto ratio = metric == baseline || metric == nullptr || metric->unit == "bool"
                         ? std::nullopt
                         : ratio_to(metric, baseline);
  const bool ok = metric != nullptr && metric->status == Status::ok;
  return {value_text(metric), ok ? Tone::plain : Tone::muted, ratio ? ratio_text(*ratio) : ""};
}

// For results and plans, the baseline's first few workloads.
std::vector<KeyFigure> columns_of(const Input& input, const Input& baseline) {
  if (input.kind == Kind::profile) return key_figures(input);
  std::vector<KeyFigure> figures;
  for (const WorkloadRow& workload : baseline.workloads) {
    if (figures.size() < 5)
      figures.push_back({workload.label, find_metric(input, workload.name), workload.name});
  }
  return figures;
}

Table row_a_device(const InputList& inputs) {
  const std::vector<KeyFigure> base = columns_of(*inputs[0], *inputs[0]);
  Table table{.columns = {{"device"}}};
  for (const KeyFigure& figure : base) table.columns.push_back({figure.title, true});
  for (const Input* input : inputs) {
    Row row{{{input->label}}};
    std::vector<std::string> stated;
    const std::vector<KeyFigure> figures = columns_of(*input, *inputs[0]);
    for (size_t index = 0; index < figures.size(); ++index) {
      row.cells.push_back(ratio_cell(figures[index].metric, base[index].metric));
      if (figures[index].name.starts_with("query.")) stated.push_back(figures[index].title);
    }
    const auto failed = std::ranges::count_if(
        input->metrics, [](const auto& entry) { return entry.second.status == Status::failed; });
    row.note = joined({input == inputs[0] ? "baseline" : "", device_details(input->device),
                       stated.empty() ? "" : "stated, not measured: " + joined(stated, ", "),
                       failed > 0 ? counted(failed, "figure") + " failed" : ""},
                      "; ");
    table.rows.push_back(std::move(row));
  }
  return without_blank_columns(std::move(table));
}

Table column_a_device(const InputList& inputs, const MetricGroup& group) {
  Table table{group.title, {{inputs[0]->kind == Kind::profile ? "metric" : "workload"}}};
  for (const Input* input : inputs) table.columns.push_back({input->label, true});
  for (const std::string& name : group.names) {
    Row row{{{name}}};
    std::vector<std::string> reasons;
    for (const Input* input : inputs) {
      const Metric* metric = find_metric(*input, name);
      row.cells.push_back(ratio_cell(metric, find_metric(*inputs[0], name)));
      if (metric != nullptr && metric->status != Status::ok)
        reasons.push_back(input->label + ": " + metric->reason);
    }
    row.note = joined(reasons, "; ");
    table.rows.push_back(std::move(row));
  }
  return table;
}

struct Spread {
  std::string_view unit;
  std::vector<double> values;
};
using Spreads = std::map<std::string_view, Spread>;

/// File by file, since a large fleet does not fit the CPU's caches.
Spreads gather_spreads(const InputList& inputs) {
  Spreads spreads;
  for (const Input* input : inputs) {
    for (const auto& [name, metric] : input->metrics) {
      Spread& spread = spreads[name];
      if (metric.status != Status::ok || (!spread.values.empty() && metric.unit != spread.unit)) continue;
      spread.unit = metric.unit;
      spread.values.push_back(metric.value);
    }
  }
  return spreads;
}

Table spread_of(const Spreads& spreads, const MetricGroup& group) {
  Table table{
      group.title,
      {{"metric"}, {"files with a value", true}, {"lowest", true}, {"median", true}, {"highest", true}}};
  for (const std::string& name : group.names) {
    const auto& [unit, values] = spreads.at(name);
    Row row{{{name}, {std::to_string(values.size())}}};
    for (const double fraction : {0.0, 0.5, 1.0}) {
      row.cells.push_back({values.empty() ? "-" : format_quantity(quantile(values, fraction), unit)});
    }
    table.rows.push_back(std::move(row));
  }
  return table;
}

Chart fleet_scatter(const InputList& inputs) {
  Chart chart{.title = "Arithmetic against memory",
              .caption = "One point a device.",
              .x = {"memory read", "B/s"},
              .y = {"fp32", "op/s"},
              .series = {{"devices", Series::Style::dots, 0}, {"baseline", Series::Style::dots, 1}}};
  for (const Input* input : inputs) {
    const CurvePoint point{positive_value(*input, "buffer.read_bandwidth"),
                           positive_value(*input, "compute.fp32"), input->label};
    if (point.x > 0 && point.y > 0) chart.series[input == inputs[0] ? 1 : 0].points.push_back(point);
  }
  return chart;
}

}  // namespace

std::optional<double> ratio_to(const Metric* metric, const Metric* baseline) {
  const auto valued = [](const Metric* one) { return one != nullptr && one->status == Status::ok; };
  if (!valued(metric) || !valued(baseline) || metric->unit != baseline->unit || baseline->value == 0)
    return std::nullopt;
  return metric->value / baseline->value;
}

void set_side_by_side(Page& page, InputList inputs, const Input& baseline) {
  std::ranges::stable_partition(inputs, [&](const Input* input) { return input == &baseline; });
  const bool few = inputs.size() <= kMostSideBySide;
  const bool profiles = baseline.kind == Kind::profile;
  Section overview{
      .title = profiles ? "Devices" : "Workloads by file",
      .lead = fmt::format("Each ratio is the figure over that of the baseline, {}.", baseline.label)};
  if (profiles && !few) add_chart(overview, fleet_scatter(inputs));
  if (profiles || !few) overview.tables.push_back(row_a_device(inputs));
  Section all{.title = few ? "Every figure" : "Spread of every figure", .folded = true};
  const Spreads spreads = gather_spreads(inputs);
  const auto names = std::views::keys(spreads);
  const std::vector<std::string> sorted(names.begin(), names.end());
  for (const MetricGroup& group : profiles ? group_metrics(sorted) : std::vector{MetricGroup{"", sorted}}) {
    (few && !profiles ? overview : all)
        .tables.push_back(few ? column_a_device(inputs, group) : spread_of(spreads, group));
  }
  page.sections.push_back(std::move(overview));
  Section curves{.title = "Curves and roofline"};
  if (few) add_chart(curves, overlaid_roofline(inputs));
  for (Chart& chart : few ? overlaid_charts(inputs) : std::vector<Chart>{})
    add_chart(curves, std::move(chart));
  if (!curves.charts.empty()) page.sections.push_back(std::move(curves));
  if (!all.tables.empty()) page.sections.push_back(std::move(all));
}

}  // namespace archtune::reports
