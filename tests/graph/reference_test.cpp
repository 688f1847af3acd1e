// The check itself: that it sees what is wrong.
#include <cmath>

#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

TEST(Reference, ASampleSeesAWrongCornerAndANan) {
  CheckedGraph graph;
  const Tensor x = graph.input({300, 301});
  graph.keep(ops::relu(graph, x));
  const Program& program = graph.program();
  const BlockValues reads{{x.block, counting({300, 301})}};
  const auto error_with = [&](int64_t index, double value) {
    HostTensor output = reads.at(x.block);
    output.set(index, value);
    return check_node(program, program.nodes[0], {}, reads, output, 1e-5);
  };
  EXPECT_EQ(error_with(0, 0), 0);
  for (const int64_t corner : {0, 300, 299 * 301, 300 * 301 - 1}) EXPECT_GT(error_with(corner, -100), 1e-3);
  EXPECT_EQ(error_with(0, NAN), INFINITY);
}

TEST(Reference, SeesAWriteBesideTheBox) {
  CheckedGraph graph;
  const Tensor from = graph.input({2});
  const Tensor to = graph.input({4});
  ops::copy_offset(graph, from, to, {2}, {0}, {1});
  const Program& program = graph.program();
  const BlockValues reads{{from.block, floats({2}, {7, 8})}, {to.block, counting({4})}};
  EXPECT_EQ(check_node(program, program.nodes[0], {}, reads, floats({4}, {0, 7, 8, 3})), 0);
  EXPECT_EQ(check_node(program, program.nodes[0], {}, reads, floats({4}, {0, 7, 8, 0})), INFINITY);
}

TEST(Reference, SeesAFaultyDriverEndToEndAndNodeByNode) {
  const auto error_on = [](const Device& device, double seconds) {
    CheckedGraph graph(device);
    const Tensor state = graph.add_state(DType::f32, {9, 40});
    const Tensor sum = ops::add(graph, ops::softmax(graph, graph.input({9, 40})), state);
    ops::copy_into(graph, sum, state);
    graph.keep(ops::rms_norm(graph, sum));
    graph.prepare();
    return check_graph(graph, {{"x0", HostTensor::random(DType::f32, {9, 40}, 1)}}, seconds);
  };
  const Device faulty = open_layered_device({.fault = Fault::wrong_output, .wrong_one_in = 1});
  for (const double seconds : {4.0, 0.0}) {
    EXPECT_LE(error_on(test_device(), seconds), 1e-5);
    EXPECT_GT(error_on(faulty, seconds), 1e-3);
  }
}

}  // namespace
}  // namespace archtune::testing
