#include "tuner/graph/neighbours.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "tuner/trials/trial_log.h"
#include "vkbackend/graph/op.h"

namespace archtune {
namespace {

std::string family_of(const Node& node) {
  return node.op->name() + " " + std::string(name_of(node.output.dtype));
}

Extents coordinates_of(const Node& node, SymValues sizes) {
  Extents all = extents_at(node.output.shape, sizes);
  for (const Tensor& input : node.inputs)
    std::ranges::copy(extents_at(input.shape, sizes), std::back_inserter(all));
  all.push_back(node.op->constant_bytes());
  return all;
}

}  // namespace

Neighbours::Neighbours(const std::filesystem::path& dir) : journal_(dir.empty() ? dir : dir / "winners.log") {
  for (const Journal::Record& record : journal_.read()) {
    if (record.size() < 3) continue;
    Extents coordinates;
    for (const std::string& text : std::span(record).subspan(2))
      coordinates.push_back(std::strtoll(text.c_str(), nullptr, 10));
    winners_[record[0]][coordinates] = parse_choice(record[1]);
  }
}

std::vector<KernelChoice> Neighbours::nearest(const Node& node, SymValues sizes) const {
  const auto family = winners_.find(family_of(node));
  if (family == winners_.end()) return {};
  const Extents here = coordinates_of(node, sizes);
  std::multimap<double, KernelChoice> by_distance;
  for (const auto& [there, winner] : family->second) {
    if (there.size() != here.size()) continue;
    double distance = 0;
    for (size_t axis = 0; axis < here.size(); ++axis)
      distance += std::abs(std::log1p(here[axis]) - std::log1p(there[axis]));
    by_distance.emplace(distance, winner);
  }
  std::vector<KernelChoice> choices;
  choices.reserve(by_distance.size());
  for (const auto& [distance, winner] : by_distance) choices.push_back(winner);
  return choices;
}

void Neighbours::add(const Node& node, SymValues sizes, const KernelChoice& winner) {
  const Extents coordinates = coordinates_of(node, sizes);
  if (std::exchange(winners_[family_of(node)][coordinates], winner) == winner) return;
  Journal::Record record{family_of(node), winner.text()};
  for (const int64_t coordinate : coordinates) record.push_back(std::to_string(coordinate));
  journal_.append(record);
}

}  // namespace archtune
