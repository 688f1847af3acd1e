// Charts are drawn small and scaled by the page, so that their text is still legible on a phone.
#include "reports/svg.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "reports/escape.h"
#include "reports/metrics.h"
#include "reports/scale.h"
#include "support/numbers.h"

namespace archtune::reports {
namespace {

constexpr double kChartWidth = 440;
constexpr double kPlotRight = kChartWidth - 24;
constexpr double kPlotTop = 10;
/// Generous, for the widest common fonts at 12 pixels.
constexpr double kLetterWidth = 7;
/// A shape a pen, so that no series is known by its colour alone.
constexpr std::array kMarkers{"m-1 0a1 1 0 1 0 2 0a1 1 0 1 0-2 0z",
                              "m-.9-.9h1.8v1.8h-1.8z",
                              "m0-1.3 1.2 2.1h-2.4z",
                              "m0-1.3 1.3 1.3-1.3 1.3-1.3-1.3z",
                              "m0 1.3 1.2-2.1h-2.4z",
                              "m-.4-1.2h.8v.8h.8v.8h-.8v.8h-.8v-.8h-.8v-.8h.8z"};

double text_width(std::string_view text) { return static_cast<double>(text_length(text)) * kLetterWidth; }

std::string shortened(std::string_view text, size_t most) {
  return text_length(text) <= most ? std::string(text) : std::string(text_start(text, most - 1)) + "…";
}

std::string svg_line(std::string_view style, double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<path class="{}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)", style, x1, y1, x2, y2);
}

std::string svg_text(std::string_view style, double x, double y, std::string_view text) {
  return fmt::format(R"(<text class="{}" x="{:.1f}" y="{:.1f}">{}</text>)", style, x, y, xml_escaped(text));
}

std::string svg_marker(size_t pen, double x, double y, double size, std::string_view tip) {
  return fmt::format(
      R"svg(<path class="point" transform="translate({:.1f} {:.1f})scale({})" d="{}"><title>{}</title></path>)svg",
      x, y, size, kMarkers.at(pen % kMarkers.size()), xml_escaped(tip));
}

std::string pen_group(size_t pen, std::string_view drawn) {
  return fmt::format("<g class=\"pen{}\">{}</g>\n", pen % kMarkers.size(), drawn);
}

std::vector<double> axis_values(const Chart& chart, bool on_x) {
  std::vector<double> values;
  for (const Series& series : chart.series) {
    for (const CurvePoint& point : series.points) values.push_back(on_x ? point.x : point.y);
  }
  for (const Mark& mark : chart.marks) {
    if (mark.on_x == on_x) values.push_back(mark.value);
  }
  return values;
}

std::string x_axis(const Axis& axis, const Scale& x, double bottom) {
  std::string out;
  for (const double tick : x.ticks()) {
    out += svg_line(tick == 0 ? "axis" : "grid", x(tick), kPlotTop, x(tick), bottom);
    out += svg_text("tick middle", x(tick), bottom + 16, tick_text(tick, axis.unit));
  }
  return out + svg_text("tick middle", (x(-INFINITY) + kPlotRight) / 2, bottom + 35,
                        shortened(axis.name, 40) + (x.is_log() ? " (log scale)" : ""));
}

// Puts each label on the first line, from `y` on in steps of `step`, where it covers no earlier one.
class LabelPlacer {
 public:
  std::string place(std::string_view label, double x, double y, double step, bool after_x = true) {
    const double width = text_width(label);
    const double left = std::clamp(after_x ? x : x - width, 0.0, std::max(0.0, kChartWidth - width));
    const auto covers = [&](const Box& box) {
      return left < box.right && box.left < left + width && std::abs(y - box.y) < 13;
    };
    for (int tries = 0; tries < 4; ++tries, y += step) {
      if (y < 10 || std::ranges::any_of(taken_, covers)) continue;
      taken_.push_back({left, left + width, y});
      return after_x ? svg_text("label", left, y, label) : svg_text("label end", left + width, y, label);
    }
    return "";
  }

