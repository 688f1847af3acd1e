#include "reports/page.h"

#include <algorithm>

#include "reports/metrics.h"

namespace archtune::reports {

Table without_blank_columns(Table table) {
  for (auto column = std::ssize(table.columns) - 1; column > 0; --column) {
    const auto blank = [&](const Row& row) {
      return row.cells[column].text.empty() || row.cells[column].text == "-";
    };
    if (!std::ranges::all_of(table.rows, blank)) continue;
    table.columns.erase(table.columns.begin() + column);
    for (Row& row : table.rows) row.cells.erase(row.cells.begin() + column);
  }
  return table;
}

Table diagram_table(const Diagram& diagram) {
  Table table{.columns = {{""}, {""}}};
  std::vector<Tier> tiers = diagram.levels;
  tiers.insert(tiers.begin(), diagram.core);
  for (const Tier& tier : tiers) {
    std::vector<std::string> facts;
    facts.reserve(tier.facts.size());
    for (const Fact& fact : tier.facts) facts.push_back(fact.label + " " + fact.value);
    table.rows.push_back({{{tier.title}, {joined(facts, ", ")}}});
  }
  return table;
}

}  // namespace archtune::reports
