#include <malloc.h>

#include <future>

#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

using ::testing::ElementsAre;

TEST(SymInts, ResizingNeitherAllocatesNorCompiles) {
  const ScratchDir cache;
  const Device device = open_test_device({.cache_dir = cache.path()});
  CheckedGraph graph(device);
  const SymInt length = graph.add_symint("length", {1, 128});
  const Tensor x = graph.input({length, 20});
  const std::string name = graph.keep(ops::softmax(graph, ops::matmul(graph, x, ops::transpose(x))));
  graph.prepare();
  const auto holdings = [&] {
    return std::pair{device.allocated_bytes(),
                     std::distance(std::filesystem::recursive_directory_iterator(cache.path()), {})};
  };
  const auto before = holdings();
  EXPECT_GT(before.second, 0);
  for (const int64_t value : {128, 7, 64, 1, 128}) {
    graph.set_symint(length, value);
    EXPECT_LE(graph.check(), 1e-5);
    EXPECT_THAT(graph.output(name).shape, ElementsAre(value, value));
    EXPECT_EQ(holdings(), before);
  }
  graph.set_symint(length, 129);
  EXPECT_THAT([&] { graph.execute(); }, throws_with<InputError>("outside its range of 1 to 128"));
  graph.set_symint(length, 5);
  EXPECT_THAT([&] { graph.execute(); }, throws_with<InputError>("set_input"));
}

TEST(SymInts, ANegativeSizeIsRefused) {
  ComputeGraph graph(test_device());
  const SymInt n = graph.add_symint("n", {0, 8});
  graph.add_output("y", ops::iota(graph, n - 2));
  graph.prepare();
  graph.set_symint(n, 1);
  EXPECT_THAT([&] { graph.execute(); }, throws_with<InputError>("negative"));
}

TEST(SymInts, APlanMayGiveEachRangeItsOwnKernel) {
  const Device device = open_layered_device(
      {.fault = Fault::wrong_output, .culprit = {.group = {64, 1, 1}}, .wrong_one_in = 1});
  CheckedGraph graph(device);
  const SymInt length = graph.add_symint("length", {1, 100});
  graph.keep(ops::silu(graph, graph.input({length})));
  const auto with = [](int64_t threads) {
    return KernelChoice{"quads", {{"threads", threads}, {"per_thread", 1}}};
  };
  Plan plan;
  stamp(plan.workloads[graph.name()], graph);
  plan.workloads[graph.name()].choice.nodes[graph.program().nodes[0].signature].ranges = {{10, with(64)},
                                                                                          {100, with(128)}};
  graph.prepare(plan);
  // Only the small range's kernel is spoiled, which shows where it runs.
  for (const int64_t value : {10, 11, 3, 100}) {
    graph.set_symint(length, value);
    EXPECT_EQ(graph.check() > 1e-5, value <= 10) << value;
  }
}

TEST(SymInts, AShaderSetsTheSizeOfTheNextExecution) {
  ComputeGraph graph(test_device());
  const SymInt count = graph.add_symint("count", {0, 8});
  const Tensor positive = ops::elementwise(graph, "greater", {graph.add_input("x", DType::f32, {9}), 0.0});
  graph.add_symint_result(count,
                          ops::reduce(graph, ops::cast(graph, positive, DType::i32), ops::Reduction::sum));
  graph.add_output("y", ops::iota(graph, count));
  graph.prepare();
  graph.set_input("x", floats({9}, {1, 0, 0, 1, 0, 0, 0, 0, 1}));
  graph.execute();
  EXPECT_EQ(graph.output("y").count(), 8);
  EXPECT_EQ(graph.symint(count), 3);
  graph.set_input("x", floats({9}, std::vector<float>(9, 1)));
  graph.execute();
  EXPECT_THAT(graph.output("y").floats(), ElementsAre(0, 1, 2));
  EXPECT_THAT([&] { graph.execute(); }, throws_with<InputError>("'count' is 9"));
}

TEST(CustomShader, TakesTensorsParamsAndSymIntsEvenWhereMemoryIsNotCoherent) {
  ComputeGraph graph(open_layered_device({.non_coherent = true}));
  const SymInt count = graph.add_symint("count", {1, 6});
  const ParamsBuffer factor = graph.add_params(DType::f32, {1});
  const ParamsBuffer total = graph.add_params(DType::f32, {1});
  const Tensor x = graph.add_input("x", DType::f32, {3, 2}, {.storage = Storage::texture2d});
  ops::custom(graph,
              {.name = "accumulate",
               .source = R"(#version 450
                 #include "kernel.glsl"
                 void main() {
                   float sum = at_y(0);
                   for (int i = 0; i < count; ++i) sum += at_factor(0) * at_x(address_x(i));
                   put_y(0, vec4(sum));
                 })",
               .inputs = {{"x", ops::transpose(x)}, {"factor", factor}},
               .sizes = {{"count", count}},
               .group_threads = 1},
              total);
  graph.prepare();
  graph.set_input("x", counting({3, 2}));
  graph.write(factor, floats({1}, {10}));
  graph.execute();
  EXPECT_THAT(graph.read(total).floats(), ElementsAre(150));
  graph.write(factor, floats({1}, {0.5}));
  graph.set_symint(count, 3);
  graph.execute();
  EXPECT_THAT(graph.read(total).floats(), ElementsAre(153));
}

