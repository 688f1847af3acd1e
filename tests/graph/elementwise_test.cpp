#include <cmath>

#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

using ::testing::ElementsAre;

/// Applies the op to as many of the operands as it takes; nothing if it does not take their type.
std::optional<Tensor> apply_any(ComputeGraph& graph, std::string_view name,
                                std::vector<ops::Operand> operands) {
  for (; !operands.empty(); operands.pop_back()) {
    try {
      return ops::elementwise(graph, name, operands);
    } catch (const InputError&) {
      continue;
    }
  }
  return std::nullopt;
}

/// Every op that takes the operands' type. Each output is judged by itself, so give each range its own call.
int expect_all_ops_right(const std::vector<std::array<HostTensor, 3>>& ranges) {
  int checked = 0;
  for (const std::string_view name : ops::elementwise_names()) {
    CheckedGraph graph;
    const auto operand = [&](int i) {
      return graph.input(shape_from(ranges[0][i].shape), ranges[0][i].dtype);
    };
    const auto result = apply_any(graph, name, {operand(0), operand(1), operand(2)});
    if (!result) continue;
    ++checked;
    graph.keep(*result);
    graph.prepare();
    for (const auto& [x, y, z] : ranges) {
      EXPECT_LE(check_graph(graph, {{"x0", x}, {"x1", y}, {"x2", z}}), 1e-5) << name << " from " << x.at(0);
    }
  }
  return checked;
}

HostTensor spread(float scale, float shift, uint64_t seed) {
  std::vector<float> values = HostTensor::random(DType::f32, {203}, seed).floats();
  for (float& value : values) value = value * scale + shift;
  return floats({203}, values);
}

TEST(Elementwise, EveryFloatOpIsRightOverSmallMiddlingAndLargeArguments) {
  std::vector<std::array<HostTensor, 3>> ranges;
  for (const float scale : {1e-4F, 0.99F, 4.0F, 60.0F})
    ranges.push_back({spread(scale, 0, 1), spread(1, 1.5, 2), spread(1, 2, 3)});
  ranges.push_back({spread(3, 4, 4), spread(1, -2, 5), spread(1, 0, 6)});
  EXPECT_EQ(expect_all_ops_right(ranges), 58);
}

TEST(Elementwise, EveryIntegerAndBooleanOpIsRight) {
  const auto random = [](DType dtype) {
    return std::array{HostTensor::random(dtype, {999}, 1), HostTensor::random(dtype, {999}, 2),
                      HostTensor::random(dtype, {999}, 3)};
  };
  EXPECT_EQ(expect_all_ops_right({random(DType::i32)}), 26);
  EXPECT_EQ(expect_all_ops_right({random(DType::boolean)}), 7);
}

std::vector<float> result_of(std::string_view name, const std::vector<HostTensor>& operands) {
  CheckedGraph graph;
  std::vector<ops::Operand> tensors(operands.size());
  std::ranges::transform(operands, tensors.begin(),
                         [&](const HostTensor& values) { return graph.given(values); });
  return graph.values_of(ops::elementwise(graph, name, tensors));
}

TEST(Elementwise, IntegerDivisionFollowsOnnx) {
  const std::vector operands{integers({5}, {7, -7, 7, -7, 5}), integers({5}, {2, 2, -2, -2, 0})};
  EXPECT_THAT(result_of("div", operands), ElementsAre(3, -3, -3, 3, 0));
  EXPECT_THAT(result_of("mod", operands), ElementsAre(1, 1, -1, -1, 0));
  EXPECT_THAT(result_of("fmod", operands), ElementsAre(1, -1, 1, -1, 0));
}