 private:
  struct Box {
    double left, right, y;
  };
  std::vector<Box> taken_;
};

std::string series_svg(const Chart& chart, const Series& series, const Scale& x, const Scale& y) {
  std::string path;
  std::string markers;
  const double size = series.style == Series::Style::dots && series.points.size() < 200 ? 4.2
                      : series.points.size() > 40                                       ? 2
                                                                                        : 2.8;
  for (const CurvePoint& point : series.points) {
    path += fmt::format("{}{:.1f} {:.1f}", path.empty() ? 'M' : 'L', x(point.x), y(point.y));
    if (series.style == Series::Style::line) continue;
    markers += svg_marker(
        series.pen, x(point.x), y(point.y), size,
        joined({point.label, format_quantity(point.x, chart.x.unit), format_quantity(point.y, chart.y.unit)},
               " · "));
  }
  return pen_group(series.pen, series.style == Series::Style::dots
                                   ? markers
                                   : fmt::format(R"(<path class="trace" d="{}"/>{})", path, markers));
}

struct Drawing {
  std::string svg;
  double height = 0;
};

Drawing draw_plot(const Chart& chart) {
  constexpr double kBottom = 232;
  const Scale y(axis_values(chart, false), chart.y.unit, kBottom,
                kPlotTop + (std::ranges::any_of(chart.marks, &Mark::on_x) ? 30 : 8));
  double left = 0;
  for (const double tick : y.ticks())
    left = std::clamp(text_width(tick_text(tick, chart.y.unit)) + 22, left, 130.0);
  const Scale x(axis_values(chart, true), chart.x.unit, left, kPlotRight);
  std::string out = x_axis(chart.x, x, kBottom) + svg_line("axis", left, kBottom, kPlotRight, kBottom);
  for (const double tick : y.ticks()) {
    out += svg_line("grid", left, y(tick), kPlotRight, y(tick)) +
           svg_text("tick end", left - 6, y(tick) + 4, tick_text(tick, chart.y.unit));
  }
  out += fmt::format(R"svg(<g transform="rotate(-90)">{}</g>)svg",
                     svg_text("tick middle", -(kPlotTop + kBottom) / 2, 12,
                              shortened(chart.y.name, 26) + (y.is_log() ? " (log scale)" : "")));
  LabelPlacer placer;
  std::string labels;
  std::vector<Mark> marks = chart.marks;
  std::ranges::sort(marks, std::greater(), [](const Mark& mark) { return std::pair(mark.on_x, mark.value); });
  // Each line starts at its label. From the right, a label that would run into the last one steps down.
  double top = kPlotTop;
  double taken_from = INFINITY;
  for (const Mark& mark : marks) {
    const std::string label = shortened(mark.label, 30);
    if (!mark.on_x) {
      out += svg_line("level", left, y(mark.value), kPlotRight, y(mark.value));
      labels += placer.place(label, left + 4, y(mark.value) - 5, -13);
      continue;
    }
    const double at = x(mark.value);
    top = at + 5 > taken_from ? top + 14 : kPlotTop;
    taken_from = at - text_width(label);
    if (mark.interval) {
      out += fmt::format(R"(<path class="band" d="M{0:.1f} {1}H{2:.1f}V{3}H{0:.1f}z"/>)",
                         x(mark.interval->low), top, x(mark.interval->high), kBottom);
    }
    out += svg_line("mark", at, top, at, kBottom);
    labels += placer.place(label, at - 5, top + 9, 14, false);
  }
  for (const Series& series : chart.series) {
    out += series_svg(chart, series, x, y);
    if (series.style != Series::Style::dots || series.points.size() > 30) continue;
    for (const CurvePoint& point : series.points) {
      // The tip has the rest of "3: conv2d".
      const std::string label = shortened(point.label.substr(0, point.label.find(": ")), 18);
      labels += placer.place(label, x(point.x) + 7, y(point.y) + 4, 1);
    }
  }
  return {out + labels, kBottom + 42};
}

Drawing draw_bars(const Chart& chart) {
  double widest = 0;
  for (const std::string& category : chart.categories) widest = std::max(widest, text_width(category));
  // Long names stand above their bars.
  const bool above = widest > 100;
  const bool one_bar = chart.series.size() == 1;
  const double lane = one_bar ? 20 : 8;
  const double row = lane * static_cast<double>(chart.series.size()) + (above ? 22 : one_bar ? 0 : 7);
  const double bottom = kPlotTop + row * static_cast<double>(chart.categories.size()) + 4;
  std::vector<double> values = axis_values(chart, true);
  double room = 0;
  for (const CurvePoint& point : chart.series[0].points)
    room = one_bar ? std::clamp(text_width(point.label), room, 100.0) : 0;
  const double left = (above ? 14 : widest + 10) + (std::ranges::min(values) < 0 ? room : 0);
  const Scale x(values, chart.x.unit, left, kPlotRight - room, false);
  std::string out = x_axis(chart.x, x, bottom);
  for (const Mark& mark : chart.marks)
    out += svg_line("mark", x(mark.value), kPlotTop, x(mark.value), bottom);
  for (size_t index = 0; index < chart.categories.size(); ++index) {
    const double top = kPlotTop + row * static_cast<double>(index);
    const std::string name = shortened(chart.categories[index], 58);
    out += above ? svg_text("label", 2, top + 19, name)
                 : svg_text("label end", widest + 2, top + row / 2 + 4, name);
  }
  double offset = kPlotTop + lane / 2 + (above ? 20 : one_bar ? 0 : 3.5);
  for (const Series& series : chart.series) {
    std::string drawn;
    for (const CurvePoint& point : series.points) {
      const double y = offset + row * point.y;
      drawn += svg_line(one_bar ? "bar thick" : "bar", x(0), y, x(point.x), y);
      drawn += svg_marker(series.pen, x(point.x), y, one_bar ? 4.5 : 3.4,
                          joined({series.name, point.label}, " · "));
      if (one_bar)
        drawn += svg_text(point.x < 0 ? "label end" : "label", x(point.x) + (point.x < 0 ? -9 : 9), y + 4,
                          point.label);
    }
    out += pen_group(series.pen, drawn);
    offset += lane;
  }
  return {out, bottom + 42};
}

std::string legend_html(const Chart& chart) {
  std::string out;
  for (const Series& series : chart.series) {
    if (series.name.empty()) continue;
    const bool line = series.style != Series::Style::dots && chart.categories.empty();
    const std::string sample =
        (line ? svg_line("trace", 0, 6, 28, 6) : "") +
        (series.style == Series::Style::line ? "" : svg_marker(series.pen, 14, 6, 4, ""));
    out += fmt::format(R"(<li><svg viewBox="0 0 28 12" aria-hidden="true">{}</svg>{}</li>)",
                       pen_group(series.pen, sample), xml_escaped(series.name));
  }
  return out.empty() ? "" : "<ul class=\"legend\">" + out + "</ul>";
}

}  // namespace

