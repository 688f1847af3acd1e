#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

struct Sampled {
  Size size;
  int64_t value;
};

/// A random formula, with its value at `values` worked out in plain integers.
Sampled random_formula(std::mt19937& random, SymValues values, int depth) {
  if (depth == 0) {
    const int id = static_cast<int>(random() % 3);
    const int64_t constant = static_cast<int64_t>(random() % 13) - 4;
    return id == 2 ? Sampled{constant, constant} : Sampled{Size::symbol(id, {id, 9}), values[id]};
  }
  const auto [a, x] = random_formula(random, values, depth - 1);
  const auto [b, y] = random_formula(random, values, static_cast<int>(random() % depth));
  switch (random() % 6) {
    case 0:
      return {a + b, x + y};
    case 1:
      return {a - b, x - y};
    case 2:
      return {a * b, x * y};
    case 3:
      return {smaller(a, b), std::min(x, y)};
    case 4:
      return {larger(a, b), std::max(x, y)};
    default:
      return {a / larger(b, 0), y <= 0 ? 0 : (x - (x % y + y) % y) / y};
  }
}

TEST(Size, RandomFormulasKeepTheirValuesBoundsAndDivisors) {
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    const std::array<int64_t, 2> values{round % 10, 1 + round / 10 % 9};
    const auto [size, value] = random_formula(random, values, 4);
    ASSERT_EQ(size.at(values), value) << size.text();
    ASSERT_TRUE(size.min() <= value && value <= size.max()) << size.text();
    ASSERT_TRUE(!size.divisible_by(4) || value % 4 == 0) << size.text();
  }
}

TEST(Size, ShadersWorkOutTheSameValues) {
  std::mt19937 random(2);
  const std::array<int64_t, 2> values{3, 7};
  CheckedGraph graph;
  graph.set_symint(graph.add_symint("a", {0, 9}), values[0]);
  graph.set_symint(graph.add_symint("b", {1, 9}), values[1]);
  std::vector<Tensor> results;
  std::vector<float> expected;
  while (results.size() < 20) {
    const auto [size, value] = random_formula(random, values, 3);
    if (size.is_constant()) continue;
    results.push_back(ops::full(graph, DType::i32, {1}, size));
    expected.push_back(static_cast<float>(value));
  }
  EXPECT_EQ(graph.values_of(ops::concat(graph, results, 0)), expected);
}

TEST(Size, EqualFormulasCompareEqual) {
  const Size a = Size::symbol(0, {1, 100});
  const Size b = Size::symbol(1, {1, 100});
  EXPECT_TRUE((a + b) * (a - b) == a * a - b * b);
  EXPECT_TRUE(a * b * 12 / (b * 4) == a * 3);
  EXPECT_TRUE(smaller(a, 100) == a);
  EXPECT_TRUE(round_up(a, 4).divisible_by(4));
  EXPECT_FALSE(a / 2 * 2 == a);
  EXPECT_THAT([&] { return a * (int64_t{1} << 60); }, throws_with<InputError>("too large"));
}

}  // namespace
}  // namespace archtune::testing
