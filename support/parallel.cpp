#include "support/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace archtune {

void parallel_for(size_t count, const std::function<void(size_t)>& body) {
  std::atomic<size_t> next = 0;
  const auto drain = [&] {
    for (size_t index = next++; index < count; index = next++) body(index);
  };
  // Asking takes a system call.
  static const size_t cores = std::thread::hardware_concurrency();
  std::vector<std::future<void>> workers;
  while (workers.size() + 1 < std::min(count, cores)) {
    workers.push_back(std::async(std::launch::async, drain));
  }
  drain();
  for (auto& worker : workers) worker.get();
}

}  // namespace archtune
