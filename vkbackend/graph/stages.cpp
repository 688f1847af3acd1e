#include "vkbackend/graph/stages.h"

#include <algorithm>
#include <numeric>

#include "support/numbers.h"

namespace archtune {
namespace {

/// Occupied ranges, from start to end, with neighbours merged.
using Occupied = std::map<int64_t, int64_t>;

void occupy(Occupied& occupied, int64_t start, int64_t end) {
  if (const auto after = occupied.find(end); after != occupied.end()) {
    end = after->second;
    occupied.erase(after);
  }
  const auto next = occupied.lower_bound(start);
  if (next != occupied.begin() && std::prev(next)->second == start) start = std::prev(next)->first;
  occupied[start] = end;
}

}  // namespace

std::vector<int> assign_stages(const Program& program) {
  std::vector<int> last_read(program.blocks.size(), -1);
  std::vector<int> last_write(program.blocks.size(), -1);
  std::vector<int> stages;
  stages.reserve(program.nodes.size());
  int stage = 0;
  for (const Node& node : program.nodes) {
    const auto reads = node.reads();
    const int written = node.output.block;
    if (last_read[written] == stage || last_write[written] == stage ||
        std::ranges::any_of(reads,
                            [&](const Tensor* tensor) { return last_write[tensor->block] == stage; })) {
      ++stage;
    }
    for (const Tensor* tensor : reads) last_read[tensor->block] = stage;
    last_write[written] = stage;
    stages.push_back(stage);
  }
  return stages;
}

std::vector<int64_t> pack_lifetimes(std::span<const Lifetime> lifetimes, int64_t chunk_bytes) {
  // Largest first, each at the lowest offset that is free for all of its life.
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater<>(), [&](size_t index) { return lifetimes[index].bytes; });
  std::vector<Occupied> stages;
  std::vector<int64_t> offsets(lifetimes.size());
  for (const size_t index : order) {
    const auto& [bytes, first, last] = lifetimes[index];
    stages.resize(std::max<size_t>(stages.size(), last + 1));
    int64_t offset = 0;
    for (int64_t tried = -1; tried != offset;) {
      tried = offset;
      if (offset % chunk_bytes + bytes > chunk_bytes) offset = round_up(offset, chunk_bytes);
      for (int stage = first; stage <= last; ++stage) {
        const auto after = stages[stage].lower_bound(offset + bytes);
        if (after != stages[stage].begin()) offset = std::max(offset, std::prev(after)->second);
      }
    }
    for (int stage = first; stage <= last; ++stage) occupy(stages[stage], offset, offset + bytes);
    offsets[index] = offset;
  }
  return offsets;
}

}  // namespace archtune
