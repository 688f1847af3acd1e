#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "reports/escape.h"
#include "reports/page.h"
#include "reports/style.h"
#include "reports/svg.h"

namespace archtune::reports {
namespace {

std::string_view tone_class(Tone tone) {
  return std::array<std::string_view, 5>{"", "muted", "good", "bad", "doubtful"}.at(
      static_cast<size_t>(tone));
}

/// Nothing for empty text.
std::string element(std::string_view tag, std::string_view text, std::string_view style = "") {
  if (text.empty()) return "";
  return fmt::format("<{0}{1}>{2}</{0}>", tag, style.empty() ? "" : fmt::format(" class=\"{}\"", style),
                     xml_escaped(text));
}

std::string facts_html(const std::vector<Fact>& facts, std::string_view style) {
  std::string out;
  for (const Fact& fact : facts) {
    out +=
        fmt::format("<div>{}{}{}</div>", element("dt", fact.label),
                    element("dd", fact.value, tone_class(fact.tone)), element("dd", fact.detail, "detail"));
  }
  return out.empty() ? "" : fmt::format("<dl class=\"{}\">{}</dl>\n", style, out);
}

std::string diagram_html(const Diagram& diagram) {
  std::string out =
      fmt::format(R"(<div class="diagram"><div class="tier top"><div>{}{}</div>{}</div>)",
                  element("h3", diagram.core.title), diagram.cores > 0 ? cores_svg(diagram.cores) : "",
                  facts_html(diagram.core.facts, "facts"));
  for (size_t index = 0; index < diagram.levels.size(); ++index) {
    // A level is wider, as it is larger, than the one above it.
    out += fmt::format(R"(<div class="link"></div><div class="tier" style="--inset:{}">{}{}</div>)",
                       (diagram.levels.size() - 1 - index) * 24 / diagram.levels.size(),
                       element("h3", diagram.levels[index].title),
                       facts_html(diagram.levels[index].facts, "facts"));
  }
  return out + "</div>\n";
}

void add_html_table(std::string& out, const Table& table) {
  // On a phone a table becomes a list, where figures need their column's title beside them.
  const bool one_figure = std::ranges::count(table.columns, true, &Column::numeric) == 1;
  std::vector<std::string> cell_tags;
  cell_tags.reserve(table.columns.size());
  out += fmt::format(R"(<div class="table{}">{}<table><thead><tr>)", one_figure ? " plain" : "",
                     element("h3", table.title));
  for (const Column& column : table.columns) {
    cell_tags.push_back(column.numeric
                            ? fmt::format(R"(<td class="number" title="{}">)", xml_escaped(column.title))
                            : "<td>");
    out += fmt::format(R"(<th scope="col"{}>{}</th>)", column.numeric ? " class=\"number\"" : "",
                       xml_escaped(column.title));
  }
  out += "</tr></thead>\n";
  for (const Row& row : table.rows) {
    out += "<tbody><tr>";
    for (size_t index = 0; index < row.cells.size(); ++index) {
      const Cell& cell = row.cells[index];
      out += index == 0 ? "<th scope=\"row\">" : cell_tags[index];
      out += cell.tone == Tone::plain ? xml_escaped(cell.text)
                                      : element("span", cell.text, tone_class(cell.tone));
      out += element("small", cell.detail) + (index == 0 ? "</th>" : "</td>");
    }
    if (!row.note.empty())
      out += fmt::format(R"(</tr><tr class="note"><td colspan="{}">{}</td>)", row.cells.size(),
                         xml_escaped(row.note));
    out += "</tr></tbody>\n";
  }
  out += "</table></div>\n";
}

void add_html_section(std::string& out, const Section& section, size_t number) {
  out += fmt::format("<section id=\"s{}\">{}{}\n", number, element("h2", section.title),
                     element("p", section.lead, "lead"));
  if (section.diagram) out += diagram_html(*section.diagram);
  std::string items;
  for (const std::string_view sentence : section.sentences) {
    // What comes before a colon is the point, and the rest is why.
    const size_t point = sentence.find(':') + 1;
    items += fmt::format("<li>{}{}</li>", element("strong", sentence.substr(0, point)),
                         xml_escaped(sentence.substr(point)));
  }
  if (!items.empty()) out += "<ul class=\"advice\">" + items + "</ul>\n";
  std::string charts;
  for (const Chart& chart : section.charts) charts += chart_html(chart);
  if (!charts.empty()) out += "<div class=\"charts\">" + charts + "</div>\n";
  for (const Table& table : section.tables) add_html_table(out, table);
  out += "</section>\n";
}

}  // namespace

std::string page_html(const Page& page) {
  std::string out = fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>{0} · archtune</title>
<style>{1}</style></head>
<body><header><p class="brand">archtune</p><h1>{0}</h1>{2}
)",
                                xml_escaped(page.title), kReportStyle, element("p", page.subtitle, "lead"));
  if (!page.verdict.text.empty()) {
    out += fmt::format("<p class=\"verdict\">{} {}</p>\n",
                       element("strong", page.verdict.text, tone_class(page.verdict.tone)),
                       xml_escaped(page.verdict.detail));
  }
  for (const std::string& warning : page.warnings) out += element("p", warning, "warning");
  out += facts_html(page.headline, "headline") + "<nav>";
  for (size_t index = 0; page.sections.size() > 2 && index < page.sections.size(); ++index) {
    out += fmt::format("<a href=\"#s{}\">{}</a>", index, xml_escaped(page.sections[index].title));
  }
  out += "</nav></header><main>\n";
  for (size_t index = 0; index < page.sections.size(); ++index)
    add_html_section(out, page.sections[index], index);
  out += "</main></body></html>\n";
  return out;
}

}  // namespace archtune::reports
