// The reference shares a view's strides, so views are checked here against plain arrays.
#include <algorithm>
#include <numeric>

#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

/// A view, and for each of its elements, row-major, the index of that element in the first tensor.
struct Traced {
  Tensor view;
  Extents shape;
  std::vector<int64_t> origins;

  /// `steps` and `first` are in elements of the old row-major array.
  void rearrange(const Extents& new_shape, const Extents& steps, int64_t first) {
    std::vector<int64_t> picked(element_count(new_shape));
    for (int64_t i = 0; i < std::ssize(picked); ++i) {
      int64_t from = first;
      for (int64_t axis = std::ssize(new_shape), rest = i; axis-- > 0; rest /= new_shape[axis])
        from += rest % new_shape[axis] * steps[axis];
      picked[i] = origins.at(from);
    }
    shape = new_shape;
    origins = picked;
  }

  Extents row_major() const {
    Extents steps(shape.size(), 1);
    for (size_t axis = shape.size(); axis-- > 1;) steps[axis - 1] = steps[axis] * shape[axis];
    return steps;
  }
};

void slice_at_random(CheckedGraph& graph, Traced& traced) {
  const int64_t axis = graph.draw(0, traced.view.rank() - 1);
  const int64_t length = traced.shape[axis];
  const int64_t low = graph.draw(0, length / 3);
  const int64_t high = graph.draw(std::max(low, length * 2 / 3), length - 1);
  const int64_t step = std::array{1, 1, 1, 2, 3, -1, -2}[graph.draw(0, 6)];
  traced.view = step > 0 ? ops::slice(traced.view, axis, low, high + 1, step)
                         : ops::slice(traced.view, axis, high - length, low - 1 - length, step);
  Extents shape = traced.shape;
  Extents steps = traced.row_major();
  const int64_t first = (step > 0 ? low : high) * steps[axis];
  shape[axis] = (high - low) / std::abs(step) + 1;
  steps[axis] *= step;
  traced.rearrange(shape, steps, first);
}

void transpose_at_random(CheckedGraph& graph, Traced& traced) {
  const int64_t a = graph.draw(0, traced.view.rank() - 1);
  const int64_t b = graph.draw(0, traced.view.rank() - 1);
  traced.view = ops::transpose(ops::virtual_clone(traced.view), a, b);
  Extents shape = traced.shape;
  Extents steps = traced.row_major();
  std::swap(shape[a], shape[b]);
  std::swap(steps[a], steps[b]);
  traced.rearrange(shape, steps, 0);
}

void reshape_at_random(CheckedGraph& graph, Traced& traced, bool may_copy) {
  Extents shape;
  int64_t left = element_count(traced.shape);
  for (int64_t axes = graph.draw(0, 4); axes > 0; --axes) {
    shape.insert(shape.begin(), std::gcd(left, graph.draw(2, 24)));
    left /= shape.front();
  }
  shape.insert(shape.begin(), left);
  Shape asked = shape_from(shape);
  asked[0] = -1;
  const auto view =
      may_copy ? ops::reshape(graph, traced.view, asked) : ops::reshaped_view(traced.view, asked);
  if (view) traced = {*view, shape, traced.origins};
}

Traced random_view(CheckedGraph& graph, Tensor& whole, bool may_copy) {
  Extents shape(graph.draw(1, 4));
  for (int64_t& size : shape)
    size = std::array{1, 2, 3, 4, 6, 7, 8, 12}[graph.draw(0, 7)] * (shape.size() == 1 ? 6 : 1);
  whole = graph.given(counting(shape), {.packed_axis = graph.draw(0, std::ssize(shape) - 1)});
  Traced traced{whole, shape, std::vector<int64_t>(element_count(shape))};
  std::iota(traced.origins.begin(), traced.origins.end(), 0);
  for (int64_t steps = graph.draw(1, 6); steps > 0; --steps) {
    const int64_t kind = graph.draw(0, 2);
    if (kind == 0) slice_at_random(graph, traced);
    if (kind == 1) transpose_at_random(graph, traced);
    if (kind == 2) reshape_at_random(graph, traced, may_copy);
  }
  return traced;
}

