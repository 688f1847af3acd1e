#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

/// Values stay near 1 and no op has a jump, so that rounding cannot grow into a mismatch.
class RandomGraph : public CheckedGraph {
 public:
  RandomGraph(const Device& device, int seed, bool fused)
      : CheckedGraph(device, seed), n(add_symint("n", {seed % 3 == 0 ? 0 : 1, 11})) {
    const DType dtype = seed % 4 == 3 ? DType::f16 : DType::f32;
    Shape shape(draw(2, 5));
    for (Size& size : shape) size = std::array{1, 2, 3, 4, 5, 8}[draw(0, 5)];
    shape[draw(0, std::ssize(shape) - 1)] = n;
    values_.push_back(fresh(shape, dtype));
    while (values_.size() < 10) {
      const Tensor x = values_[std::max<int64_t>(std::ssize(values_) - 1 - draw(0, 3) / 2 * draw(1, 3), 0)];
      const Tensor y = next(x, static_cast<int>(draw(0, x.rank() - 1)));
      if (y.count().max() <= 20000 && y.rank() > 0) values_.push_back(y);
    }
    for (const int index : {4, 8, 9}) add_output("result" + std::to_string(index), values_[index]);
    // A node whose output is kept cannot fuse.
    for (size_t index = 0; !fused && index < values_.size(); ++index)
      add_output("kept" + std::to_string(index), values_[index]);
  }

  const SymInt n;

 private:
  Tensor fresh(const Shape& shape, DType dtype) {
    return input(shape, dtype, {.packed_axis = draw(0, std::ssize(shape) - 1)});
  }

  Tensor partner_of(const Tensor& x, int axis) {
    const Tensor& earlier = values_[draw(0, std::ssize(values_) - 1)];
    if (earlier.shape == x.shape) return earlier;
    Shape shape = x.shape;
    if (draw(0, 1) == 0) shape[axis] = 1;
    return fresh(shape, x.dtype);
  }

  Tensor image_op(const Tensor& x) {
    const ops::Window window{
        .size = {2, 3}, .stride = {draw(1, 2), 1}, .pad_before = {1, 1}, .pad_after = {1, 2}};
    if (!x.shape[1].is_constant() || x.shape[1] == 0 || draw(0, 2) == 0)
      return ops::average_pool(*this, x, window);
    const int64_t channels = x.shape[1].max();
    const int64_t groups = draw(0, 1) == 0 ? 1 : channels;
    const Tensor y =
        ops::conv2d(*this, x, HostTensor::random(DType::f32, {2 * groups, channels / groups, 2, 3}, 1),
                    {.stride = window.stride,
                     .pad_before = window.pad_before,
                     .pad_after = window.pad_after,
                     .groups = groups});
    return ops::mul(*this, y, 0.5);
  }

  Tensor next(const Tensor& x, int axis) {
    Shape changed = x.shape;
    Shape amounts(x.rank(), 0);
    amounts[axis] = draw(0, 4);
    switch (draw(0, 17)) {
      case 0:
      case 1:
        return ops::elementwise(*this, std::array{"sigmoid", "tanh", "cos", "neg"}[draw(0, 3)], {x});
      case 2:
      case 3:
      case 4:
        return ops::elementwise(*this, std::array{"add", "mul", "max"}[draw(0, 2)], {x, partner_of(x, axis)});
      case 5:
        return ops::transpose(x, axis, -1);
      case 6:
        return draw(0, 1) == 0 ? ops::slice(x, axis, -1, INT32_MIN, -draw(1, 2))
                               : ops::slice(x, axis, n / 4, n + 2);
      case 7:
        if (axis == 0) return ops::reshape(*this, x, {x.count()});
        changed[axis - 1] = changed[axis - 1] * changed[axis];
        changed.erase(changed.begin() + axis);
        return ops::reshape(*this, x, changed);
      case 8:
        return draw(0, 1) == 0
                   ? ops::softmax(*this, x, axis)
                   : ops::layer_norm(*this, x, {.axis = axis, .epsilon = 0.5, .bias = fresh({1}, x.dtype)});
      case 9:
        return ops::reduce(*this, ops::elementwise(*this, "sigmoid", {x}), ops::Reduction::sum, {axis},
                           draw(0, 1) == 0);
      case 10:
        changed[axis] = draw(1, 4);
        return ops::concat(*this, {x, fresh(changed, x.dtype), x}, axis);
      case 11:
        return ops::pad(*this, x, amounts, amounts, static_cast<ops::PadMode>(draw(0, 3)), 0.5);
      case 12:
        return ops::gather(*this, x, input({draw(1, 6)}, DType::i32), axis);
      case 13:
        changed[axis] = changed[axis] * draw(3, 5) / 2;
        return x.count().max() == 0
                   ? x
                   : ops::resize(*this, x, changed,
                                 {.mode = static_cast<ops::ResizeOptions::Mode>(draw(0, 2))});
      case 14: {
        Tensor y = ops::copy(*this, x, {.packed_axis = draw(0, x.rank() - 1)});
        ops::copy_into(*this, ops::slice(y, axis, 0, -1), ops::slice(y, axis, 1, INT32_MAX));
        return y;
      }
      case 15:
        return ops::matmul(*this, x, fresh({x.shape.back(), draw(1, 9)}, x.dtype));
      default:
        return x.rank() == 4 ? image_op(x) : x.rank() < 4 ? ops::unsqueeze(x, axis) : x;
    }
  }

  std::vector<Tensor> values_;
};

TEST(RandomGraphs, MatchTheReferenceAcrossResizes) {
  for (int seed = 0; seed < seeds(20); ++seed) {
    RandomGraph graph(seed % 5 == 4 ? minimal_device() : test_device(), seed, true);
    graph.prepare_at_random();
    for (const int64_t n : {int64_t{11}, graph.n.min(), graph.draw(2, 10)}) {
      graph.set_symint(graph.n, n);
      EXPECT_LE(graph.check(), tolerance(graph.program())) << "seed " << seed << ", n " << n << "\n"
                                                           << graph.choices();
    }
  }
}

// The reference sees a program after fusion, so it cannot judge fusion itself.
TEST(RandomGraphs, FusionChangesNoResult) {
  size_t fused_nodes = 0;
  for (int seed = 100; seed < 100 + seeds(8); ++seed) {
    RandomGraph fused(test_device(), seed, true);
    RandomGraph apart(test_device(), seed, false);
    for (RandomGraph* graph : {&fused, &apart}) {
      graph->prepare();
      graph->check();
    }
    for (const auto& [name, tensor] : fused.program().outputs)
      EXPECT_LE(relative_error(fused.output(name), apart.output(name)), tolerance(apart.program())) << seed;
    for (const Node& node : fused.program().nodes)
      fused_nodes += node.tail.size() > (node.op->name().empty() ? 1 : 0) ? 1 : 0;
  }
  EXPECT_GT(fused_nodes, 3);
}

}  // namespace
}  // namespace archtune::testing
