#include <malloc.h>

#include <thread>

#include "support/numbers.h"
#include "tests/harness/gpu.h"
#include "vkbackend/ops/ops.h"

namespace archtune::testing {
namespace {

/// Runs y = x + x `executions` times, on a number of rows that keeps changing.
void double_rows(const Device& device, int executions, const std::function<void(int)>& after) {
  ComputeGraph graph(device);
  const SymInt rows = graph.add_symint("rows", {.min = 1, .max = 128});
  const Tensor x = graph.add_input("x", DType::f32, {rows, 10});
  graph.add_output("y", ops::add(graph, x, x));
  graph.prepare();
  for (int run = 0; run < executions; ++run) {
    const HostTensor input = HostTensor::random(DType::f32, {1 + run * 37 % 128, 10}, run);
    graph.set_input("x", input);
    graph.execute();
    std::vector<float> expected = input.floats();
    for (float& value : expected) value += value;
    ASSERT_EQ(graph.output("y").floats(), expected) << run;
    after(run);
  }
}

TEST(Memory, TenThousandExecutionsHoldNoMoreThanTheFirstThousand) {
  // The validation layer has books of its own.
  const ScopedVariables bare(Variables{{"VK_INSTANCE_LAYERS", ""}});
  const Device device = open_test_device();
  std::map<int, std::pair<int64_t, int64_t>> held;
  // Both runs have the same number of rows.
  constexpr int kEarly = 1023, kLate = kEarly + 71 * 128;
  double_rows(device, kLate + 1, [&](int run) {
    if (run == kEarly || run == kLate)
      held[run] = {mallinfo2().uordblks + mallinfo2().hblkhd, device.allocated_bytes()};
  });
  RecordProperty("host_growth", std::to_string(held[kLate].first - held[kEarly].first));
  // The smallest allocation, lost once a run, would come to 280 KiB.
  EXPECT_LT(held[kLate].first - held[kEarly].first, 64 * kKiB);
  EXPECT_EQ(held[kLate].second, held[kEarly].second);
}

TEST(Memory, TwoGraphsOnTwoThreadsGiveRightResults) {
  const std::jthread other(double_rows, test_device(), 1000, [](int) {});
  double_rows(test_device(), 1000, [](int) {});
}

}  // namespace
}  // namespace archtune::testing
