// What a report says, apart from how it looks. Every string is plain text, which each renderer escapes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/profile.h"

namespace archtune::reports {

/// Adds colour and a symbol to what the text already says.
enum class Tone { plain, muted, good, bad, doubtful };

struct Cell {
  std::string text;
  Tone tone = Tone::plain;
  /// Smaller, such as a ratio.
  std::string detail;
};

struct Row {
  std::vector<Cell> cells;
  /// A remark on the whole row, such as why it has no value.
  std::string note;
};

struct Column {
  std::string title;
  bool numeric = false;
};

struct Table {
  std::string title;
  std::vector<Column> columns;
  std::vector<Row> rows;
};

struct Axis {
  std::string name, unit;
};

struct Series {
  enum class Style { curve, line, dots };
  std::string name;
  Style style = Style::curve;
  /// Picks the colour, the dashes and the marker.
  size_t pen = 0;
  std::vector<CurvePoint> points;
};

/// A line across the chart at a figure that was found.
struct Mark {
  bool on_x = true;
  double value = 0;
  std::string label;
  std::optional<Interval> interval;
};

struct Chart {
  std::string title, caption;
  Axis x, y;
  /// Where not empty, the chart has one bar row each: a point's x is its value, and its y indexes these.
  std::vector<std::string> categories;
  std::vector<Series> series;
  std::vector<Mark> marks;
};

struct Fact {
  std::string label, value, detail;
  Tone tone = Tone::plain;
};

struct Tier {
  std::string title;
  std::vector<Fact> facts;
};

/// The cores, what one holds, and the memory levels below them.
struct Diagram {
  int64_t cores = 0;
  Tier core;
  std::vector<Tier> levels;
};

/// Its parts are shown in this order, and empty ones are left out. Only HTML has charts.
struct Section {
  std::string title;
  std::string lead;
  std::optional<Diagram> diagram;
  std::vector<std::string> sentences;
  std::vector<Chart> charts;
  std::vector<Table> tables;
  /// Reference matter, which Markdown folds away.
  bool folded = false;
};

struct Page {
  std::string title, subtitle;
  /// The conclusion, if there is one.
  Cell verdict;
  std::vector<std::string> warnings;
  std::vector<Fact> headline;
  std::vector<Section> sections;
};

/// At most 80 columns wide.
std::string page_text(const Page& page);
/// Short enough for a pull-request comment: rows past that are counted, not shown.
std::string page_markdown(const Page& page);
/// One file with no script and no request.
std::string page_html(const Page& page);

/// Drops each column that holds nothing but dashes.
Table without_blank_columns(Table table);
/// The diagram for formats that cannot draw.
Table diagram_table(const Diagram& diagram);

}  // namespace archtune::reports
