// Turns curves and figures into charts. Curves are known by their axes, so a new probe needs nothing here.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reports/metrics.h"
#include "reports/sections.h"
#include "support/numbers.h"

namespace archtune::reports {
namespace {

struct CurveName {
  /// Empty for a curve that is about no storage.
  std::string storage;
  std::string topic;
  size_t pen = 0;
};

CurveName split_curve_name(const std::string& name) {
  for (const Storage storage : kStorages) {
    const std::string prefix = fmt::format("{}.", name_of(storage));
    if (name.starts_with(prefix))
      return {std::string(name_of(storage)), name.substr(prefix.size()), static_cast<size_t>(storage)};
  }
  return {"", name};
}

std::string in_words(std::string name) {
  std::ranges::replace_if(name, [](char letter) { return letter == '_' || letter == '.'; }, ' ');
  if (!name.empty() && name[0] >= 'a' && name[0] <= 'z') name[0] += 'A' - 'a';
  return name;
}

bool is_labelled(const Curve& curve) {
  return std::ranges::none_of(curve.points, [](const CurvePoint& point) { return point.label.empty(); });
}

bool is_main_curve(const std::string& name) {
  const std::string topic = split_curve_name(name).topic;
  return topic != name && (topic.ends_with("_by_size") || topic.ends_with("_by_shape"));
}

Chart empty_chart(std::string title, const Curve& curve) {
  const Axis y{curve.y_name, curve.y_unit};
  return {.title = std::move(title), .x = is_labelled(curve) ? y : Axis{curve.x_name, curve.x_unit}, .y = y};
}

/// Leaves out a curve whose axes are not the chart's.
void add_curve(Chart& chart, const Curve& curve, std::string name, size_t pen) {
  const bool bars = is_labelled(curve);
  if (curve.y_unit != chart.y.unit || (!bars && curve.x_unit != chart.x.unit)) return;
  if (!chart.series.empty() && bars == chart.categories.empty()) return;
  Series& series = chart.series.emplace_back(Series{.name = std::move(name), .pen = pen});
  for (const CurvePoint& point : curve.points) {
    if (!bars) {
      series.points.push_back(point);
      continue;
    }
    const auto row = std::ranges::find(chart.categories, point.label) - chart.categories.begin();
    if (row == std::ssize(chart.categories)) chart.categories.push_back(point.label);
    series.points.push_back({point.y, static_cast<double>(row), format_quantity(point.y, curve.y_unit)});
  }
  if (!bars) std::ranges::stable_sort(series.points, {}, &CurvePoint::x);
}

// "L1 233 KiB" for buffer.cache.l1.size, and the value alone for what is no cache level.
std::string mark_label(const std::string& name, const Metric& metric) {
  const size_t level = name.find(".cache.l");
  const bool numbered = level != std::string::npos && name[level + 8] >= '1' && name[level + 8] <= '9';
  return (numbered ? fmt::format("L{} ", name[level + 8]) : "") + value_text(&metric);
}

void mark_figures(Chart& chart, const Profile& profile, const std::string& curve) {
  std::vector<std::string> found;
  for (const auto& [name, metric] : profile.metrics) {
    if (metric.curve != curve) continue;
    const bool on_x = metric.unit == chart.x.unit;
    const bool on_an_axis = (on_x || metric.unit == chart.y.unit) && chart.categories.empty();
    if (metric.status == Status::ok && on_an_axis) {
      chart.marks.push_back(
          {on_x, metric.value, on_x ? mark_label(name, metric) : value_text(&metric), metric.interval});
    }
    if (metric.status != Status::ok)
      found.push_back(fmt::format("{} is {}: {}.", name, name_of(metric.status), metric.reason));
    else if (!is_main_curve(curve))
      found.push_back(fmt::format("{} is {}.", name, value_text(&metric)));
  }
  if (is_main_curve(curve) && std::ranges::any_of(chart.marks, &Mark::on_x)) {
    found.insert(found.begin(),
                 "Dashed lines mark where a cache level runs out; the shading is the interval.");
  }
  chart.caption = joined(found, " ");
}

// The probe times each level once, so this is a staircase of its figures and no sweep.
Chart bandwidth_by_size(const Profile& profile) {
  Chart chart{.title = "Read bandwidth by size",
              .caption = "One measurement a cache level, drawn over the sizes that the level holds.",
              .x = {"size", "B"},
              .y = {"bandwidth", "B/s"}};
  for (const Storage storage : kStorages) {
    const auto figure = [&](const std::string& name) {
      return positive_value(profile, fmt::format("{}.{}", name_of(storage), name));
    };
    Series steps{std::string(name_of(storage)), Series::Style::line, static_cast<size_t>(storage)};
    double from = figure("cache.l1.size") / 16;
    for (int level = 1;; ++level) {
      const double size = figure(fmt::format("cache.l{}.size", level));
      const double bandwidth =
          figure(size > 0 ? fmt::format("cache.l{}.bandwidth", level) : "read_bandwidth");
      // Memory follows only the last level.
      if (from == 0 || bandwidth == 0 || (size == 0 && level - 1 != figure("cache.levels"))) break;
      steps.points.insert(steps.points.end(), {{from, bandwidth}, {size > 0 ? size : 8 * from, bandwidth}});
      if (size == 0) break;
      if (storage == Storage::buffer)
        chart.marks.push_back(
            {.value = size, .label = fmt::format("L{} {}", level, format_quantity(size, "B"))});
      from = size;
    }
    chart.series.push_back(std::move(steps));
  }
  return chart;
}

Curve relative_to_best(Curve curve) {
  const double best = std::ranges::max(curve.points, {}, &CurvePoint::y).y;
  for (CurvePoint& point : curve.points) point.y = best > 0 ? point.y / best : 0;
  curve.y_name += " over the device's best";
  curve.y_unit = "x";
  return curve;
}

struct Roof {
  std::string name;
  double peak = 0, bandwidth = 0;
};

Chart chart_of_roofs(std::vector<Roof> roofs, const std::vector<CurvePoint>& nodes) {
  Chart chart{
      .title = "Roofline", .x = {"operations a byte of memory traffic", "op/B"}, .y = {"throughput", "op/s"}};
  double least = 0.5;
  double most = 32;
  for (const Roof& roof : roofs) {
    if (roof.peak <= 0 || roof.bandwidth <= 0) continue;
    least = std::min(least, roof.peak / roof.bandwidth / 8);
    most = std::max(most, roof.peak / roof.bandwidth * 8);
  }
  for (const CurvePoint& node : nodes) {
    least = std::min(least, node.x / 1.5);
    most = std::max(most, node.x * 2);
  }
  for (size_t pen = 0; pen < roofs.size(); ++pen) {
    const auto& [name, peak, bandwidth] = roofs[pen];
    if (peak <= 0 || bandwidth <= 0) continue;
    chart.series.push_back({fmt::format("{}, {}", name, format_quantity(peak, "op/s")),
                            Series::Style::line,
                            pen,
                            {{least, least * bandwidth}, {peak / bandwidth, peak}, {most, peak}}});
  }
  if (!nodes.empty()) chart.series.push_back({"nodes", Series::Style::dots, 4, nodes});
  return chart;
}

}  // namespace

void add_chart(Section& section, Chart chart) {
  std::erase_if(chart.series, [](const Series& series) { return series.points.empty(); });
  if (!chart.series.empty()) section.charts.push_back(std::move(chart));
}

void add_profile_charts(Section& main, Section& evidence, const Profile& profile) {
  std::vector<Chart> textures;
  std::vector<Chart> shapes;
  for (const auto& [name, curve] : profile.curves) {
    if (curve.points.empty()) continue;
    const auto [storage, topic, pen] = split_curve_name(name);
    if (!storage.empty() && is_main_curve(name) && is_labelled(curve)) {
      auto shared = std::ranges::find(shapes, in_words(topic), &Chart::title);
      if (shared == shapes.end()) shared = shapes.insert(shared, empty_chart(in_words(topic), curve));
      shared->caption = "The same memory traffic through each storage, by the shape of the workgroup.";
      add_curve(*shared, curve, storage, pen);
      continue;
    }
    Chart chart = empty_chart(in_words(name), curve);
    add_curve(chart, curve, "", pen);
    mark_figures(chart, profile, name);
    (!is_main_curve(name)  ? evidence.charts
     : storage == "buffer" ? main.charts
                           : textures)
        .push_back(std::move(chart));
  }
  add_chart(main, roofline_chart(profile));
  for (const auto* charts : {&shapes, &textures})
    main.charts.insert(main.charts.end(), charts->begin(), charts->end());
  add_chart(main, bandwidth_by_size(profile));
}

std::vector<Chart> overlaid_charts(const InputList& inputs) {
  std::map<std::pair<bool, std::string>, Chart> by_name;
  for (size_t pen = 0; pen < inputs.size(); ++pen) {
    for (const auto& [name, measured] : inputs[pen]->curves) {
      if (!is_main_curve(name) || measured.points.empty()) continue;
      // On one scale, a small GPU's bars would vanish beside a large one's.
      const Curve curve = is_labelled(measured) ? relative_to_best(measured) : measured;
      Chart& chart =
          by_name.try_emplace({is_labelled(curve), name}, empty_chart(in_words(name), curve)).first->second;
      add_curve(chart, curve, inputs[pen]->label, pen);
    }
  }
  std::vector<Chart> charts;
  charts.reserve(by_name.size());
  for (auto& [name, chart] : by_name) charts.push_back(std::move(chart));
  return charts;
}

Chart roofline_chart(const Profile& profile, const std::vector<CurvePoint>& nodes) {
  const double bandwidth = positive_value(profile, "buffer.read_bandwidth");
  std::vector<Roof> roofs;
  for (const char* type : {"fp32", "matrix_fp16", "fp16", "fp64"}) {
    roofs.push_back({type, positive_value(profile, fmt::format("compute.{}", type)), bandwidth});
  }
  Chart chart = chart_of_roofs(roofs, nodes);
  chart.caption =
      bandwidth > 0
          ? fmt::format(
                "Left of a roof's corner a kernel waits for memory, at {}; right of it, for arithmetic.",
                format_quantity(bandwidth, "B/s"))
          : "Pass this device's profile too, to draw its roofs.";
  return chart;
}

Chart overlaid_roofline(const InputList& inputs) {
  std::vector<Roof> roofs;
  for (const Input* input : inputs) {
    roofs.push_back({input->label, positive_value(*input, "compute.fp32"),
                     positive_value(*input, "buffer.read_bandwidth")});
  }
  Chart chart = chart_of_roofs(roofs, {});
  chart.title = "Roofline for fp32";
  return chart;
}

}  // namespace archtune::reports