TEST(Elementwise, EdgesOfFloatFunctions) {
  using ::testing::FloatNear;
  EXPECT_THAT(result_of("pow", {floats({6}, {-2, -2, -2, 0, 0, 0}), floats({6}, {3, 2, 0.5, 0, 3, -1})}),
              ElementsAre(FloatNear(-8, 1e-5), 4, ::testing::IsNan(), 1, 0, INFINITY));
  const HostTensor huge = floats({4}, {-1e30, -200, 200, 1e30});
  EXPECT_THAT(result_of("tanh", {huge}), ElementsAre(-1, -1, 1, 1));
  EXPECT_THAT(result_of("erf", {huge}), ElementsAre(-1, -1, 1, 1));
  for (const char* name : {"softplus", "silu", "gelu", "gelu_tanh", "mish"})
    EXPECT_THAT(result_of(name, {huge}), ElementsAre(0, 0, 200, 1e30F)) << name;
  const HostTensor odd = floats({4}, {NAN, INFINITY, -INFINITY, 1});
  EXPECT_THAT(result_of("is_nan", {odd}), ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(result_of("is_inf", {odd}), ElementsAre(0, 1, 1, 0));
  EXPECT_THAT(result_of("round", {floats({4}, {0.5, 1.5, 2.5, -2.5})}), ElementsAre(0, 2, 2, -2));
}

TEST(Elementwise, CastsSaturate) {
  CheckedGraph graph;
  const Tensor x = graph.given(floats({5}, {-1.7, 1.7, NAN, 3e38, -3e38}));
  EXPECT_THAT(graph.values_of(ops::cast(graph, x, DType::i32)), ElementsAre(-1, 1, 0, 0x1p31, -0x1p31));
  EXPECT_THAT(graph.values_of(ops::cast(graph, ops::slice(x, 0, 3, 5), DType::f16)),
              ElementsAre(65504, -65504));
  for (const DType from : {DType::f32, DType::f16, DType::i32, DType::boolean}) {
    for (const DType to : {DType::f32, DType::f16, DType::i32, DType::boolean})
      graph.keep(ops::cast(graph, graph.input({3, 7}, from), to));
  }
  graph.expect_right(1);
}

TEST(Elementwise, BroadcastsAcrossPackedAxesAndTypes) {
  CheckedGraph graph;
  const Tensor image = graph.input({2, 6, 5, 7}, DType::f16, {.packed_axis = 1});
  graph.keep(ops::add(graph, image, graph.input({6, 1, 1})));
  graph.keep(ops::mul(graph, graph.input({5, 1}), graph.input({2, 1, 1, 1, 1, 7})));
  graph.keep(ops::sub(graph, graph.input({2, 6, 5, 7}), image));
  graph.keep(ops::elementwise(graph, "where", {graph.input({7}, DType::boolean), graph.input({}), -2.5}));
  graph.keep(ops::silu(graph, graph.input({130, 101})));
  graph.expect_right();
}

TEST(Elementwise, NumbersTakeTheTypeOfTheTensors) {
  CheckedGraph graph;
  const Tensor half = graph.input({4}, DType::f16);
  const Tensor whole = graph.input({4}, DType::i32);
  EXPECT_EQ(ops::mul(graph, half, graph.add_constant(floats({}, {2}))).dtype, DType::f16);
  EXPECT_EQ(ops::mul(graph, half, graph.input({4})).dtype, DType::f32);
  EXPECT_EQ(ops::mul(graph, whole, 2.0).dtype, DType::i32);
  EXPECT_THAT([&] { ops::mul(graph, whole, 0.5); }, throws_with<InputError>("cannot hold"));
  EXPECT_THAT([&] { ops::mul(graph, whole, half); }, throws_with<InputError>("Cast it first"));
  EXPECT_THAT([&] { ops::elementwise(graph, "frob", {half}); },
              throws_with<InputError>("no element-wise op"));
  EXPECT_THAT([&] { ops::add(graph, half, graph.input({5})); }, throws_with<InputError>("do not broadcast"));
}

TEST(Elementwise, SizesBecomeValues) {
  CheckedGraph graph;
  const SymInt n = graph.add_symint("n", {1, 9});
  graph.set_symint(n, 5);
  EXPECT_THAT(graph.values_of(ops::add(graph, ops::iota(graph, n), n * 2)), ElementsAre(10, 11, 12, 13, 14));
  EXPECT_THAT(graph.values_of(ops::full(graph, DType::f32, {2}, n - 7)), ElementsAre(-2, -2));
}

TEST(Fusion, TailsJoinTheirProducerWithinTheBindingLimit) {
  const auto kinds = [](const Device& device) {
    CheckedGraph graph(device);
    const Tensor x = graph.input({5, 24});
    const Tensor normal = ops::layer_norm(graph, x, {.scale = graph.input({24}), .bias = graph.input({24})});
    graph.keep(ops::relu(graph, ops::add(graph, normal, x)));
    graph.expect_right(0);
    std::vector<std::string> names;
    for (const Node& node : graph.program().nodes) names.push_back(node.kind());
    return names;
  };
  EXPECT_THAT(kinds(test_device()), ElementsAre("layer_norm+mul+add+add+relu"));
  EXPECT_GT(kinds(minimal_device()).size(), 1);
}

}  // namespace
}  // namespace archtune::testing
