#include <algorithm>
#include <numeric>

#include "reports/escape.h"
#include "reports/metrics.h"
#include "reports/page.h"

namespace archtune::reports {
namespace {

constexpr size_t kTerminalWidth = 80;
constexpr size_t kGap = 2;
using Lines = std::vector<std::string>;

// Breaks at a space, else after punctuation, since signatures have no spaces, else anywhere.
Lines wrapped(std::string_view raw, size_t width) {
  const std::string clean = printable(raw);
  Lines lines;
  for (std::string_view rest = clean; !rest.empty();) {
    std::string_view line = text_start(rest, width);
    if (line.size() < rest.size() && rest[line.size()] != ' ') {
      size_t last = line.rfind(' ');
      const bool next_word_fits =
          last != std::string_view::npos && std::min(rest.find(' ', last + 1), rest.size()) - last <= width;
      if (!next_word_fits) last = line.find_last_of(",.-");
      if (last != std::string_view::npos) line = line.substr(0, last + 1);
    }
    rest.remove_prefix(std::min(rest.find_first_not_of(' ', line.size()), rest.size()));
    lines.emplace_back(line.substr(0, line.find_last_not_of(' ') + 1));
  }
  return lines;
}

void add_paragraph(std::string& out, std::string_view text, std::string prefix = "") {
  for (const std::string& line : wrapped(text, kTerminalWidth - prefix.size())) {
    out += prefix + line + '\n';
    prefix.assign(prefix.size(), ' ');
  }
}

std::string cell_text(const Cell& cell) {
  return cell.detail.empty() ? cell.text : cell.text + " (" + cell.detail + ")";
}

// A detail that does not fit beside the text goes below it.
Lines cell_lines(const Cell& cell, size_t width) {
  Lines lines = wrapped(cell_text(cell), width);
  if (lines.size() < 2 || cell.detail.empty()) return lines;
  lines = wrapped(cell.text, width);
  std::ranges::move(wrapped("(" + cell.detail + ")", width), std::back_inserter(lines));
  return lines;
}

struct TextColumn {
  size_t index = 0;
  size_t width = 0;
  /// What it takes for no cell to wrap.
  size_t wanted = 0;
};

size_t total_width(const std::vector<TextColumn>& columns) {
  return std::accumulate(columns.begin(), columns.end(), size_t{0},
                         [](size_t sum, const TextColumn& column) { return sum + kGap + column.width; });
}

// Columns that do not fit go on in a further panel, which repeats the first.
std::vector<std::vector<TextColumn>> lay_out(const Table& table) {
  std::vector<std::vector<TextColumn>> panels(1);
  for (size_t index = 0; index < table.columns.size(); ++index) {
    const size_t title = text_length(table.columns[index].title);
    size_t longest = std::min<size_t>(title, 10);
    size_t wanted = title;
    for (const Row& row : table.rows) {
      const Cell& cell = row.cells[index];
      longest = std::max({longest, text_length(cell.text), text_length(cell.detail) + 2});
      wanted = std::max(wanted, text_length(cell_text(cell)));
    }
    const TextColumn column{index, std::clamp<size_t>(longest, 1, index == 0 ? 28 : 22), wanted};
    if (total_width(panels.back()) + kGap + column.width > kTerminalWidth) panels.push_back({panels[0][0]});
    panels.back().push_back(column);
  }
  for (auto& panel : panels) {
    // Figures get the spare room before the names do.
    for (auto column = panel.rbegin(); column != panel.rend(); ++column) {
      column->width =
          std::clamp(column->wanted, column->width, column->width + kTerminalWidth - total_width(panel));
    }
  }
  return panels;
}

void add_text_row(std::string& out, const Table& table, const std::vector<TextColumn>& panel,
                  const std::vector<Cell>& cells) {
  Lines lines;
  size_t start = kGap;
  for (const TextColumn& column : panel) {
    const Lines parts = cell_lines(cells[column.index], column.width);
    lines.resize(std::max(lines.size(), parts.size()));
    for (size_t i = 0; i < parts.size(); ++i) {
      const size_t indent = table.columns[column.index].numeric ? column.width - text_length(parts[i]) : 0;
      lines[i].append(start + indent - text_length(lines[i]), ' ').append(parts[i]);
    }
    start += column.width + kGap;
  }
  for (const std::string& line : lines) out += line + '\n';
}

void add_text_table(std::string& out, const Table& table) {
  std::vector<Cell> titles;
  titles.reserve(table.columns.size());
  for (const Column& column : table.columns) titles.push_back({column.title});
  const auto panels = lay_out(table);
  for (const auto& panel : panels) {
    if (!out.ends_with("-\n") || !table.title.empty()) out += '\n';
    add_paragraph(out, table.title);
    add_text_row(out, table, panel, titles);
    for (const Row& row : table.rows) {
      add_text_row(out, table, panel, row.cells);
      if (&panel == &panels.front()) add_paragraph(out, row.note, "      ");
    }
  }
}

}  // namespace

std::string page_text(const Page& page) {
  std::string out;
  add_paragraph(out, page.title);
  add_paragraph(out, page.subtitle);
  if (!page.verdict.text.empty()) add_paragraph(out += '\n', page.verdict.text);
  add_paragraph(out, page.verdict.detail);
  for (const std::string& warning : page.warnings) add_paragraph(out, warning, "! ");
  Table headline{.columns = {{""}, {"", true}, {""}}};
  for (const Fact& fact : page.headline)
    headline.rows.push_back({{{fact.label}, {fact.value}, {fact.detail}}});
  if (!headline.rows.empty()) add_text_table(out, headline);
  for (const Section& section : page.sections) {
    if (!section.diagram && section.sentences.empty() && section.tables.empty()) continue;
    add_paragraph(out += '\n', section.title);
    out.append(std::min(text_length(section.title), kTerminalWidth), '-') += '\n';
    add_paragraph(out, section.lead);
    if (section.diagram) add_text_table(out, diagram_table(*section.diagram));
    for (const std::string& sentence : section.sentences) add_paragraph(out, sentence, "  - ");
    for (const Table& table : section.tables) add_text_table(out, table);
  }
  return out;
}

}  // namespace archtune::reports
