#pragma once

#include <cstddef>
#include <functional>

namespace archtune {

/// Calls `body(0)` to `body(count - 1)` across the CPU's cores, then rethrows the first exception.
void parallel_for(size_t count, const std::function<void(size_t)>& body);

}  // namespace archtune
