#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

using ::testing::ElementsAre;

TEST(Pool, WindowsOfEveryKind) {
  CheckedGraph graph;
  const Tensor x = graph.input({2, 6, 11, 14}, DType::f32, {.packed_axis = 1});
  const ops::Window uneven{
      .size = {3, 2}, .stride = {2, 3}, .dilation = {1, 2}, .pad_before = {1, 0}, .pad_after = {0, 1}};
  graph.keep(
      ops::max_pool(graph, x, {.size = {3, 3}, .stride = {2, 2}, .pad_before = {1, 1}, .pad_after = {1, 1}}));
  graph.keep(ops::average_pool(graph, x, uneven, {.ceil_mode = true}));
  graph.keep(ops::average_pool(graph, x, uneven, {.ceil_mode = true, .count_padding = true}));
  graph.keep(ops::max_pool(graph, graph.input({1, 3, 9, 9}), {.size = {7, 7}}));
  graph.keep(ops::global_average_pool(graph, x));
  graph.keep(ops::global_max_pool(graph, x));
  graph.expect_right();
}

TEST(Pool, KnownValues) {
  CheckedGraph graph(minimal_device());
  const Tensor x = graph.given(counting({1, 1, 3, 3}));
  const ops::Window window{.size = {2, 2}, .stride = {2, 2}};
  EXPECT_THAT(graph.values_of(ops::max_pool(graph, x, window)), ElementsAre(4));
  EXPECT_THAT(graph.values_of(ops::average_pool(graph, x, window, {.ceil_mode = true})),
              ElementsAre(2, 3.5, 6.5, 8));
  EXPECT_THAT([&] { ops::max_pool(graph, x, {.size = {4, 4}}); }, throws_with<InputError>("larger than"));
  EXPECT_THAT([&] { ops::max_pool(graph, x, {.stride = {0, 1}}); }, throws_with<InputError>("no sense"));
}

TEST(GroupedConv, DepthwiseAndGrouped) {
  CheckedGraph graph;
  const SymInt width = graph.add_symint("width", {5, 13});
  graph.set_symint(width, 11);
  const auto convolve = [&](int64_t channels, const Extents& weights, ops::ConvOptions options) {
    options.groups = channels / weights[1];
    options.bias = HostTensor::random(DType::f32, {weights[0]}, 2).floats();
    const Tensor x = graph.input({2, channels, 7, width}, DType::f32, {.packed_axis = 1});
    graph.keep(ops::relu(graph, ops::conv2d(graph, x, HostTensor::random(DType::f32, weights, 3), options)));
  };
  convolve(10, {10, 1, 3, 3}, {.pad_before = {1, 1}, .pad_after = {1, 1}});
  convolve(8, {8, 1, 3, 3}, {.stride = {2, 2}, .pad_after = {1, 1}});
  convolve(3, {6, 1, 2, 3}, {.dilation = {3, 2}});
  convolve(6, {8, 3, 3, 1}, {.stride = {1, 2}});
  graph.expect_right(3);
}

TEST(GroupedConv, KnownValues) {
  CheckedGraph graph(minimal_device());
  const Tensor y = ops::conv2d(graph, graph.given(counting({1, 2, 1, 3})),
                               floats({2, 1, 1, 2}, {1, 10, 100, 1000}), {.groups = 2, .bias = {0.5, 0}});
  EXPECT_THAT(graph.values_of(y), ElementsAre(10.5, 21.5, 4300, 5400));
}

}  // namespace
}  // namespace archtune::testing
