#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

TEST(GraphLimits, ATensorOnePastTheImageLimitIsFolded) {
  for (const auto& [storage, side] : {std::pair{Storage::texture2d, 4096}, {Storage::texture3d, 256}}) {
    CheckedGraph graph(minimal_device());
    graph.keep(ops::silu(graph, graph.input({3, 4 * side + 1})));
    graph.keep(ops::softmax(graph, graph.input({side + 1, 4})));
    graph.keep(ops::copy(graph, ops::transpose(graph.input({side + 1, 12}), 0, 1)));
    graph.prepare({}, {.storage = storage});
    const Placement& folded = graph.executable().memory().placements()[0];
    EXPECT_EQ(folded.storage, storage);
    EXPECT_GT(folded.image.extent[0], folded.image.row_texels()) << "it should take several strips";
    EXPECT_LE(graph.check(), 1e-5);
  }
}

TEST(GraphLimits, ATensorThatNoFoldHoldsMovesToABufferUnlessForced) {
  Capabilities small;
  small.max_image_3d = 4;
  CheckedGraph graph(open_test_device({.limits = small, .limits_name = "small"}));
  graph.keep(ops::silu(graph, graph.input({4 * 4 * 4 * 4 + 1})));
  Plan plan;
  stamp(plan.workloads[graph.name()], graph);
  plan.workloads[graph.name()].choice.inputs["x0"] = Storage::texture3d;
  graph.prepare(plan);
  EXPECT_EQ(graph.executable().choice().inputs.at("x0"), Storage::buffer);
  EXPECT_LE(graph.check(), 1e-5);
  EXPECT_THAT([&] { graph.prepare({}, {.storage = Storage::texture3d}); },
              throws_with<InputError>("maxImageDimension3D"));
}

TEST(GraphLimits, MoreThan65535GroupsAreFolded) {
  constexpr int64_t kGroups = 65537;
  CheckedGraph graph(minimal_device());
  const Tensor visits = ops::full(graph, DType::i32, {kGroups + 1, 1}, 0);
  ops::custom(graph,
              {.name = "visit",
               .source = R"(#version 450
                 #include "kernel.glsl"
                 void main() { if (group_index() < GROUPS) put_y(4 * group_index(), load_y(4 * group_index()) + 1); })",
               .group_threads = 1,
               .groups = kGroups},
              visits);
  graph.add_output("visits", visits);
  graph.prepare();
  graph.execute();
  std::vector<float> expected(kGroups + 1, 1);
  expected.back() = 0;
  EXPECT_EQ(graph.output("visits").floats(), expected);
}

// The layer makes any pipeline past these limits a validation error, and so a failure.
TEST(GraphLimits, SmallGroupsAndSharedMemoryArePrunedBeforeCompiling) {
  for (const int64_t threads : {128, 256, 384}) {
    const Device device = open_layered_device(
        {.limits = {{"maxComputeWorkGroupInvocations", threads}, {"maxComputeSharedMemorySize", 16384}}});
    CheckedGraph graph(device, threads);
    const Tensor x = graph.input({70, 2000});
    graph.keep(ops::layer_norm(graph, x));
    graph.keep(ops::copy(graph, ops::transpose(x)));
    graph.keep(ops::argmax(graph, x, 0, {.keep_axis = true}));
    graph.keep(ops::silu(graph, x));
    for (const Node& node : graph.program().nodes) {
      const OpContext context{device, graph.program(), node, {}};
      for (const Variant& variant : node.op->variants(context)) {
        variant.for_each_setting([&](Values values) {
          const auto estimate = variant.estimate(values);
          EXPECT_TRUE(!estimate ||
                      (estimate->main.group_threads <= threads && estimate->main.shared_bytes <= 16384));
          return true;
        });
      }
    }
    graph.expect_right(1);
  }
}

}  // namespace
}  // namespace archtune::testing
