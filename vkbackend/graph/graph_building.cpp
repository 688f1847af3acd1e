// The half of ComputeGraph that builds its Program.
#include <algorithm>

#include "support/error.h"
#include "support/hash.h"
#include "vkbackend/graph/compute_graph.h"
#include "vkbackend/graph/elementwise.h"

namespace archtune {
namespace {

template <typename Named>
void check_name_is_new(const std::vector<Named>& existing, const std::string& name, std::string_view kind) {
  if (std::ranges::count(existing, name, &Named::name) > 0) {
    throw InputError("The graph already has {} named '{}'. Choose another name.", kind, name);
  }
}

}  // namespace

SymInt ComputeGraph::add_symint(const std::string& name, SizeRange range) {
  check_name_is_new(built_.symints, name, "a SymInt");
  if (range.min > range.max || range.min < INT32_MIN || range.max > INT32_MAX) {
    throw InputError("SymInt '{}' has the range {} to {}. Give one that ascends and fits int32.", name,
                     range.min, range.max);
  }
  before_change();
  built_.symints.push_back({name, range});
  sizes_.push_back(range.max);
  const int id = static_cast<int>(sizes_.size()) - 1;
  return {Size::symbol(id, range), id};
}

SymInt ComputeGraph::find_symint(const std::string& name) const {
  const auto found = std::ranges::find(built_.symints, name, &SymIntInfo::name);
  if (found == built_.symints.end()) {
    std::string names;
    for (const SymIntInfo& symint : built_.symints) names += " " + symint.name;
    throw InputError("There is no dimension named '{}'. The graph has:{}", name,
                     names.empty() ? " none" : names);
  }
  const auto id = static_cast<int>(found - built_.symints.begin());
  return {Size::symbol(id, found->range), id};
}

Tensor ComputeGraph::add_block(Block::Role role, DType dtype, Shape shape, const TensorOptions& options) {
  if (shape.size() > kMaxRank ||
      std::ranges::any_of(shape, [](const Size& size) { return size.max() < 0; })) {
    throw InputError("A tensor cannot have the shape {}. Use up to {} dimensions, none negative.",
                     describe(shape), kMaxRank);
  }
  const int packed_axis = shape.empty() ? 0 : Tensor{.shape = shape}.axis(options.packed_axis.value_or(-1));
  Block block{role, Tensor::dense(dtype, std::move(shape), packed_axis), packed_axis, options.storage};
  if (block.elements().max() > kMaxElements) {
    throw InputError("A tensor of shape {} has up to {} elements, and the limit is {}. Use smaller sizes.",
                     describe(block.whole.shape), block.elements().max(), kMaxElements);
  }
  before_change();
  block.whole.block = static_cast<int>(built_.blocks.size());
  return built_.blocks.emplace_back(std::move(block)).whole;
}

Tensor ComputeGraph::add_input(const std::string& name, DType dtype, Shape shape,
                               const TensorOptions& options) {
  check_name_is_new(built_.inputs, name, "an input");
  Tensor tensor = add_block(Block::Role::input, dtype, std::move(shape), options);
  built_.inputs.push_back({name, tensor});
  return tensor;
}

Tensor ComputeGraph::add_constant(HostTensor data, const TensorOptions& options) {
  Tensor tensor = add_block(Block::Role::constant, data.dtype, shape_from(data.shape), options);
  built_.blocks.back().data = std::make_shared<const HostTensor>(std::move(data));
  return tensor;
}

Tensor ComputeGraph::add_tensor(DType dtype, Shape shape, const TensorOptions& options) {
  return add_block(Block::Role::intermediate, dtype, std::move(shape), options);
}

Tensor ComputeGraph::add_state(DType dtype, const Extents& shape, const TensorOptions& options) {
  return add_block(Block::Role::state, dtype, shape_from(shape), options);
}

ParamsBuffer ComputeGraph::add_params(DType dtype, const Extents& shape) {
  ParamsBuffer params{add_state(dtype, shape, {.storage = Storage::buffer})};
  const Buffer mapped(device_, block_of(params).max_bytes(), MemoryUse::download);
  std::ranges::fill(mapped.mapped(), std::byte{});
  mapped.flush();
  external_[params.block] = mapped;
  return params;
}

void ComputeGraph::add_output(const std::string& name, const Tensor& tensor, const TensorOptions& options) {
  check_name_is_new(built_.outputs, name, "an output");
  const Block& block = block_of(tensor);
  const int axis = options.packed_axis && tensor.rank() > 0 ? tensor.axis(*options.packed_axis)
                   : tensor == block.whole                  ? block.packed_axis
                                                            : tensor.rank() - 1;
  // An output owns its block, so that it can be bound and placed by itself.
  const bool written_here = block.role == Block::Role::intermediate ||
                            (block.role == Block::Role::state && !external_.contains(tensor.block));
  const bool owns_block = tensor == block.whole && written_here && axis == block.packed_axis &&
                          std::ranges::count(built_.outputs, tensor, &NamedTensor::tensor) == 0;
  const Tensor output = owns_block ? tensor : ops::copy(*this, tensor, {.packed_axis = axis});
  before_change();
  if (options.storage) built_.blocks[output.block].storage = options.storage;
  built_.outputs.push_back({name, output});
}

void ComputeGraph::add_symint_result(const SymInt& symint, const Tensor& value) {
  if (value.dtype != DType::i32 || value.count() != 1) {
    throw InputError("A SymInt cannot come from a {} tensor of shape {}. Give one int32.",
                     name_of(value.dtype), describe(value.shape));
  }
  const ParamsBuffer params = add_params(DType::i32, Extents(value.shape.size(), 1));
  add_node(elementwise_node({"copy", "{0}", DType::i32, {value}}, params));
  symint_results_.emplace_back(symint.id, params);
}

void ComputeGraph::set_identity(std::string name, std::string content) {
  name_ = std::move(name);
  content_ = std::move(content);
}

Tensor ComputeGraph::add_node(Node node) {
  for (const Tensor* tensor : node.reads()) block_of(*tensor);
  if (block_of(node.output).role == Block::Role::constant) {
    throw InputError("A constant cannot be written. Copy it first, or use ComputeGraph::add_state.");
  }
  before_change();
  if (node.tail.empty()) node.result_dtype = node.output.dtype;
  node.label = label_;
  return built_.nodes.emplace_back(std::move(node)).output;
}

const Block& ComputeGraph::block_of(const Tensor& tensor) const {
  if (tensor.block < 0 || tensor.block >= std::ssize(built_.blocks) ||
      built_.blocks[tensor.block].whole.dtype != tensor.dtype) {
    throw InputError("This tensor is not one of the graph's. Use only tensors that the same graph made.");
  }
  return built_.blocks[tensor.block];
}

const Program& ComputeGraph::program() const {
  if (released_)
    throw InputError("The graph's host constants were released. Tune and prepare before releasing them.");
  if (!optimized_) {
    const int64_t bindings = std::min(device_.capabilities().max_storage_buffers, kMaxNodeBindings);
    optimized_ = std::make_shared<Program>(optimize(built_, static_cast<int>(bindings)));
  }
  return *optimized_;
}

std::string ComputeGraph::name() const {
  if (!name_.empty()) return name_;
  std::string signatures;
  for (const Node& node : program().nodes) signatures += node.signature;
  return fmt::format("graph:{:.16}", fingerprint(signatures));
}

}  // namespace archtune
