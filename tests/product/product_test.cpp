// Every variant of the matrix products against plain float64 loops, over random settings and storages.
#include <fmt/core.h>

#include <random>

#include "support/error.h"
#include "tests/harness/gpu.h"
#include "vkbackend/device/glsl.h"
#include "vkbackend/ops/ops.h"

namespace archtune::testing {
namespace {

using Inputs = std::map<std::string, HostTensor>;
using WeightAt = std::function<double(int64_t row, int64_t column)>;

HostTensor expected_linear(const HostTensor& x, int64_t n, const WeightAt& weight,
                           const std::vector<float>& bias = {}) {
  Extents shape = x.shape;
  const int64_t k = std::exchange(shape.back(), n);
  HostTensor y = HostTensor::zeros(DType::f32, shape);
  for (int64_t index = 0; index < y.count(); ++index) {
    double sum = bias.empty() ? 0 : bias[index % n];
    for (int64_t l = 0; l < k; ++l) sum += x.at(index / n * k + l) * weight(index % n, l);
    y.set(index, sum);
  }
  return y;
}

WeightAt weights_of(const Q4Weights& weights) {
  return [&weights](int64_t row, int64_t column) { return weights.at(row, column); };
}

/// Makes `graph`'s last node use `kernel`, with every tensor in `storage`.
void prepare_with(ComputeGraph& graph, const KernelChoice& kernel, Storage storage) {
  Plan plan;
  PlanEntry& entry = plan.workloads[graph.name()];
  stamp(entry, graph);
  entry.choice.nodes[graph.program().nodes.back().signature].ranges = {{.kernel = kernel}};
  ASSERT_EQ(graph.prepare(plan, {.storage = storage}).planned_nodes, 1);
}

/// For each variant, some random settings that a search would try.
std::vector<KernelChoice> sample_choices(const ComputeGraph& graph, std::mt19937& random, size_t count) {
  const Node& node = graph.program().nodes.back();
  const OpContext context{graph.device(), graph.program(), node, graph.sizes()};
  std::vector<KernelChoice> choices;
  for (const Variant& variant : node.op->variants(context)) {
    std::vector<std::vector<int64_t>> settings;
    variant.for_each_setting([&](Values values) {
      const auto estimate = variant.estimate(values);
      // Software drivers take seconds to compile the largest tiles.
      // Past 16 rows, the vector kernel's smallest has 128 registers.
      const int most_registers = variant.name == "vector" ? 128 : 99;
      if (estimate && estimate->sensible && estimate->main.registers <= most_registers)
        settings.emplace_back(values.begin(), values.end());
      return true;
    });
    for (size_t i = 0; i < count && !settings.empty(); ++i)
      choices.push_back(variant.choice(settings[random() % settings.size()]));
  }
  return choices;
}

/// The graph's output "y" must match under each sampled choice. Returns the variants that ran.
std::set<std::string> check_choices(ComputeGraph& graph, const Inputs& inputs, const HostTensor& expected,
                                    double tolerance) {
  std::mt19937 random(expected.count());
  std::set<std::string> variants;
  for (const KernelChoice& choice : sample_choices(graph, random, 2)) {
    const Storage storage = kStorages.at(random() % kStorages.size());
    prepare_with(graph, choice, storage);
    for (const auto& [name, data] : inputs) graph.set_input(name, data);
    graph.execute();
    EXPECT_LT(relative_error(graph.output("y"), expected), tolerance)
        << choice.text() << " in " << name_of(storage);
    variants.insert(choice.variant);
  }
  return variants;
}

double tolerance_of(DType dtype, ops::Math math) {
  return dtype == DType::f16 || math == ops::Math::f16 ? 2e-3 : 1e-5;
}

struct LinearCase {
  Extents x;
  int64_t n;
  DType dtype;
  ops::Math math;
  bool bias = false;
  /// 0 for dense weights.
  int64_t group = 0;
  bool zero_points = false;
};

std::ostream& operator<<(std::ostream& stream, const LinearCase& given) {
  return stream << fmt::format("{} n={} {} group={}", shape_text(given.x), given.n, name_of(given.dtype),
                               given.group);
}

class Linear : public ::testing::TestWithParam<LinearCase> {};

TEST_P(Linear, EveryVariantMatchesFloat64) {
  const LinearCase& given = GetParam();
  const int64_t k = given.x.back();
  const HostTensor x = HostTensor::random(given.dtype, given.x, 1);
  const HostTensor dense = HostTensor::random(DType::f32, {given.n, k}, 2);
  const ops::LinearOptions options{
      given.bias ? HostTensor::random(DType::f32, {given.n}, 3).floats() : std::vector<float>(), given.math};
  ComputeGraph graph(test_device());
  const Tensor input = graph.add_input("x", given.dtype, shape_from(given.x));
  Q4Weights q4;
  WeightAt weight = [&](int64_t row, int64_t column) { return dense.at(row * k + column); };
  if (given.group > 0) {
    q4 = Q4Weights::quantize(dense, given.group, given.zero_points);
    // Scales that fp16 cannot hold take another layout.
    if (given.group == 64) q4.scales[0] *= 1.0001F;
    weight = weights_of(q4);
  }
  graph.add_output("y", given.group > 0 ? ops::linear_q4(graph, input, q4, options)
                                        : ops::linear(graph, input, dense, options));

  const double tolerance = tolerance_of(given.dtype, given.math);
  const auto variants =
      check_choices(graph, {{"x", x}}, expected_linear(x, given.n, weight, options.bias), tolerance);
  EXPECT_TRUE(variants.contains("tiled"));
  EXPECT_EQ(variants.contains("vector"), x.count() / k <= 32);
  EXPECT_EQ(variants.contains("matrix"),
            tolerance > 1e-5 && !test_device().capabilities().matrix_shapes.empty());
}

INSTANTIATE_TEST_SUITE_P(
    Shapes, Linear,
    ::testing::Values(LinearCase{{1, 1024}, 96, DType::f32, ops::Math::exact, false, 32},
                      LinearCase{{1, 512}, 128, DType::f32, ops::Math::f16, false, 32},
                      LinearCase{{5, 608}, 77, DType::f16, ops::Math::exact, true, 64, true},
                      LinearCase{{2, 35, 301}, 41, DType::f16, ops::Math::exact, true, 128},
                      LinearCase{{19, 512}, 1, DType::f32, ops::Math::f16, false, 256, true},
                      LinearCase{{3, 259}, 67, DType::f32, ops::Math::exact, true},
                      LinearCase{{64, 256}, 64, DType::f16, ops::Math::exact},
                      LinearCase{{30, 3}, 130, DType::f32, ops::Math::f16, true},
                      LinearCase{{2100, 16}, 72, DType::f32, ops::Math::f16}));

TEST(LinearQ4, PackedBlocksGiveValuesWorkedOutByHand) {
  // Each byte 0x1F is weight j = 15 - 8 and weight j + 16 = 1 - 8. The scales are 0.5 and -2.
  std::vector<std::byte> blocks(36, std::byte{0x1F});
  blocks[0] = blocks[18] = std::byte{0};
  blocks[1] = std::byte{0x38};
  blocks[19] = std::byte{0xC0};
  std::vector<float> x(64);
  x[0] = 1;
  x[17] = 10;
  x[33] = 100;
  x[63] = 4;
  ComputeGraph graph(test_device());
  const Tensor input = graph.add_input("x", DType::f32, {1, 64});
  graph.add_output(
      "y", ops::linear_q4(graph, input, Q4Weights::from_q4_0(blocks, 1, 64), {.math = ops::Math::f16}));
  const std::vector<float> expected{3.5 - 35 - 1400 + 56};
  check_choices(graph, {{"x", HostTensor::from({1, 64}, x)}}, HostTensor::from({1, 1}, expected), 1e-12);
}

TEST(LinearQ4, QuantizingMapsTheLargestMagnitudeToMinusEight) {
  std::vector<float> values(32);
  values[0] = 4;
  values[1] = -3.9F;
  values[2] = 1.2F;
  const Q4Weights q4 = Q4Weights::quantize(HostTensor::from({1, 32}, values));
  EXPECT_EQ(q4.scales[0], -0.5);
  EXPECT_THAT((std::vector{q4.value(0, 0), q4.value(0, 1), q4.value(0, 2), q4.value(0, 3)}),
              ::testing::ElementsAre(0, 15, 6, 8));

  const HostTensor random = HostTensor::random(DType::f32, {3, 70}, 1);
  const Q4Weights spread = Q4Weights::quantize(random, 64, true);
  for (int64_t i = 0; i < random.count(); ++i)
    EXPECT_NEAR(spread.at(i / 70, i % 70), random.at(i), 1.01 / 15);

  values[5] = NAN;
  EXPECT_THAT([&] { Q4Weights::quantize(HostTensor::from({1, 32}, values)); },
              throws_with<InputError>("not finite"));
  EXPECT_THAT([&] { Q4Weights::quantize(random, 48); }, throws_with<InputError>("32, 64, 128 or 256"));
}

TEST(LinearQ4, OneChoiceServesEveryRowCount) {
  const Q4Weights q4 = Q4Weights::quantize(HostTensor::random(DType::f32, {40, 320}, 1));
  ComputeGraph graph(test_device());
  const Tensor x = graph.add_input("x", DType::f16, {graph.add_symint("rows", {1, 128}), 320});
  graph.add_output("y", ops::linear_q4(graph, x, q4));
  graph.set_symint(graph.find_symint("rows"), 7);
  std::mt19937 random(1);
  for (const KernelChoice& choice : sample_choices(graph, random, 1)) {
    prepare_with(graph, choice, Storage::buffer);
    for (const int64_t rows : {128, 7, 64, 1, 128}) {
      const HostTensor data = HostTensor::random(DType::f16, {rows, 320}, random());
      graph.set_input("x", data);
      graph.execute();
      EXPECT_LT(relative_error(graph.output("y"), expected_linear(data, 40, weights_of(q4))), 2e-3)
          << choice.text() << rows;
    }
  }
}

TEST(LinearQ4, TheMatrixKernelMayOverlapUnrollAndTakeSeveralTiles) {
  if (test_device().capabilities().matrix_shapes.empty()) GTEST_SKIP() << "no matrix units";
  const Q4Weights q4 = Q4Weights::quantize(HostTensor::random(DType::f32, {40, 416}, 1));
  const HostTensor x = HostTensor::random(DType::f16, {37, 416}, 2);
  ComputeGraph graph(test_device());
  graph.add_output("y", ops::linear_q4(graph, graph.add_input("x", DType::f16, {37, 416}), q4));
  const auto expect_right = [&](const std::string& setting) {
    prepare_with(graph, parse_choice("matrix(subgroups_k=1,subgroups_m=1,subgroups_n=2," + setting + ")"),
                 Storage::buffer);
    graph.set_input("x", x);
    graph.execute();
    EXPECT_LT(relative_error(graph.output("y"), expected_linear(x, 40, weights_of(q4))), 2e-3) << setting;
  };
  expect_right("depth=64,overlap=1,split=2,subgroup_columns=16,subgroup_rows=32,unroll=1,turns=1");
  // The rest have the smallest tile that can overlap, since lavapipe takes a minute to unroll a larger one.
  const MatrixShape shape = test_device().capabilities().matrix_shapes.front();
  // These splits leave an odd and an even count of stages, and the last stage ragged.
  for (const auto [split, overlap, unroll, turns] :
       {std::array{2, 1, 1, 1}, {2, 2, 2, 1}, {4, 1, 2, 2}, {3, 0, 2, 1}, {3, 2, 1, 4}}) {
    expect_right(
        fmt::format("depth={},overlap={},split={},subgroup_columns={},subgroup_rows={},unroll={},turns={}",
                    4 * shape.k, overlap, split, shape.m, 2 * shape.n, unroll, turns));
  }
}

int count_functions(const ShaderSpec& spec) {
  constexpr uint32_t kHeaderWords = 5, kOpFunction = 54;
  const std::vector<uint32_t> words = compile_glsl(spec, test_device().options().cache_dir);
  int count = 0;
  for (size_t at = kHeaderWords; at < words.size(); at += words[at] >> 16)
    count += (words[at] & 0xffff) == kOpFunction ? 1 : 0;
  return count;
}

void for_each_linear_variant(int64_t m, int64_t n, int64_t k,
                             const std::function<void(const Variant&, const Program&)>& visit) {
  ComputeGraph graph(test_device());
  const Tensor x = graph.add_input("x", DType::f16, {m, k});
  graph.add_output("y", ops::linear(graph, x, HostTensor::random(DType::f16, {n, k}, 1)));
  const Node& node = graph.program().nodes.back();
  const OpContext context{graph.device(), graph.program(), node, graph.sizes()};
  for (const Variant& variant : node.op->variants(context)) visit(variant, graph.program());
}

TEST(Products, ReachTheDriverAsOneFunction) {
  for_each_linear_variant(8, 64, 256, [](const Variant& variant, const Program& program) {
    const auto placements = place_blocks(program, test_device().capabilities(), {}, Storage::texture2d);
    std::optional<ShaderSpec> spec;
    variant.for_each_setting([&](Values values) {
      if (variant.estimate(values)) spec = variant.kernels(values).front().spec(placements);
      return !spec;
    });
    ASSERT_TRUE(spec) << variant.name;
    EXPECT_EQ(count_functions(*spec), 1) << variant.name;
    spec->inline_functions = false;
    EXPECT_GT(count_functions(*spec), 1) << variant.name;
  });
}

TEST(Products, ScreeningSkipsNoSensibleSetting) {
  for_each_linear_variant(200, 300, 1000, [](const Variant& variant, const Program&) {
    const auto count_sensible = [&](bool use_screen) {
      int count = 0;
      variant.for_each_setting(
          [&](Values values) {
            const auto estimate = variant.estimate(values);
            count += estimate && estimate->sensible ? 1 : 0;
            return true;
          },
          use_screen);
      return count;
    };
    EXPECT_EQ(count_sensible(true), count_sensible(false)) << variant.name;
    EXPECT_EQ(count_sensible(true) > 0, variant.name != "vector") << variant.name;
  });
}

TEST(LinearQ4, WeightsPastTheBindingLimitAreSplit) {
  Capabilities small = test_device().capabilities();
  small.max_storage_buffer_bytes = 19000;
  const Q4Weights q4 = Q4Weights::quantize(HostTensor::random(DType::f32, {75, 512}, 1));
  const HostTensor x = HostTensor::random(DType::f32, {3, 512}, 2);
  const std::vector<float> bias = HostTensor::random(DType::f32, {75}, 3).floats();
  ComputeGraph graph(open_test_device({.limits = small}));
  graph.add_output(
      "y", ops::linear_q4(graph, graph.add_input("x", DType::f32, {3, 512}), q4, {bias, ops::Math::f16}));
  check_choices(graph, {{"x", x}}, expected_linear(x, 75, weights_of(q4), bias), 2e-3);
}

class Twins : public Linear {};

TEST_P(Twins, AGatedPairOfProductsBecomesOneNode) {
  const LinearCase& given = GetParam();
  const int64_t k = given.x.back();
  const HostTensor x = HostTensor::random(given.dtype, given.x, 1);
  Capabilities small = test_device().capabilities();
  // The int4 weights then come in several parts.
  if (given.zero_points) small.max_storage_buffer_bytes = 19000;
  ComputeGraph graph(open_test_device({.limits = small}));
  const Tensor input = graph.add_input("x", given.dtype, shape_from(given.x));
  std::vector<HostTensor> sums;
  const auto project = [&](uint64_t seed) {
    const HostTensor dense = HostTensor::random(DType::f32, {given.n, k}, seed);
    const ops::LinearOptions options{
        given.bias ? HostTensor::random(DType::f32, {given.n}, seed + 1).floats() : std::vector<float>(),
        given.math};
    if (given.group == 0) {
      sums.push_back(expected_linear(
          x, given.n, [&](int64_t row, int64_t column) { return dense.at(row * k + column); }, options.bias));
      return ops::linear(graph, input, dense, options);
    }
    const Q4Weights q4 = Q4Weights::quantize(dense, given.group, given.zero_points);
    sums.push_back(expected_linear(x, given.n, weights_of(q4), options.bias));
    return ops::linear_q4(graph, input, q4, options);
  };
  const Tensor gate = ops::relu(graph, project(2));
  graph.add_output("y", ops::sub(graph, gate, project(4)));
  HostTensor expected = sums[0];
  for (int64_t i = 0; i < expected.count(); ++i)
    expected.set(i, std::max(sums[0].at(i), 0.0) - sums[1].at(i));

  ASSERT_EQ(graph.program().nodes.size(), 1);
  EXPECT_THAT(check_choices(graph, {{"x", x}}, expected, tolerance_of(given.dtype, given.math)),
              ::testing::Contains("tiled"));
}

INSTANTIATE_TEST_SUITE_P(
    Shapes, Twins,
    ::testing::Values(LinearCase{{1, 512}, 77, DType::f32, ops::Math::f16, true, 32, true},
                      LinearCase{{21, 67}, 38, DType::f16, ops::Math::exact, true}));

TEST(Products, UnlikeOrSharedProductsStayApart) {
  const HostTensor weights = HostTensor::random(DType::f32, {8, 8}, 1);
  const auto nodes_of = [&](bool same_input, const ops::LinearOptions& options, bool is_output) {
    ComputeGraph graph(test_device());
    const Tensor x = graph.add_input("x", DType::f32, {8, 8});
    const Tensor gate =
        ops::linear(graph, same_input ? x : graph.add_input("z", DType::f32, {8, 8}), weights, options);
    graph.add_output("y", ops::mul(graph, gate, ops::linear(graph, x, weights)));
    if (is_output) graph.add_output("gate", gate);
    return graph.program().nodes.size();
  };
  EXPECT_EQ(nodes_of(true, {}, false), 1);
  EXPECT_EQ(nodes_of(false, {}, false), 2);
  EXPECT_EQ(nodes_of(true, {.math = ops::Math::f16}, false), 2);
  EXPECT_EQ(nodes_of(true, {}, true), 2);
}

TEST(Products, PaddingThatHoldsNanIsNeverSummed) {
  for (const DType dtype : {DType::f32, DType::f16}) {
    HostTensor wide = HostTensor::random(dtype, {2, 40}, 1);
    HostTensor narrow = HostTensor::zeros(dtype, {2, 37});
    for (int64_t i = 0; i < wide.count(); ++i) {
      if (i % 40 < 37) narrow.set(i / 40 * 37 + i % 40, wide.at(i));
      if (i % 40 >= 37) wide.set(i, NAN);
    }
    const Q4Weights q4 = Q4Weights::quantize(HostTensor::random(DType::f32, {8, 37}, 2));
    ComputeGraph graph(test_device());
    const Tensor x = ops::slice(graph.add_input("x", dtype, {2, 40}), 1, 0, 37);
    graph.add_output("y", ops::linear_q4(graph, x, q4, {.math = ops::Math::f16}));
    check_choices(graph, {{"x", wide}}, expected_linear(narrow, 8, weights_of(q4)), 2e-3);
  }
}

TEST(Matmul, BroadcastsBatchesWithEitherPackingOfTheRightOperand) {
  constexpr int64_t kM = 9, kK = 37, kN = 22;
  const HostTensor a = HostTensor::random(DType::f32, {2, 1, kM, kK}, 1);
  const HostTensor b = HostTensor::random(DType::f32, {3, kK, kN}, 2);
  HostTensor expected = HostTensor::zeros(DType::f32, {2, 3, kM, kN});
  for (int64_t i = 0; i < expected.count(); ++i) {
    const int64_t batch = i / kN / kM;
    double sum = 0;
    for (int64_t l = 0; l < kK; ++l)
      sum += a.at((batch / 3 * kM + i / kN % kM) * kK + l) * b.at((batch % 3 * kK + l) * kN + i % kN);
    expected.set(i, sum);
  }
  for (const int packed_axis : {1, 2}) {
    ComputeGraph graph(test_device());
    const Tensor left = graph.add_input("a", DType::f32, shape_from(a.shape));
    graph.add_output("y", ops::matmul(graph, left,
                                      graph.add_input("b", DType::f32, shape_from(b.shape),
                                                      {.packed_axis = packed_axis})));
    check_choices(graph, {{"a", a}, {"b", b}}, expected, 1e-5);
  }
}

HostTensor expected_convolution(const HostTensor& x, const HostTensor& w, const ops::ConvOptions& options,
                                const Extents& shape) {
  HostTensor y = HostTensor::zeros(DType::f32, shape);
  const int64_t taps = w.shape[2] * w.shape[3];
  for (int64_t i = 0; i < y.count(); ++i) {
    const int64_t plane = i / (shape[2] * shape[3]);
    const int64_t out = plane % shape[1];
    double sum = options.bias[out];
    for (int64_t l = 0; l < w.shape[1] * taps; ++l) {
      const int64_t row = i / shape[3] % shape[2] * options.stride[0] +
                          l % taps / w.shape[3] * options.dilation[0] - options.pad_before[0];
      const int64_t column =
          i % shape[3] * options.stride[1] + l % w.shape[3] * options.dilation[1] - options.pad_before[1];
      if (row < 0 || row >= x.shape[2] || column < 0 || column >= x.shape[3]) continue;
      sum += x.at(((plane / shape[1] * x.shape[1] + l / taps) * x.shape[2] + row) * x.shape[3] + column) *
             w.at(out * w.shape[1] * taps + l);
    }
    y.set(i, sum);
  }
  return y;
}

TEST(Conv2d, StridesDilationsAndUnevenPaddingMatchFloat64) {
  struct ConvCase {
    Extents x, w, y;
    DType dtype;
    ops::ConvOptions options;
  };
  for (auto [x_shape, w_shape, y_shape, dtype, options] : std::vector<ConvCase>{
           {{2, 3, 13, 11}, {10, 3, 5, 3}, {2, 10, 7, 8}, DType::f16, {{2, 1}, {1, 2}, {2, 1}, {2, 0}}},
           {{1, 32, 5, 5},
            {33, 32, 3, 3},
            {1, 33, 5, 5},
            DType::f16,
            {.pad_before = {1, 1}, .pad_after = {1, 1}}},
           {{1, 6, 9, 8}, {8, 6, 1, 1}, {1, 8, 5, 4}, DType::f32, {.stride = {2, 2}}}}) {
    const HostTensor x = HostTensor::random(dtype, x_shape, 1);
    const HostTensor w = HostTensor::random(DType::f32, w_shape, 2);
    options.bias = HostTensor::random(DType::f32, {w_shape[0]}, 3).floats();
    ComputeGraph graph(test_device());
    graph.add_output(
        "y",
        ops::conv2d(graph, graph.add_input("x", dtype, shape_from(x_shape), {.packed_axis = 1}), w, options));
    check_choices(graph, {{"x", x}}, expected_convolution(x, w, options, y_shape),
                  tolerance_of(dtype, options.math));
  }
}

TEST(Products, MismatchedShapesAreNamed) {
  ComputeGraph graph(test_device());
  const Tensor x = graph.add_input("x", DType::f32, {2, 8});
  const HostTensor weights = HostTensor::zeros(DType::f32, {4, 9});
  EXPECT_THAT([&] { ops::linear(graph, x, weights); }, throws_with<InputError>("2x8"));
  EXPECT_THAT([&] { ops::matmul(graph, x, x); }, throws_with<InputError>("cannot multiply 2x8 by 2x8"));
  EXPECT_THAT([&] { ops::linear_q4(graph, x, Q4Weights{.n = 4, .k = 8}); },
              throws_with<InputError>("inconsistent"));
}

}  // namespace
}  // namespace archtune::testing
