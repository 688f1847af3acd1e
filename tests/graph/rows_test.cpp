#include <cmath>

#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::Pointwise;

void keep_row_ops(CheckedGraph& graph, const Tensor& x) {
  graph.keep(ops::softmax(graph, x));
  graph.keep(ops::log_softmax(graph, x));
  graph.keep(ops::layer_norm(graph, x));
  graph.keep(ops::rms_norm(graph, x));
}

TEST(Rows, ShortMiddlingAndLongRows) {
  for (const Shape& shape : {Shape{70, 3}, {300, 128}, {3, 1001}, {2, 70001}}) {
    CheckedGraph graph(test_device(), shape[0].max());
    keep_row_ops(graph, graph.input(shape));
    graph.expect_right(3);
  }
}

TEST(Rows, OnAMinimalDevice) {
  CheckedGraph graph(minimal_device());
  keep_row_ops(graph, graph.input({9, 5001}, DType::f16));
  graph.expect_right(1);
}

TEST(Rows, OtherAxesAndChangingLengths) {
  CheckedGraph graph;
  const SymInt length = graph.add_symint("length", {0, 3000});
  const Tensor x = graph.input({2, 5, length});
  graph.keep(ops::softmax(graph, x));
  graph.keep(ops::softmax(graph, x, 1));
  graph.keep(ops::layer_norm(graph, x, {.axis = 1, .scale = graph.input({5, 1})}));
  for (const int variant : {0, 1, 2}) {
    graph.prepare_at_random(variant);
    for (const int64_t value : {3000, 7, 0, 1, 1025}) {
      graph.set_symint(length, value);
      EXPECT_LE(graph.check(), 1e-5) << value << "\n" << graph.choices();
    }
  }
}

TEST(Rows, KnownValuesMasksAndLargeMeans) {
  CheckedGraph graph;
  const float ln3 = std::log(3.0F);
  EXPECT_THAT(graph.values_of(
                  ops::softmax(graph, graph.given(floats({2, 3}, {0, ln3, -INFINITY, 1e4, -3.4e38, 1e4})))),
              Pointwise(FloatNear(1e-6), {0.25, 0.75, 0.0, 0.5, 0.0, 0.5}));
  EXPECT_THAT(
      graph.values_of(ops::layer_norm(graph, graph.given(floats({2}, {99999, 100001})), {.epsilon = 0})),
      Pointwise(FloatNear(1e-6), {-1.0, 1.0}));
  EXPECT_THAT(graph.values_of(ops::rms_norm(graph, graph.given(floats({2}, {1, 7})), {.epsilon = 0})),
              Pointwise(FloatNear(1e-6), {0.2, 1.4}));
}

TEST(Reduce, EveryKindAlongAndAcrossQuads) {
  using enum ops::Reduction;
  CheckedGraph graph;
  const Tensor x = graph.input({6, 35, 9});
  int turn = 0;
  const std::vector<std::vector<int64_t>> axes{{1}, {-1}, {0, 2}, {0, 1}};
  for (const ops::Reduction kind :
       {sum, mean, max, min, product, sum_of_squares, l1, l2, log_sum, log_sum_exp}) {
    ++turn;
    graph.keep(ops::reduce(graph, kind == log_sum ? ops::add(graph, x, 1.0) : x, kind, axes[turn % 4],
                           turn % 3 == 0));
  }
  graph.expect_right();
}

TEST(Reduce, IntegersAndTies) {
  CheckedGraph graph;
  const Tensor x = graph.input({41, 67}, DType::i32);
  for (const int axis : {0, 1}) {
    graph.keep(ops::argmax(graph, x, axis, {.last = axis == 0}));
    graph.keep(ops::argmin(graph, x, axis, {.keep_axis = true, .last = axis == 1}));
  }
  graph.keep(ops::reduce(graph, ops::slice(x, 1, 1, 4), ops::Reduction::mean, {1}));
  graph.keep(ops::reduce(graph, x, ops::Reduction::sum));
  graph.expect_right();
}

TEST(Reduce, KnownValues) {
  CheckedGraph graph(minimal_device());
  const Tensor x = graph.given(floats({2, 3}, {1, 5, 5, -INFINITY, -INFINITY, -INFINITY}));
  EXPECT_THAT(graph.values_of(ops::argmax(graph, x, 1)), ElementsAre(1, 0));
  EXPECT_THAT(graph.values_of(ops::argmax(graph, x, 1, {.last = true})), ElementsAre(2, 2));
  EXPECT_THAT(graph.values_of(ops::reduce(graph, ops::slice(x, 1, 0, 0), ops::Reduction::sum, {1})),
              ElementsAre(0, 0));
  const Tensor ones = ops::full(graph, DType::f32, {1000003}, 1.0);
  EXPECT_THAT(graph.values_of(ops::reduce(graph, ones, ops::Reduction::sum)), ElementsAre(1000003));
  EXPECT_THAT([&] { ops::reduce(graph, x, ops::Reduction::sum, {1, -1}); }, throws_with<InputError>("twice"));
}

}  // namespace
}  // namespace archtune::testing
