#include "tuner/search/space.h"

#include <algorithm>

#include "support/error.h"

namespace archtune {
namespace {

uint32_t hash_levels(std::span<const SearchSpace::Level> levels) {
  uint64_t hash = 0;
  for (const auto level : levels) hash = (hash + level + 1) * 0x9E3779B97F4A7C15ULL;
  return static_cast<uint32_t>(hash >> 32);
}

}  // namespace

SearchSpace::SearchSpace(std::vector<Axis> axes, std::vector<Level> levels)
    : axes_(std::move(axes)), levels_(std::move(levels)) {
  if (axes_.empty()) throw InputError("A search needs a parameter. Give it at least one.");
  for (const Axis& axis : axes_) {
    if (axis.values.size() > kMaxAxisValues) {
      throw InputError("Parameter '{}' has {} values, and the limit is {}. List fewer.", axis.name,
                       axis.values.size(), kMaxAxisValues);
    }
  }
  const size_t count = levels_.size() / axes_.size();
  if (count > kMaxSpaceSize) {
    throw InputError("The search space has {} settings, and the limit is {}. List fewer values.", count,
                     kMaxSpaceSize);
  }
  lookup_.reserve(count);
  for (size_t setting = 0; setting < count; ++setting) {
    lookup_.emplace_back(hash_levels(this->levels(setting)), setting);
  }
  std::sort(lookup_.begin(), lookup_.end());
}

std::optional<size_t> SearchSpace::find(std::span<const Level> wanted) const {
  const uint32_t hash = hash_levels(wanted);
  auto entry = std::lower_bound(lookup_.begin(), lookup_.end(), std::pair(hash, 0U));
  for (; entry != lookup_.end() && entry->first == hash; ++entry) {
    if (std::ranges::equal(levels(entry->second), wanted)) return entry->second;
  }
  return std::nullopt;
}

std::vector<size_t> SearchSpace::neighbours(size_t setting) const {
  constexpr int kReach = 32;  // Keeps a long axis from swamping the others.
  const auto home = levels(setting);
  std::vector<Level> moved(home.begin(), home.end());
  std::vector<size_t> found;
  const auto with_step = [&](size_t axis, int step, const auto& then) {
    const int level = home[axis] + step;
    if (step == 0 || level < 0 || level >= std::ssize(axes_[axis].values)) return;
    moved[axis] = static_cast<Level>(level);
    then();
    moved[axis] = home[axis];
  };
  const auto keep = [&] {
    if (const auto other = find(moved)) found.push_back(*other);
  };
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    for (int step = -kReach; step <= kReach; ++step) with_step(axis, step, keep);
    for (size_t second = 0; second < axis; ++second) {
      for (const int step : {-1, 1}) {
        with_step(axis, step, [&] {
          with_step(second, -1, keep);
          with_step(second, 1, keep);
        });
      }
    }
  }
  return found;
}

bool next_combination(std::span<SearchSpace::Level> levels, std::span<const size_t> counts) {
  for (size_t axis = levels.size(); axis-- > 0;) {
    if (++levels[axis] < counts[axis]) return true;
    levels[axis] = 0;
  }
  return false;
}

}  // namespace archtune
