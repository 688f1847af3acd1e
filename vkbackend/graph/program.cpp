#include "vkbackend/graph/program.h"

#include <algorithm>

#include "vkbackend/graph/op.h"

namespace archtune {

Shape Block::padded_shape() const {
  Shape sizes;
  for (const int axis : memory_order(whole.rank(), packed_axis)) sizes.push_back(whole.shape[axis]);
  if (sizes.empty()) return {4};
  sizes.back() = round_up(sizes.back(), 4);
  return sizes;
}

std::vector<const Tensor*> Node::reads() const {
  std::vector<const Tensor*> tensors;
  tensors.reserve(inputs.size());
  for (const Tensor& input : inputs) tensors.push_back(&input);
  for (const Step& step : tail) {
    for (const Step::Operand& operand : step.operands) {
      const auto* tensor = std::get_if<Tensor>(&operand);
      if (tensor != nullptr && std::none_of(tensors.begin() + inputs.size(), tensors.end(),
                                            [&](const Tensor* seen) { return *seen == *tensor; })) {
        tensors.push_back(tensor);
      }
    }
  }
  return tensors;
}

bool Node::is_elementwise() const { return op->name().empty(); }

bool Node::reads_twin() const {
  for (const Step& step : tail) {
    for (const Step::Operand& operand : step.operands) {
      const auto* earlier = std::get_if<Step::Earlier>(&operand);
      if (earlier != nullptr && earlier->index == Step::Earlier::kTwin) return true;
    }
  }
  return false;
}

std::string Node::kind() const {
  std::string text = op->name();
  for (const Step& step : tail) text += (text.empty() ? "" : "+") + step.name;
  return text;
}

std::vector<int64_t> Program::largest_sizes() const {
  std::vector<int64_t> sizes(symints.size());
  std::ranges::transform(symints, sizes.begin(), [](const SymIntInfo& symint) { return symint.range.max; });
  return sizes;
}

double distinct_bytes(const Tensor& tensor, SymValues sizes) {
  int64_t distinct = 1;
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.strides[axis] != 0) distinct *= tensor.shape[axis].at(sizes);
  }
  return distinct * device_size_of(tensor.dtype);
}

double Program::bytes_moved(const Node& node, SymValues sizes) const {
  std::vector<const Tensor*> tensors = node.reads();
  tensors.push_back(&node.output);
  auto bytes = static_cast<double>(node.op->constant_bytes());
  const double most_read = node.op->reads_per_output() * node.output.count().at(sizes);
  for (const Tensor* tensor : tensors)
    bytes += std::min<double>(distinct_bytes(*tensor, sizes), most_read * device_size_of(tensor->dtype));
  return bytes;
}

Program isolate(const Program& program, const Node& node, std::vector<int>& original_blocks) {
  Program alone{.symints = program.symints, .nodes = {node}};
  original_blocks.clear();
  const auto renumber = [&](Tensor& tensor, bool is_read) {
    const auto index =
        static_cast<int>(std::ranges::find(original_blocks, tensor.block) - original_blocks.begin());
    if (index == std::ssize(original_blocks)) {
      original_blocks.push_back(tensor.block);
      Block& block = alone.blocks.emplace_back(program.blocks[tensor.block]);
      block.whole.block = index;
      if (is_read && block.role != Block::Role::constant) {
        block.role = Block::Role::input;
        alone.inputs.push_back({"input" + std::to_string(index), block.whole});
      }
    }
    tensor.block = index;
  };
  Node& only = alone.nodes.front();
  for (Tensor& input : only.inputs) renumber(input, true);
  for (Step& step : only.tail) {
    for (Step::Operand& operand : step.operands) {
      if (auto* tensor = std::get_if<Tensor>(&operand)) renumber(*tensor, true);
    }
  }
  renumber(only.output, only.updates);
  alone.outputs.push_back({"output", alone.blocks[only.output.block].whole});
  return alone;
}

}  // namespace archtune
