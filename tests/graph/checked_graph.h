#pragma once

#include <random>

#include "support/error.h"
#include "tests/harness/layer.h"
#include "vkbackend/ops/ops.h"
#include "workloads/reference.h"

namespace archtune::testing {

/// A graph that names its own inputs and outputs, and checks itself against the CPU reference.
class CheckedGraph : public ComputeGraph {
 public:
  explicit CheckedGraph(const Device& device = test_device(), uint64_t seed = 1)
      : ComputeGraph(device), random_(seed) {}

  /// It gets new random values at each check.
  Tensor input(const Shape& shape, DType dtype = DType::f32, const TensorOptions& options = {});
  Tensor given(const HostTensor& values, const TensorOptions& options = {});
  /// Gives the output's name.
  std::string keep(const Tensor& tensor);

  /// Prepares with a random storage and a random setting of a random variant for each node. Node i takes its
  /// `variant`-th, modulo their number, if that is given.
  void prepare_at_random(std::optional<size_t> variant = std::nullopt);
  /// The error at the current sizes.
  double check();
  /// Checks the default kernels, then `rounds` random ones that go through the variants in turn. The
  /// tolerance is one op's.
  void expect_right(int rounds = 2);
  /// Runs the default kernels, and gives one tensor's values.
  std::vector<float> values_of(const Tensor& tensor);

  /// From `low` to `high`, both included.
  int64_t draw(int64_t low, int64_t high) { return low + static_cast<int64_t>(random_() % (high - low + 1)); }
  std::string choices() const;

 private:
  std::mt19937_64 random_;
  std::map<std::string, HostTensor> given_;
  int names_ = 0;
};

HostTensor floats(Extents shape, const std::vector<float>& values, DType dtype = DType::f32);
HostTensor integers(Extents shape, const std::vector<int32_t>& values, DType dtype = DType::i32);
/// 0, 1, 2... in row-major order.
HostTensor counting(const Extents& shape, DType dtype = DType::f32);

/// How many seeds a random test tries: `usual`, or ARCHTUNE_TEST_SEEDS for a longer hunt.
int seeds(int usual);

}  // namespace archtune::testing
