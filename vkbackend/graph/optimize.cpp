// The passes between building a graph and choosing its kernels.
#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "support/hash.h"
#include "vkbackend/graph/op.h"

namespace archtune {
namespace {

/// Longer tails compile slowly and gain nothing more.
constexpr size_t kMaxTailSteps = 16;

std::vector<bool> blocks_seen_outside(const Program& program) {
  std::vector<bool> seen(program.blocks.size());
  for (size_t block = 0; block < seen.size(); ++block)
    seen[block] = program.blocks[block].role == Block::Role::state;
  for (const NamedTensor& output : program.outputs) seen[output.tensor.block] = true;
  return seen;
}

void drop_unused_nodes(Program& program) {
  std::vector<bool> needed = blocks_seen_outside(program);
  for (Node& node : program.nodes | std::views::reverse) {
    const bool observable =
        needed[node.output.block] || program.blocks[node.output.block].role == Block::Role::input;
    if (!observable || node.output.count().max() == 0) {
      node.op = nullptr;
      continue;
    }
    for (const Tensor* tensor : node.reads()) needed[tensor->block] = true;
  }
  std::erase_if(program.nodes, [](const Node& node) { return node.op == nullptr; });
}

/// Equal but for the strides of axes of size 1, which address nothing.
bool same_elements(const Tensor& a, const Tensor& b) {
  if (a.block != b.block || a.shape != b.shape || a.offset != b.offset) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

/// `consumer` with `producer`'s steps in front of its own, in place of reading their result. Its op is null
/// if both nodes have ops of their own, and those cannot be twins.
Node joined(const Node& producer, const Node& consumer) {
  const bool twins = !producer.is_elementwise() && !consumer.is_elementwise();
  Node node = producer.is_elementwise() || twins ? consumer : producer;
  if (twins) {
    const bool alike = producer.tail.empty() && producer.inputs == consumer.inputs &&
                       producer.output.shape == consumer.output.shape;
    node.op = alike ? consumer.op->with_twin(*producer.op) : nullptr;
  }
  node.output = consumer.output;
  node.tail = producer.tail;
  const auto shift = static_cast<int>(producer.tail.size());
  for (Step step : consumer.tail) {
    for (Step::Operand& operand : step.operands) {
      if (auto* earlier = std::get_if<Step::Earlier>(&operand)) {
        if (earlier->index > 0) earlier->index += shift;
      } else if (const auto* tensor = std::get_if<Tensor>(&operand);
                 tensor && same_elements(*tensor, producer.output)) {
        operand = Step::Earlier{twins ? Step::Earlier::kTwin : shift};
      }
    }
    node.tail.push_back(std::move(step));
  }
  return node;
}

class Fuser {
 public:
  Fuser(Program& program, int max_bindings)
      : program_(program),
        max_bindings_(max_bindings),
        pinned_(blocks_seen_outside(program)),
        updated_(program.blocks.size()),
        producer_(program.blocks.size(), -1),
        readers_(program.blocks.size()) {
    for (int index = 0; index < std::ssize(program.nodes); ++index) {
      const Node& node = program.nodes[index];
      if (node.updates) {
        updated_[node.output.block] = true;
      } else {
        producer_[node.output.block] = index;
      }
      for (const Tensor* tensor : node.reads()) readers_[tensor->block].insert(index);
    }
  }

  /// Backwards, so that a value with several readers fuses once they have all become one node.
  void run() {
    for (int index = static_cast<int>(program_.nodes.size()); index-- > 0;) {
      while (program_.nodes[index].op != nullptr && absorb_one(index)) {
      }
    }
    std::erase_if(program_.nodes, [](const Node& node) { return node.op == nullptr; });
  }

 private:
  bool absorb_one(int index) {
    Node& consumer = program_.nodes[index];
    const std::vector<const Tensor*> reads = consumer.reads();
    std::set<int, std::greater<>> latest_first;
    for (const Tensor* tensor : reads | std::views::drop(consumer.inputs.size()))
      latest_first.insert(producer_[tensor->block]);
    for (const int source : latest_first) {
      if (source < 0 || !can_move(program_.nodes[source], consumer)) continue;
      Node& producer = program_.nodes[source];
      Node node = joined(producer, consumer);
      const auto still_read = node.reads();
      if (node.op == nullptr || std::ssize(still_read) + 1 + node.op->own_bindings() > max_bindings_ ||
          node.tail.size() > kMaxTailSteps ||
          std::ranges::count(still_read, producer.output.block, &Tensor::block) > 0) {
        continue;
      }
      for (const Tensor* tensor : producer.reads()) {
        readers_[tensor->block].erase(source);
        readers_[tensor->block].insert(index);
      }
      producer.op = nullptr;
      consumer = std::move(node);
      return true;
    }
    return false;
  }

  bool can_move(const Node& producer, const Node& consumer) const {
    const int block = producer.output.block;
    if (pinned_[block] || updated_[block] || readers_[block].size() != 1) return false;
    if (!producer.is_elementwise() &&
        (!producer.op->accepts_tail() ||
         program_.blocks[block].packed_axis != program_.blocks[consumer.output.block].packed_axis)) {
      return false;
    }
    // It will run later than it stood, so nothing may write what it reads.
    return std::ranges::none_of(producer.reads(),
                                [&](const Tensor* tensor) { return updated_[tensor->block]; });
  }

  Program& program_;
  int max_bindings_;
  std::vector<bool> pinned_, updated_;
  std::vector<int> producer_;
  std::vector<std::set<int>> readers_;
};

/// What people need to tell nodes apart, then a fingerprint of all the rest.
std::string signature_of(const Program& program, const Node& node) {
  std::string detail = fmt::format("{} {} {}", node.updates, name_of(node.result_dtype),
                                   program.blocks[node.output.block].packed_axis);
  std::set<int> symbols;
  const auto add_tensor = [&](const Tensor& tensor) {
    detail += fmt::format(" {} {} {} {}", name_of(tensor.dtype), describe(tensor.shape),
                          describe(tensor.strides), tensor.offset.text());
    for (const Size& size : tensor.shape) size.add_symbols_to(symbols);
  };
  std::string inputs;
  for (const Tensor& input : node.inputs) {
    add_tensor(input);
    inputs += describe(input.shape) + " ";
  }
  add_tensor(node.output);
  for (const Step& step : node.tail) {
    detail += step.formula;
    for (const Step::Operand& operand : step.operands) {
      if (const auto* tensor = std::get_if<Tensor>(&operand)) add_tensor(*tensor);
      if (const auto* earlier = std::get_if<Step::Earlier>(&operand))
        detail += fmt::format(" @{}", earlier->index);
    }
  }
  for (const int id : symbols)
    detail += fmt::format(" {}:{}", program.symints[id].range.min, program.symints[id].range.max);
  const std::string attributes = node.op->attributes();
  return fmt::format("{}{} {}-> {} {} #{:.8}", node.kind(), attributes.empty() ? "" : ":" + attributes,
                     inputs, describe(node.output.shape), name_of(node.output.dtype), fingerprint(detail));
}

}  // namespace

Program optimize(Program program, int max_bindings) {
  drop_unused_nodes(program);
  Fuser(program, max_bindings).run();
  for (Node& node : program.nodes) node.signature = signature_of(program, node);
  return program;
}

}  // namespace archtune
