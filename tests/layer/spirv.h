#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace archtune::testing {

/// The workgroup size that a compute shader declares, before specialization.
std::array<int64_t, 3> declared_group(const std::vector<uint32_t>& spirv);

/// A valid shader with the same interface, whose floating-point sums and products are wrong.
std::vector<uint32_t> with_wrong_arithmetic(std::vector<uint32_t> spirv);

}  // namespace archtune::testing