TEST(Views, RandomChainsReadWhatIndexArithmeticSays) {
  for (int seed = 0; seed < seeds(30); ++seed) {
    CheckedGraph graph(test_device(), seed);
    Tensor whole;
    const Traced traced = random_view(graph, whole, true);
    const std::string name = graph.keep(traced.view);
    graph.prepare_at_random();
    ASSERT_EQ(graph.check(), 0) << seed;
    ASSERT_EQ(graph.output(name).shape, traced.shape) << seed;
    ASSERT_EQ(graph.output(name).floats(), std::vector<float>(traced.origins.begin(), traced.origins.end()))
        << seed;
  }
}

TEST(Views, AWriteThroughOneShowsInTheWholeAndNowhereElse) {
  for (int seed = 0; seed < seeds(30); ++seed) {
    CheckedGraph graph(test_device(), seed);
    Tensor whole;
    const Traced traced = random_view(graph, whole, false);
    ops::copy_into(graph, ops::sub(graph, -1.0, graph.given(counting(traced.shape))), traced.view);
    std::vector<float> expected = counting({whole.count().max()}).floats();
    for (int64_t i = 0; i < std::ssize(traced.origins); ++i)
      expected[traced.origins[i]] = static_cast<float>(-1 - i);
    const std::string name = graph.keep(whole);
    graph.prepare_at_random();
    ASSERT_EQ(graph.check(), 0) << seed << " " << graph.choices();
    ASSERT_EQ(graph.output(name).floats(), expected) << seed;
  }
}

TEST(Views, AttentionHeadsNeedNoCopyAtAnyLength) {
  CheckedGraph graph;
  const SymInt length = graph.add_symint("length", {1, 128});
  const Tensor x = graph.input({1, length, 48});
  const Tensor heads = ops::permute(ops::reshape(graph, x, {1, -1, 3, 16}), {0, 2, 1, 3});
  EXPECT_EQ(heads.block, x.block);
  EXPECT_TRUE(heads.shape == (Shape{1, 3, length, 16}));
  EXPECT_TRUE(heads.packed_along(3));
  EXPECT_TRUE(ops::slice(graph.input({512, 8}), 0, 0, length).shape[0] == length);
  EXPECT_TRUE(ops::slice(x, 1, -1, INT64_MAX).shape[1] == 1);
}

TEST(Views, ShiftedSlicesMatchEvenIfTheLengthCanBeZero) {
  CheckedGraph graph;
  const Tensor x = graph.input({graph.add_symint("length", {0, 9})});
  EXPECT_TRUE(ops::slice(x, 0, 1, INT64_MAX).shape == ops::slice(x, 0, 0, -1).shape);
}

TEST(Views, MistakesAreNamed) {
  CheckedGraph graph;
  const Tensor x = graph.input({2, 3});
  EXPECT_THAT([&] { ops::reshape(graph, x, {4, -1}); }, throws_with<InputError>("cannot become"));
  EXPECT_THAT([&] { ops::reshape(graph, x, {-1, -1}); }, throws_with<InputError>("cannot become"));
  EXPECT_THAT([&] { ops::permute(x, {0, 0}); }, throws_with<InputError>("twice"));
  EXPECT_THAT([&] { ops::squeeze(x, 0); }, throws_with<InputError>("size 1"));
  EXPECT_THAT([&] { ops::slice(x, 2, 0, 1); }, throws_with<InputError>("no axis 2"));
  EXPECT_THAT([&] { ops::slice(x, 0, 0, 1, 0); }, throws_with<InputError>("step of 0"));
}

}  // namespace
}  // namespace archtune::testing