std::string chart_html(const Chart& chart) {
  const Drawing drawing = chart.categories.empty() ? draw_plot(chart) : draw_bars(chart);
  return fmt::format(
      "<figure><h3>{0}</h3>\n<svg class=\"chart\" viewBox=\"0 0 {2} {3}\" role=\"img\" "
      "aria-label=\"{0}\">\n{4}</svg>"
      "{1}<figcaption>{5}</figcaption></figure>\n",
      xml_escaped(chart.title), legend_html(chart), kChartWidth, drawing.height, drawing.svg,
      xml_escaped(chart.caption));
}

std::string cores_svg(int64_t cores) {
  cores = std::min<int64_t>(cores, 1024);
  // About three times as wide as high, with full rows where the count allows.
  int64_t columns =
      std::min(cores, static_cast<int64_t>(std::ceil(std::sqrt(static_cast<double>(cores) * 3))));
  for (int64_t wider = columns; wider <= columns * 3 / 2; ++wider) {
    if (cores % wider == 0) columns = wider;
    if (cores % columns == 0) break;
  }
  std::string squares;
  for (int64_t core = 0; core < cores; ++core) {
    squares += fmt::format(R"(<rect x="{}" y="{}" width="8" height="8" rx="1.5"/>)", core % columns * 10,
                           core / columns * 10);
  }
  return fmt::format(R"(<svg class="cores" viewBox="-1 -1 {} {}" width="{}" aria-hidden="true">{}</svg>)",
                     columns * 10, ceil_div(cores, columns) * 10, columns * (cores <= 16 ? 44 : 20), squares);
}

}  // namespace archtune::reports
