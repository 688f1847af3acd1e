#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

using ::testing::ElementsAre;

TEST(Transpose, RaggedBatchedAndNarrow) {
  CheckedGraph graph;
  graph.keep(ops::copy(graph, ops::transpose(graph.input({131, 270}))));
  graph.keep(ops::add(
      graph, ops::copy(graph, ops::permute(graph.input({3, 21, 2, 18}, DType::i32), {2, 3, 0, 1})), 1));
  graph.keep(ops::packed_along(graph, graph.input({2, 3, 9, 33}, DType::f16), 1));
  graph.keep(ops::copy(graph, ops::transpose(graph.input({1, 70}))));
  EXPECT_EQ(graph.program().nodes[1].kind(), "transpose+add");
  graph.expect_right(4);
}

TEST(Concat, AlignedUnalignedAndManyParts) {
  CheckedGraph graph(minimal_device());
  const SymInt rows = graph.add_symint("rows", {0, 5});
  graph.set_symint(rows, 3);
  graph.keep(ops::concat(graph, {graph.input({rows, 7}), graph.input({2, 7})}, 0));
  graph.keep(ops::concat(graph, {graph.input({3, 8}), graph.input({3, 5})}, 1));
  std::vector<Tensor> parts(8);
  for (int width = 0; width < 8; ++width) parts[width] = graph.input({2, width}, DType::i32);
  graph.keep(ops::concat(graph, parts, -1));
  graph.expect_right(1);
  EXPECT_THAT(
      graph.values_of(ops::concat(graph, {graph.given(counting({2, 1})), graph.given(counting({2, 2}))}, 1)),
      ElementsAre(0, 0, 1, 1, 2, 3));
  EXPECT_THAT([&] { ops::concat(graph, {parts[1], parts[2]}, 0); }, throws_with<InputError>("cannot join"));
}

TEST(Pad, EveryMode) {
  using enum ops::PadMode;
  const auto padded = [](ops::PadMode mode, int before, int after) {
    CheckedGraph graph;
    return graph.values_of(ops::pad(graph, graph.given(counting({3})), {before}, {after}, mode, 9));
  };
  EXPECT_THAT(padded(constant, -1, 2), ElementsAre(1, 2, 9, 9));
  EXPECT_THAT(padded(edge, 2, 1), ElementsAre(0, 0, 0, 1, 2, 2));
  EXPECT_THAT(padded(reflect, 3, 1), ElementsAre(1, 2, 1, 0, 1, 2, 1));
  EXPECT_THAT(padded(wrap, 4, 1), ElementsAre(2, 0, 1, 2, 0, 1, 2, 0));
  CheckedGraph graph;
  for (const ops::PadMode mode : {constant, edge, reflect})
    graph.keep(ops::pad(graph, graph.input({1, 6, 5, 4}, DType::f32, {.packed_axis = 1}), {1, 0, 2, 1},
                        {0, 0, 3, -1}, mode, 2));
  graph.keep(ops::pad(graph, graph.input({3, 8}, DType::i32), {0, 4}, {1, 3}, constant, -7));
  graph.expect_right(1);
}

TEST(Gather, RowsColumnsAndElements) {
  CheckedGraph graph;
  const Tensor x = graph.input({6, 5, 7});
  const Tensor indices = graph.input({2, 3}, DType::i32);
  for (const int axis : {0, 1, 2}) graph.keep(ops::gather(graph, x, indices, axis));
  graph.keep(ops::gather(graph, graph.input({9}), graph.input({}, DType::i32)));
  graph.keep(ops::gather_elements(graph, x, graph.input({4, 9, 6}, DType::i32), 1));
  graph.expect_right(1);
  EXPECT_THAT(graph.values_of(
                  ops::gather(graph, graph.given(counting({3, 2})), graph.given(integers({3}, {-1, 0, 99})))),
              ElementsAre(4, 5, 0, 1, 4, 5));
}

TEST(Gather, CountsOnlyTheRowsThatItReads) {
  CheckedGraph graph;
  graph.keep(ops::gather(graph, graph.input({1000, 8}), graph.input({2}, DType::i32)));
  EXPECT_EQ(graph.program().bytes_moved(graph.program().nodes[0], {}), (16 + 2 + 16) * 4);
}

TEST(Resize, EveryModeOfCoordinates) {
  using Options = ops::ResizeOptions;
  CheckedGraph graph;
  const Tensor image = graph.input({1, 5, 6, 7}, DType::f32, {.packed_axis = 1});
  for (int i = 0; i < 10; ++i) {
    graph.keep(ops::resize(graph, image, {1, i == 4 ? 7 : 5, i == 6 ? 1 : 4 + i, 14 - i},
                           {.mode = static_cast<Options::Mode>(i % 3),
                            .coordinates = static_cast<Options::Coordinates>(i % 5),
                            .rounding = static_cast<Options::Rounding>(i % 4),
                            .exclude_outside = i == 5}));
  }
  graph.expect_right(1);
}

