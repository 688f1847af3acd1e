#include "vkbackend/graph/prepack.h"

#include <algorithm>

#include "support/numbers.h"
#include "support/parallel.h"

namespace archtune {

void run_prepack(const Device& device, std::span<const PrepackNode> nodes) {
  constexpr int64_t kBatchBytes = 64 * kMiB;
  // Enough for any texel, and for parallel writers not to share a cache line.
  constexpr int64_t kAlignment = 256;
  const auto room_for = [](const PrepackNode& node) {
    return round_up(size_of(node.targets.front()), kAlignment);
  };
  if (nodes.empty()) return;
  int64_t total = 0;
  int64_t largest = 0;
  for (const PrepackNode& node : nodes) {
    total += room_for(node);
    largest = std::max(largest, room_for(node));
  }
  const Buffer mapped(device, std::max(largest, std::min(total, kBatchBytes)), MemoryUse::upload);

  while (!nodes.empty()) {
    std::vector<Staging> batch;
    for (int64_t used = 0;
         batch.size() < nodes.size() && used + room_for(nodes[batch.size()]) <= mapped.size();) {
      const PrepackNode& node = nodes[batch.size()];
      batch.emplace_back(mapped.slice(used, room_for(node)), node.targets.front(), MemoryUse::upload);
      used += room_for(node);
    }
    parallel_for(batch.size(), [&](size_t index) {
      batch[index].write([&](std::span<std::byte> bytes) {
        std::ranges::fill(bytes, std::byte{});
        nodes[index].pack(bytes);
      });
    });
    run_once(device, [&](Commands& commands) {
      for (const Staging& staging : batch) staging.record(commands);
      commands.full_barrier();
      for (const PrepackNode& node : nodes.first(batch.size())) {
        for (const Resource& copy : std::span(node.targets).subspan(1))
          commands.copy(node.targets.front(), copy);
      }
    });
    nodes = nodes.subspan(batch.size());
  }
}

}  // namespace archtune
