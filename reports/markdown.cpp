#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "reports/escape.h"
#include "reports/metrics.h"
#include "reports/page.h"

namespace archtune::reports {
namespace {

// GitHub refuses a comment of more than 65,536 characters. Past this many, nothing more is begun.
constexpr size_t kCommentBudget = 56'000;

std::string markdown(std::string_view text) {
  const std::string_view start = text_start(text, 400);
  return markdown_escaped(start) + (start.size() < text.size() ? "..." : "");
}

std::string markdown_cell(const Cell& cell) {
  constexpr std::array kSigns{"", "", "🟢 ", "🔴 ", "🟡 "};
  const std::string text = kSigns.at(static_cast<size_t>(cell.tone)) + markdown(cell.text);
  return cell.detail.empty() ? text : fmt::format("{} ({})", text, markdown(cell.detail));
}

/// Returns how many rows did not fit.
size_t add_markdown_table(std::string& out, const Table& table) {
  if (out.size() > kCommentBudget) return table.rows.size();
  const bool notes = std::ranges::any_of(table.rows, [](const Row& row) { return !row.note.empty(); });
  if (!table.title.empty()) out += fmt::format("#### {}\n\n", markdown(table.title));
  for (const Column& column : table.columns) out += fmt::format("| {} ", markdown(column.title));
  out += notes ? "| Note |\n" : "|\n";
  for (const Column& column : table.columns) out += column.numeric ? "|--:" : "|---";
  out += notes ? "|---|\n" : "|\n";
  size_t shown = 0;
  for (; shown < table.rows.size() && out.size() <= kCommentBudget; ++shown) {
    for (const Cell& cell : table.rows[shown].cells) out += fmt::format("| {} ", markdown_cell(cell));
    out += notes ? fmt::format("| {} |\n", markdown(table.rows[shown].note)) : "|\n";
  }
  out += '\n';
  return table.rows.size() - shown;
}

}  // namespace

std::string page_markdown(const Page& page) {
  std::string out = fmt::format("## {}\n\n", markdown(page.title));
  if (!page.verdict.text.empty()) {
    out += fmt::format("**{}** {}\n\n", markdown_cell({page.verdict.text, page.verdict.tone}),
                       markdown(page.verdict.detail));
  }
  // The tag keeps a driver's name from starting a list or a heading.
  if (!page.subtitle.empty()) out += fmt::format("<sub>{}</sub>\n\n", markdown(page.subtitle));
  for (const std::string& warning : page.warnings) out += fmt::format("> ⚠️ {}\n\n", markdown(warning));
  Table headline{.rows = {{}}};
  for (const Fact& fact : page.headline) {
    headline.columns.push_back({fact.label, true});
    headline.rows[0].cells.push_back({fact.value});
  }
  size_t left_out = page.headline.empty() ? 0 : add_markdown_table(out, headline);
  for (const Section& section : page.sections) {
    if (!section.diagram && section.sentences.empty() && section.tables.empty()) continue;
    const bool begun = out.size() <= kCommentBudget;
    if (begun) {
      out += section.folded ? fmt::format("<details><summary>{}</summary>\n\n",
                                          xml_escaped(text_start(section.title, 400)))
                            : fmt::format("### {}\n\n", markdown(section.title));
      if (!section.lead.empty()) out += markdown(section.lead) + "\n\n";
      if (section.diagram) left_out += add_markdown_table(out, diagram_table(*section.diagram));
      for (const std::string& sentence : section.sentences) out += fmt::format("- {}\n", markdown(sentence));
      if (!section.sentences.empty()) out += '\n';
    }
    for (const Table& table : section.tables) left_out += add_markdown_table(out, table);
    if (begun && section.folded) out += "</details>\n\n";
  }
  if (left_out > 0) {
    out += fmt::format("_Left out, to fit a comment: {}. HTML and CSV have them all._\n\n",
                       counted(left_out, "row"));
  }
  out.pop_back();
  return out;
}

}  // namespace archtune::reports