TEST(CustomShader, ASizeMayHaveTheNameOfAHelpersVariable) {
  ComputeGraph graph(test_device());
  const Tensor y = graph.add_tensor(DType::f32, {4});
  ops::custom(graph,
              {.name = "sizes",
               .source = R"(#version 450
                 #include "kernel.glsl"
                 void main() { put_y(address_y(0), vec4(count, width, index, address)); })",
               .sizes = {{"count", 1}, {"width", 2}, {"index", 3}, {"address", 4}},
               .group_threads = 1},
              y);
  graph.add_output("y", y);
  graph.prepare();
  graph.execute();
  EXPECT_THAT(graph.output("y").floats(), ElementsAre(1, 2, 3, 4));
}

TEST(CustomShader, AMistakeNamesTheShader) {
  ComputeGraph graph(test_device());
  const ParamsBuffer y = graph.add_params(DType::f32, {1});
  EXPECT_THAT([&] { ops::custom(graph, {.name = "mine", .source = "x", .sizes = {{"a b", 1}}}, y); },
              throws_with<InputError>("identifier"));
  ops::custom(graph, {.name = "mine", .source = "#version 450\nvoid main() { oops; }"}, y);
  EXPECT_THAT([&] { graph.prepare(); }, throws_with<ShaderRejected>("mine"));
}

TEST(Barriers, StandOnlyBeforeANodeThatDependsOnAnother) {
  CheckedGraph graph;
  const Tensor x = graph.input({4, 8});
  std::vector<Tensor> branches;
  for (int row = 0; row < 3; ++row)
    graph.keep(branches.emplace_back(ops::softmax(graph, ops::slice(x, 0, row, row + 1))));
  graph.expect_right(0);
  EXPECT_EQ(graph.executable().stage_barriers(), 0);
  graph.keep(ops::concat(graph, branches, 0));
  graph.expect_right(0);
  EXPECT_EQ(graph.executable().stage_barriers(), 1);
}

TEST(Barriers, AReadBeforeAWriteSeesTheOldValuesThoughItsReaderComesLater) {
  CheckedGraph graph;
  const Tensor x = graph.given(counting({4}));
  const Tensor doubled = ops::mul(graph, x, 2.0);
  ops::copy_into(graph, graph.given(floats({1}, {100})), ops::slice(x, 0, 1, 3));
  EXPECT_THAT(graph.values_of(ops::add(graph, doubled, x)), ElementsAre(0, 102, 104, 9));
}

TEST(Memory, IntermediatesShareItByLifetime) {
  for (const Storage storage : kStorages) {
    CheckedGraph graph;
    Tensor x = graph.input({64, 64});
    for (int layer = 0; layer < 20; ++layer)
      x = ops::rms_norm(graph, ops::slice(x, 0, layer / 2 % 2, INT32_MAX));
    graph.keep(x);
    graph.prepare({}, {.storage = storage});
    EXPECT_EQ(graph.executable().memory().shared_bytes(), 2 * 64 * 64 * 4);
    EXPECT_LE(graph.check(), 1e-5);
  }
}

TEST(Memory, ReleasedConstantsAreFreedAndTheGraphStillRuns) {
  ComputeGraph graph(test_device());
  const Tensor x = graph.add_input("x", DType::f32, {1, 2});
  const Tensor bias = graph.add_constant(floats({2}, {10, 20}));
  graph.add_output("y", ops::add(graph, ops::linear(graph, x, counting({2, 2})), bias));
  graph.prepare();
  const std::weak_ptr constant = graph.block_of(bias).data;
  const std::weak_ptr weights = graph.program().nodes[0].op;
  graph.release_host_constants();
  EXPECT_TRUE(constant.expired() && weights.expired());
  graph.set_input("x", floats({1, 2}, {1, 2}));
  graph.execute();
  EXPECT_THAT(graph.output("y").floats(), ElementsAre(12, 28));
  EXPECT_THAT([&] { graph.prepare(); }, throws_with<InputError>("released"));
}

TEST(Memory, DoesNotGrowOverExecutionsOrGraphs) {
  const int64_t device_bytes = test_device().allocated_bytes();
  const auto heap_after = [](int graphs) {
    for (int round = 0; round < graphs; ++round) {
      ComputeGraph graph(test_device());
      const SymInt rows = graph.add_symint("rows", {1, 50});
      graph.add_output("y", ops::softmax(graph, graph.add_input("x", DType::f32, {rows, 1024})));
      graph.prepare();
      for (int64_t count = 1; count <= 50; ++count) {
        graph.set_input("x", HostTensor::zeros(DType::f32, {count, 1024}));
        graph.execute();
      }
    }
    return static_cast<int64_t>(mallinfo2().uordblks);
  };
  const int64_t warm = heap_after(3);
  // 500 executions, so this is under 200 bytes for each.
  EXPECT_LT(heap_after(10) - warm, 100000);
  EXPECT_EQ(test_device().allocated_bytes(), device_bytes);
}

TEST(Threads, TwoGraphsShareADevice) {
  const auto work = [&device = test_device()](int seed) {
    CheckedGraph graph(device, seed);
    graph.keep(ops::softmax(graph, ops::rms_norm(graph, graph.input({30 + seed, 50}))));
    graph.prepare();
    double worst = 0;
    for (int round = 0; round < 30; ++round) worst = std::max(worst, graph.check());
    return worst;
  };
  auto other = std::async(std::launch::async, work, 1);
  EXPECT_LE(work(2), 1e-5);
  EXPECT_LE(other.get(), 1e-5);
}

}  // namespace
}  // namespace archtune::testing