TEST(Resize, KnownValues) {
  using Options = ops::ResizeOptions;
  const auto resized = [](int64_t size, const Options& options) {
    CheckedGraph graph;
    return graph.values_of(ops::resize(graph, graph.given(floats({4}, {0, 4, 8, 12})), {size}, options));
  };
  EXPECT_THAT(resized(8, {.mode = Options::Mode::linear}), ElementsAre(0, 1, 3, 5, 7, 9, 11, 12));
  EXPECT_THAT(resized(2, {}), ElementsAre(0, 8));
  EXPECT_THAT(resized(2, {.rounding = Options::Rounding::round_prefer_ceil}), ElementsAre(4, 12));
  EXPECT_THAT(resized(2, {.coordinates = Options::Coordinates::asymmetric, .scales = {0.6F}}),
              ElementsAre(0, 8));
}

/// Copies a box of 3 by `width` into a tensor of -1s, and compares every element with plain arithmetic.
void expect_box_copied(Storage from, Storage to, int64_t width, int64_t from_column, int64_t to_column,
                       int64_t to_pitch = 21) {
  CheckedGraph graph;
  const int64_t from_pitch = to_pitch - 2;
  std::vector<float> expected(10 * to_pitch, -1);
  const Tensor destination = graph.given(floats({10, to_pitch}, expected), {.storage = to});
  ops::copy_offset(graph, graph.given(counting({5, from_pitch}), {.storage = from}), destination, {3, width},
                   {1, from_column}, {6, to_column});
  for (int64_t row = 0; row < 3; ++row) {
    for (int64_t column = 0; column < width; ++column)
      expected[(6 + row) * to_pitch + to_column + column] =
          static_cast<float>((1 + row) * from_pitch + from_column + column);
  }
  EXPECT_EQ(graph.values_of(destination), expected) << name_of(from) << " to " << name_of(to);
}

TEST(CopyOffset, AllNinePairsOfStoragesLeaveNeighboursUntouched) {
  for (const Storage from : kStorages) {
    for (const Storage to : kStorages) {
      expect_box_copied(from, to, 8, 4, 8);
      expect_box_copied(from, to, 10, 2, 5);
    }
  }
  expect_box_copied(Storage::buffer, Storage::buffer, 9, 3, 7);
  expect_box_copied(Storage::buffer, Storage::buffer, 1, 0, 2);
}

TEST(CopyOffset, LongRowsTakenInWholeLinesLeaveNeighboursUntouched) {
  for (const Storage storage : kStorages) {
    expect_box_copied(storage, storage, 600, 3, 37, 640);
    expect_box_copied(storage, storage, 516, 8, 32, 640);
    expect_box_copied(storage, storage, 512, 4, 64, 640);
  }
}

TEST(CopyOffset, OverlapReadsTheOldValues) {
  CheckedGraph graph;
  const Tensor x = graph.given(counting({7}));
  ops::copy_offset(graph, x, x, {5}, {0}, {1});
  EXPECT_THAT(graph.values_of(x), ElementsAre(0, 0, 1, 2, 3, 4, 6));
}

TEST(CopyOffset, AppendsToACacheAtASymInt) {
  CheckedGraph graph;
  const SymInt position = graph.add_symint("position", {0, 9});
  const Tensor cache = graph.add_state(DType::f16, {2, 10});
  ops::copy_offset(graph, graph.given(floats({2, 2}, {1, 2, 3, 4})), cache, {2, 2}, {0, 0}, {0, position});
  const std::string name = graph.keep(cache);
  graph.prepare();
  for (const int64_t at : {0, 3, 9}) {
    graph.set_symint(position, at);
    EXPECT_EQ(graph.check(), 0);
  }
  EXPECT_THAT(graph.output(name).floats(),
              ElementsAre(1, 2, 0, 1, 2, 0, 0, 0, 0, 1, 3, 4, 0, 3, 4, 0, 0, 0, 0, 3));
}

TEST(CopyOffset, RefusesWhatCannotBeWritten) {
  CheckedGraph graph;
  const Tensor x = graph.input({4});
  EXPECT_THAT([&] { ops::copy_offset(graph, x, graph.input({4}), {3}, {0}, {2}); },
              throws_with<InputError>("inside"));
  EXPECT_THAT([&] { ops::copy_into(graph, x, graph.add_constant(counting({4}))); },
              throws_with<InputError>("constant"));
  EXPECT_THAT([&] { ops::copy_into(graph, x, ops::broadcast_to(graph.input({1}), {4})); },
              throws_with<InputError>("broadcast"));
}

}  // namespace
}  // namespace archtune::testing
