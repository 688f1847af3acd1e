#include "support/error.h"
#include "support/files.h"
#include "tests/harness/child.h"
#include "tests/harness/layer.h"
#include "tests/harness/python.h"
#include "tuner/graph/neighbours.h"
#include "tuner/trials/trial_log.h"
#include "tuner/tuner.h"
#include "vkbackend/ops/ops.h"
#include "workloads/reference.h"

namespace archtune::testing {
namespace {
using ::testing::HasSubstr;

Profile profile_with(const std::map<std::string, double>& figures) {
  Profile profile;
  for (const auto& [name, value] : figures) profile.metrics[name] = {.value = value};
  return profile;
}

Tensor doubled(ComputeGraph& graph, const Tensor& x) {
  return ops::apply(graph, {"add", "{0} + {1}", x.dtype, {x, x}});
}

ComputeGraph doubling_graph(const Device& device, const Shape& shape, DType dtype = DType::f32) {
  ComputeGraph graph(device);
  graph.add_output("y", doubled(graph, graph.add_input("x", dtype, shape)));
  return graph;
}

Tensor int4_layer(ComputeGraph& graph, const Tensor& x, int64_t n, uint64_t seed = 1) {
  return ops::linear_q4(graph, x,
                        Q4Weights::quantize(HostTensor::random(DType::f32, {n, x.shape.back().max()}, seed)));
}

const NodeChoice& only_node(const Plan& plan) {
  return plan.workloads.begin()->second.choice.nodes.begin()->second;
}

TEST(Prediction, ABandwidthBoundGraphMovesToTheFasterStorage) {
  const ComputeGraph graph = doubling_graph(test_device(), {4096, 4096});
  const auto storage_with = [&](double buffer, double texture) {
    const Profile profile = profile_with({{"compute.fp32", 1e13},
                                          {"core.count", 64},
                                          {"buffer.read_bandwidth", buffer},
                                          {"texture2d.read_bandwidth", texture}});
    const Tuning tuning = Tuner(test_device(), profile).tune(graph, {.trials = 0});
    EXPECT_EQ(tuning.entry.choice.inputs.at("x"), tuning.entry.choice.nodes.begin()->second.storage);
    // 128 MiB at the faster rate, and a little for the rest.
    EXPECT_NEAR(tuning.entry.time * std::max(buffer, texture) / (1 << 27), 1.1, 0.1);
    EXPECT_THAT(summary_text(tuning, true),
                HasSubstr(texture > buffer ? "texture2d.read_bandwidth 400" : "buffer.read_bandwidth 400"));
    return tuning.entry.choice.inputs.at("x");
  };
  EXPECT_EQ(storage_with(2e11, 4e11), Storage::texture2d);
  EXPECT_EQ(storage_with(4e11, 2e11), Storage::buffer);
}

TEST(Prediction, MoreCoresGetSmallerTilesAndMoreSplits) {
  const auto choice_with = [&](double cores, int64_t m, int64_t n, int64_t k) {
    ComputeGraph graph(test_device());
    graph.add_output("y", int4_layer(graph, graph.add_input("x", DType::f32, {m, k}), n));
    const Profile profile = profile_with({{"core.count", cores}, {"warp.size", 32}});
    return only_node(Tuner(test_device(), profile).predict(graph)).ranges.at(0).kernel.parameters;
  };
  const auto tile_area = [](const Setting& setting) { return setting.at("rows") * setting.at("columns"); };
  EXPECT_GT(tile_area(choice_with(2, 512, 512, 64)), tile_area(choice_with(256, 512, 512, 64)));
  EXPECT_LT(choice_with(2, 256, 256, 4096).at("split"), choice_with(256, 256, 256, 4096).at("split"));
}

TEST(GraphSearch, StepsThatMagnifyRoundingFailNoKernel) {
  ComputeGraph graph(open_test_device({.cache_dir = ""}));
  const Tensor x = graph.add_input("x", DType::f32, {3, 96});
  const auto magnified = [&](const Tensor& sum) { return ops::elementwise(graph, "mul", {sum, 1e6}); };
  graph.add_output("a", ops::cast(graph, magnified(int4_layer(graph, x, 33)), DType::i32));
  graph.add_output(
      "b",
      ops::elementwise(graph, "sin",
                       {magnified(ops::mul(graph, int4_layer(graph, x, 8), int4_layer(graph, x, 8, 2)))}));
  graph.add_output("c", ops::elementwise(graph, "fmod", {magnified(x), 1.0}));
  const Tuning tuning = Tuner(graph.device(), {}, {.storage = Storage::texture2d}).tune(graph, {.trials = 2});
  ASSERT_EQ(tuning.kernels.size(), 3);
  for (const auto& kernel : tuning.kernels)
    EXPECT_THAT(kernel.trials,
                ::testing::AllOf(::testing::SizeIs(2),
                                 ::testing::Each(::testing::Field(&Trial::status, TrialStatus::timed))));
}

TEST(GraphSearch, LeavesANodeOfTheUsersOwnGlslAlone) {
  ComputeGraph graph(test_device());
  const Tensor ones = graph.add_tensor(DType::f32, {4});
  ops::custom(graph,
              {.name = "ones",
               .source = "#version 450\n#include \"kernel.glsl\"\nvoid main() { put_y(0, vec4(1)); }",
               .group_threads = 1,
               .groups = 1},
              ones);
  graph.add_output("y", doubled(graph, ones));
  EXPECT_EQ(graph.prepare(Tuner(test_device(), {}).search(graph, {.trials = 2})).default_nodes, 0);
  graph.execute();
  EXPECT_THAT(graph.output("y").floats(), ::testing::ElementsAre(2, 2, 2, 2));
}

TEST(GraphSearch, GoesOnIfTheDriverRejectsThePlainestKernel) {
  const ComputeGraph healthy = doubling_graph(test_device(), {64, 64});
  const Node& node = healthy.program().nodes[0];
  const OpContext context{test_device(), healthy.program(), node, {}};
  const int64_t threads = plainest_choice(node.op->variants(context)).parameters.at("threads");
  const Device device = open_layered_device(
      {.fault = Fault::reject_pipeline, .culprit = {.group = {threads, 1, 1}}}, {.cache_dir = ""});
  const Plan plan = Tuner(device, {}).search(doubling_graph(device, {64, 64}), {.trials = 7});
  EXPECT_NE(only_node(plan).ranges.at(0).kernel.parameters.at("threads"), threads);
}

TEST(Prediction, AnEmptyProfileGivesAPlanThatRunsAndSaysWhatWasAssumed) {
  ComputeGraph graph(test_device());
  graph.add_output("y", int4_layer(graph, graph.add_input("x", DType::f32, {5, 96}), 33));
  const Tuner tuner(test_device(), {});
  EXPECT_THAT(summary_text(tuner.tune(graph, {.trials = 0}), true), HasSubstr("core.count 8 (assumed)"));
  EXPECT_EQ(graph.prepare(tuner.predict(graph)).default_nodes, 0);
  EXPECT_LT(check_graph(graph, {{"x", HostTensor::random(DType::f32, {5, 96}, 1)}}), 1e-5);
}

TEST(GraphTuning, IdenticalNodesAreTunedOnceAndEachRangeOfSizesGetsAChoice) {
  ComputeGraph graph(test_device());
  Tensor x = graph.add_input("x", DType::f32, {graph.add_symint("rows", {1, 10}), 64});
  for (uint64_t layer = 0; layer < 3; ++layer) x = int4_layer(graph, x, 64, layer);
  graph.add_output("y", x);
  const Tuner tuner(test_device(), {});
  const Plan plan = tuner.search(graph, {.trials = 3});
  EXPECT_EQ(plan.workloads.begin()->second.trials, 9);
  EXPECT_THAT(only_node(plan).ranges, ::testing::ElementsAre(::testing::Field(&RangeChoice::up_to, 64),
                                                             ::testing::Field(&RangeChoice::up_to, 4 * 64),
                                                             ::testing::Field(&RangeChoice::up_to, 10 * 64)));
  EXPECT_EQ(graph.prepare(plan).planned_nodes, 3);
  for (const int64_t rows : {10, 1, 3, 7}) {
    EXPECT_LT(check_graph(graph, {{"x", HostTensor::random(DType::f32, {rows, 64}, 1)}}), 1e-5) << rows;
  }
}

TEST(GraphTuning, PaddedOutputsPassInEveryStorageAndType) {
  for (const auto& [storage, dtype] : {std::pair{Storage::buffer, DType::f16},
                                       {Storage::texture2d, DType::i32},
                                       {Storage::texture3d, DType::f32}}) {
    const Tuning tuning = Tuner(test_device(), {}, {.storage = storage})
                              .tune(doubling_graph(test_device(), {3, 7, 5}, dtype), {.trials = 2});
    EXPECT_EQ(tuning.entry.choice.inputs.at("x"), storage);
    for (const Trial& trial : tuning.kernels.at(0).trials) EXPECT_EQ(trial.reason, "");
  }
}

TEST(GraphTuning, ACandidateThatIsWrongNeverWinsAndAWrongReferenceStopsTheSearch) {
  const auto tune_with_wrong = [](int64_t threads) {
    const Device device = open_layered_device(
        {.fault = Fault::wrong_output, .culprit = {.group = {threads, 1, 1}}, .wrong_one_in = 1},
        {.cache_dir = ""});
    return Tuner(device, {}, {.storage = Storage::buffer})
        .tune(doubling_graph(device, {1000}), {.trials = Budget::kExhaustive});
  };
  const KernelReport report = tune_with_wrong(64).kernels.at(0);
  EXPECT_EQ(std::ssize(report.trials), report.space_size);
  for (const Trial& trial : report.trials) {
    EXPECT_EQ(trial.status,
              trial.choice.parameters.at("threads") == 64 ? TrialStatus::wrong : TrialStatus::timed);
  }
  EXPECT_THAT([&] { tune_with_wrong(256); }, throws_with<DeviceError>("against the CPU"));
}

TEST(GraphTuning, ANewShapeTriesItsNeighboursWinnerEarly) {
  const ScratchDir cache;
  const Device device = open_test_device({.cache_dir = cache.path()});
  const ComputeGraph tuned = doubling_graph(device, {20000});
  const KernelChoice unusual{"quads", {{"threads", 1024}, {"per_thread", 4}}};
  Neighbours(trials_dir(device)).add(tuned.program().nodes[0], {}, unusual);
  const ComputeGraph far = doubling_graph(device, {1000000});
  Neighbours(trials_dir(device))
      .add(far.program().nodes[0], {}, {"quads", {{"threads", 512}, {"per_thread", 2}}});
  const Tuning tuning = Tuner(device, {}).tune(doubling_graph(device, {24000}), {.trials = 3});
  EXPECT_THAT(tuning.kernels.at(0).trials, ::testing::Contains(::testing::Field(&Trial::choice, unusual)));
}

TEST(GraphTuning, ACancelledSearchRunsNothingAndKeepsWhatWasStored) {
  const ScratchDir cache;
  const Device device = open_test_device({.cache_dir = cache.path()});
  const ComputeGraph graph = doubling_graph(device, {5000});
  const Tuner cancelled(device, {}, {.observer = {.cancelled = [] { return true; }}});
  EXPECT_EQ(cancelled.tune(graph).entry.choice, cancelled.tune(graph, {.trials = 0}).entry.choice);
  const PlanEntry measured = Tuner(device, {}).tune(graph, {.trials = 2}).entry;
  EXPECT_NEAR(cancelled.tune(graph).entry.time, measured.time, 1e-11);
}

TEST(TuneCommand, KeepsOtherEntriesMeasuresStoragesAndRepeatsFromTheStore) {
  const ScratchDir dir;
  save_profile(dir / "profile.json", {.device = test_device().info()});
  const auto tune = [&](const std::string& workload, const std::string& trials) {
    return run_archtune({"tune", workload, "--profile", dir / "profile.json", "-o", dir / "plan.json",
                         "--trials", trials, "--explain"},
                        {{"ARCHTUNE_CACHE_DIR", dir / "cache"}});
  };
  const ChildResult first = tune("linear_q4:m=2,n=40,k=64", "8");
  ASSERT_EQ(first.exit_code, 0) << first;
  EXPECT_THAT(first.out,
              ::testing::AllOf(HasSubstr("8 trials"), HasSubstr("all in texture3d"), HasSubstr("predicted")));
  const PlanEntry entry = load_plan(dir / "plan.json").workloads.begin()->second;

  ASSERT_EQ(tune("linear_q4:m=2,n=40,k=64", "8").exit_code, 0);
  ASSERT_EQ(tune("linear_q4:m=3,n=40,k=64", "0").exit_code, 0);
  const Plan plan = load_plan(dir / "plan.json");
  ASSERT_EQ(plan.workloads.size(), 2);
  EXPECT_NEAR(plan.workloads.begin()->second.time, entry.time, 1e-11);
  EXPECT_EQ(plan.workloads.rbegin()->second.trials, 0);
  EXPECT_TRUE(obeys_schema(read_file(dir / "plan.json", 1 << 20), "plan"));

  dir.write("plan.json", "my notes");
  EXPECT_EQ(tune("linear_q4:m=2,n=40,k=64", "0").exit_code, 2);
  EXPECT_EQ(read_file(dir / "plan.json", 100), "my notes");
}

}  // namespace
}  // namespace archtune::testing
