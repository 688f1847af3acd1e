#include "workloads/reference.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <thread>

#include "support/error.h"
#include "vkbackend/ops/product.h"
#include "workloads/reference/evaluation.h"

namespace archtune {
namespace {

using reference::BlockValue;
using reference::Evaluation;

bool rounds_to_half(const Node& node) {
  const auto* product = dynamic_cast<const ProductOp*>(node.op.get());
  return node.output.dtype == DType::f16 || (product != nullptr && product->math == ops::Math::f16) ||
         std::ranges::count(node.reads(), DType::f16, &Tensor::dtype) > 0 ||
         std::ranges::count(node.tail, DType::f16, &Step::dtype) > 0;
}

std::vector<BlockValue> values_of_blocks(const Program& program, const BlockValues& given) {
  std::vector<BlockValue> blocks(program.blocks.size());
  for (size_t block = 0; block < blocks.size(); ++block)
    blocks[block].stored = program.blocks[block].data.get();
  for (const auto& [block, value] : given) blocks.at(block).stored = &value;
  return blocks;
}

bool rest_is_untouched(const std::vector<bool>& written, const HostTensor& before, const HostTensor& after) {
  const size_t size = host_size_of(after.dtype);
  for (size_t i = 0; i < written.size(); ++i) {
    if (!written[i] && std::memcmp(&before.bytes[i * size], &after.bytes[i * size], size) != 0) return false;
  }
  return true;
}

/// So that fusion is checked too. What fusion keeps in registers never has to fit fp16's range.
Program unfused_program(const ComputeGraph& graph) {
  std::vector<bool> stored(graph.program().blocks.size());
  for (const Node& node : graph.program().nodes) stored[node.output.block] = true;
  Program program = optimize(graph.program_as_built(), 0);
  for (Node& node : program.nodes) {
    if (!stored[node.output.block] && node.output.dtype == DType::f16) node.output.dtype = DType::f32;
  }
  return program;
}

/// Whether the inputs, constants and states decide every value, and the CPU has the time.
bool can_check_end_to_end(const Program& program, SymValues sizes, double seconds) {
  const std::vector<BlockValue> no_values(program.blocks.size());
  std::vector<bool> produced(program.blocks.size());
  double needed = 0;
  for (const Node& node : program.nodes) {
    const int block = node.output.block;
    if (node.updates && !produced[block] && program.blocks[block].role == Block::Role::intermediate)
      return false;
    produced[block] = true;
    needed += Evaluation(program, node, sizes, no_values).seconds();
  }
  return needed <= seconds * std::max(1U, std::thread::hardware_concurrency());
}

double check_end_to_end(const Program& program, SymValues sizes, const BlockValues& start,
                        const BlockValues& end) {
  std::vector<BlockValue> blocks = values_of_blocks(program, start);
  std::vector<const Node*> last_reader(blocks.size());
  for (const Node& node : program.nodes) {
    for (const Tensor* tensor : node.reads()) last_reader[tensor->block] = &node;
  }
  for (const Node& node : program.nodes) {
    BlockValue& output = blocks[node.output.block];
    output.exact.resize(program.blocks[node.output.block].whole.count().at(sizes));
    if (const HostTensor* earlier = std::exchange(output.stored, nullptr)) {
      for (int64_t i = 0; i < std::ssize(output.exact); ++i) output.exact[i] = earlier->at(i);
    }
    Evaluation(program, node, sizes, blocks).visit_all([&](int64_t i, double value) {
      output.exact[i] = value;
    });
    for (const Tensor* tensor : node.reads()) {
      if (last_reader[tensor->block] == &node && !end.contains(tensor->block)) blocks[tensor->block] = {};
    }
  }
  double worst = 0;
  for (const auto& [block, actual] : end) {
    ErrorMeter meter;
    for (int64_t i = 0; i < std::ssize(blocks[block].exact); ++i)
      meter.add(actual.at(i), blocks[block].exact[i]);
    worst = std::max(worst, meter.error());
  }
  return worst;
}

/// Runs the graph's own kernels again, one node at a time. They must also end where the whole graph did.
double check_node_by_node(ComputeGraph& graph, SymValues sizes, const BlockValues& start,
                          const BlockValues& end, double seconds) {
  const Program& program = graph.program();
  Memory& memory = graph.executable().memory();
  for (const Node& node : program.nodes) {
    if (const auto found = start.find(node.output.block); found != start.end())
      memory.write(found->first, found->second);
  }
  double worst = 0;
  for (size_t index = 0; index < program.nodes.size(); ++index) {
    const Node& node = program.nodes[index];
    BlockValues reads;
    for (const Tensor* tensor : node.reads()) {
      if (!program.blocks[tensor->block].data) reads[tensor->block] = memory.read(tensor->block, sizes);
    }
    if (node.updates) reads[node.output.block] = memory.read(node.output.block, sizes);
    run_once(graph.device(),
             [&](Commands& commands) { graph.executable().record_node(commands, index, sizes); });
    worst = std::max(worst, check_node(program, node, sizes, reads, memory.read(node.output.block, sizes),
                                       std::min(0.2, seconds / program.nodes.size())));
  }
  for (const auto& [block, value] : end)
    worst = std::max(worst, relative_error(value, memory.read(block, sizes)));
  return worst;
}

}  // namespace

double check_node(const Program& program, const Node& node, SymValues sizes, const BlockValues& reads,
                  const HostTensor& output, double seconds) {
  const std::vector<BlockValue> blocks = values_of_blocks(program, reads);
  std::vector<const Tensor*> needed = node.reads();
  if (node.updates) needed.push_back(&node.output);
  for (const Tensor* tensor : needed) {
    const HostTensor* value = blocks[tensor->block].stored;
    if (value == nullptr || value->shape != extents_at(program.blocks[tensor->block].whole.shape, sizes))
      throw InputError("The check of {} lacks block {}. Give it whole, at the current sizes.", node.kind(),
                       tensor->block);
  }
  if (output.shape != extents_at(program.blocks[node.output.block].whole.shape, sizes)) return HUGE_VAL;
  const Evaluation evaluation(program, node, sizes, blocks);
  if (node.updates &&
      !rest_is_untouched(evaluation.written(output.count()), reads.at(node.output.block), output))
    return HUGE_VAL;
  ErrorMeter meter;
  evaluation.visit_sample(seconds, [&](int64_t i, double value) { meter.add(output.at(i), value); });
  return meter.error();
}

double check_graph(ComputeGraph& graph, const std::map<std::string, HostTensor>& inputs, double seconds) {
  const Program& program = graph.program();
  const Memory& memory = graph.executable().memory();
  for (const auto& [name, data] : inputs) graph.set_input(name, data);
  // A copy, since an execution may set SymInts for the next one.
  const std::vector<int64_t> sizes(graph.sizes().begin(), graph.sizes().end());
  BlockValues start;
  BlockValues end;
  for (const auto& [name, tensor] : program.inputs) {
    const auto given = inputs.find(name);
    if (given == inputs.end()) throw InputError("The check lacks input '{}'. Give it every input.", name);
    start[tensor.block] = given->second.as(tensor.dtype);
  }
  for (const Node& node : program.nodes) {
    std::vector<const Tensor*> touched = node.reads();
    touched.push_back(&node.output);
    for (const Tensor* tensor : touched) {
      if (program.blocks[tensor->block].role != Block::Role::state || start.contains(tensor->block)) continue;
      start[tensor->block] = memory.read(tensor->block, sizes);
      end[tensor->block] = {};
    }
  }
  graph.execute();
  for (auto& [block, value] : end) value = memory.read(block, sizes);
  for (const auto& [name, tensor] : program.outputs) end[tensor.block] = graph.output(name);
  const Program unfused = unfused_program(graph);
  return can_check_end_to_end(unfused, sizes, seconds)
             ? check_end_to_end(unfused, sizes, start, end)
             : check_node_by_node(graph, sizes, start, end, seconds);
}

double tolerance(const Node& node) { return rounds_to_half(node) ? 2e-3 : 1e-5; }

double tolerance(const Program& program) {
  if (program.nodes.size() == 1) return tolerance(program.nodes.front());
  return std::ranges::any_of(program.nodes, rounds_to_half) ? 2e-2 : 1e-4;
}

}  // namespace archtune
