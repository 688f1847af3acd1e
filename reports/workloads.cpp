// The report on a plan or on results.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reports/metrics.h"
#include "reports/sections.h"
#include "support/numbers.h"

namespace archtune::reports {
namespace {

std::string known_time(double time) { return time > 0 ? format_quantity(time, "s") : "-"; }
std::string known_gain(double gain) { return gain > 0 ? ratio_text(gain) : "-"; }

// How near a node comes to the lower of the two roofs above it.
Cell roof_cell(const NodeRow& node, bool may_use_fp16, const Profile& roofs) {
  double peak = positive_value(roofs, "compute.fp32");
  if (may_use_fp16)
    peak =
        std::max({peak, positive_value(roofs, "compute.fp16"), positive_value(roofs, "compute.matrix_fp16")});
  const double bandwidth = positive_value(roofs, "buffer.read_bandwidth");
  if (peak == 0 || bandwidth == 0 || node.time <= 0 || node.operations + node.bytes <= 0)
    return {"-", Tone::muted};
  const double memory_time = node.bytes / bandwidth;
  const double arithmetic_time = node.operations / peak;
  return {fmt::format("{:.0f}%", 100 * std::max(memory_time, arithmetic_time) / node.time), Tone::plain,
          memory_time >= arithmetic_time ? "memory"
          : may_use_fp16                 ? "fp16"
                                         : "fp32"};
}

Row workload_row(const WorkloadRow& workload, const Metric& time) {
  const bool lost = time.status != Status::ok && !workload.predicted;
  return {{{workload.label},
           lost ? Cell{value_text(&time), Tone::bad} : Cell{known_time(workload.time)},
           {interval_text(time), Tone::muted},
           {known_gain(workload.gain)}},
          joined({lost ? time.reason : "", workload.origin, workload.timing,
                  workload.error ? fmt::format("error {:.1e}", *workload.error) : ""},
                 "; ")};
}

Chart gain_chart(const Input& input) {
  Chart chart{.title = "Gain over the default",
              .caption = "The default's time over the choice's. The dashed line is no gain.",
              .x = {"gain", "x"},
              .series = {{}},
              .marks = {{.value = 1}}};
  for (const WorkloadRow& workload : input.workloads) {
    if (workload.gain <= 0) continue;
    chart.series[0].points.push_back(
        {workload.gain, static_cast<double>(chart.categories.size()), ratio_text(workload.gain)});
    chart.categories.push_back((workload.predicted ? "(predicted) " : "") + workload.label);
  }
  return chart;
}

}  // namespace

void explain_workloads(Page& page, const Input& input, const Profile& roofs, bool alone) {
  Section section{.title = fmt::format("{}{}", input.kind == Kind::plan ? "Plan" : "Results",
                                       alone ? "" : ": " + input.label)};
  Table workloads{.columns = {{"workload"}, {"time", true}, {"interval"}, {"gain over default", true}}};
  Table nodes{"Nodes", {{"node"}, {"time", true}, {"gain", true}, {"rate", true}, {"of roof", true}}};
  std::vector<CurvePoint> points;
  for (const WorkloadRow& workload : input.workloads) {
    workloads.rows.push_back(workload_row(workload, input.metrics.at(workload.name)));
    for (const NodeRow& node : workload.nodes) {
      const std::string name = fmt::format("{}: {}", nodes.rows.size() + 1,
                                           workload.nodes.size() == 1 ? workload.label : node.name);
      const bool timed = node.time > 0;
      if (timed && node.operations > 0 && node.bytes > 0)
        points.push_back({node.operations / node.bytes, node.operations / node.time, name});
      nodes.rows.push_back(
          {{{name},
            {known_time(node.time)},
            {known_gain(node.gain)},
            timed ? Cell{format_quantity(node.operations / node.time, "op/s"), Tone::plain,
                         format_quantity(node.bytes / node.time, "B/s")}
                  : Cell{"-"},
            roof_cell(node, workload.name.find("f16") != std::string::npos, roofs)},
           joined({node.choice, workload.predicted ? "predicted" : "",
                   workload.nodes.size() > 1 && input.workloads.size() > 1 ? "in " + workload.label : ""},
                  "; ")});
    }
  }
  if (workloads.rows.empty()) section.sentences = {"The file has no workloads."};
  if (roofs.metrics.empty() && !points.empty())
    section.lead = "Pass this device's profile too, to place the nodes under its roofs.";
  add_chart(section, gain_chart(input));
  if (!points.empty()) add_chart(section, roofline_chart(roofs, points));
  for (Table* table : {&workloads, &nodes}) {
    if (!table->rows.empty()) section.tables.push_back(without_blank_columns(std::move(*table)));
  }
  page.sections.push_back(std::move(section));
}

}  // namespace archtune::reports
