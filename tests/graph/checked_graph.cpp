#include "tests/graph/checked_graph.h"

#include <numeric>

namespace archtune::testing {

Tensor CheckedGraph::input(const Shape& shape, DType dtype, const TensorOptions& options) {
  return add_input("x" + std::to_string(names_++), dtype, shape, options);
}

Tensor CheckedGraph::given(const HostTensor& values, const TensorOptions& options) {
  given_["x" + std::to_string(names_)] = values;
  return input(shape_from(values.shape), values.dtype, options);
}

std::string CheckedGraph::keep(const Tensor& tensor) {
  std::string name = "y" + std::to_string(names_++);
  add_output(name, tensor);
  return name;
}

void CheckedGraph::prepare_at_random(std::optional<size_t> variant) {
  Plan plan;
  PlanEntry& entry = plan.workloads[name()];
  stamp(entry, *this);
  for (const NamedTensor& named : program().inputs) entry.choice.inputs[named.name] = kStorages[draw(0, 2)];
  const std::vector<int64_t> largest = program().largest_sizes();
  for (const Node& node : program().nodes) {
    const OpContext context{device(), program(), node, largest};
    const std::vector<Variant> variants = node.op->variants(context);
    const Variant& drawn = variants[variant.value_or(random_()) % variants.size()];
    KernelChoice choice = plainest_choice(variants);
    int64_t seen = 0;
    drawn.for_each_setting([&](Values values) {
      if (drawn.estimate(values) && draw(0, seen++) == 0) choice = drawn.choice(values);
      return seen < 500;
    });
    entry.choice.nodes[node.signature] = {kStorages[draw(0, 2)], {{.kernel = choice}}};
  }
  EXPECT_EQ(prepare(plan).default_nodes, 0);
}

double CheckedGraph::check() {
  std::map<std::string, HostTensor> inputs = given_;
  for (const auto& [name, tensor] : program().inputs)
    inputs.try_emplace(name, HostTensor::random(tensor.dtype, extents_at(tensor.shape, sizes()), random_()));
  return check_graph(*this, inputs);
}

void CheckedGraph::expect_right(int rounds) {
  double limit = 0;
  for (const Node& node : program().nodes) limit = std::max(limit, tolerance(node));
  prepare();
  EXPECT_LE(check(), limit) << choices();
  for (int round = 0; round < rounds; ++round) {
    prepare_at_random(round);
    EXPECT_LE(check(), limit) << choices();
  }
}

std::vector<float> CheckedGraph::values_of(const Tensor& tensor) {
  const std::string name = keep(tensor);
  prepare();
  EXPECT_LE(check(), tolerance(program())) << choices();
  return output(name).floats();
}

std::string CheckedGraph::choices() const {
  std::string text;
  for (const auto& [signature, node] : executable().choice().nodes)
    text += fmt::format("{}: {} in {}\n", signature, node.ranges[0].kernel.text(), name_of(node.storage));
  return text;
}

HostTensor floats(Extents shape, const std::vector<float>& values, DType dtype) {
  return HostTensor::from(std::move(shape), values, dtype);
}

HostTensor integers(Extents shape, const std::vector<int32_t>& values, DType dtype) {
  return HostTensor::from(std::move(shape), values, dtype);
}

HostTensor counting(const Extents& shape, DType dtype) {
  std::vector<int32_t> values(element_count(shape));
  std::iota(values.begin(), values.end(), 0);
  return integers(shape, values, dtype);
}

int seeds(int usual) {
  const char* asked = std::getenv("ARCHTUNE_TEST_SEEDS");
  return asked != nullptr ? std::stoi(asked) : usual;
}

}  // namespace archtune::testing
