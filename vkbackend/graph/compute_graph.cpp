// The half of ComputeGraph that prepares and runs it.
#include "vkbackend/graph/compute_graph.h"

#include <algorithm>

#include "shaders/shaders.h"
#include "support/error.h"
#include "vkbackend/graph/host_layout.h"

namespace archtune {
namespace {

const Tensor& find_named(const std::vector<NamedTensor>& tensors, const std::string& name,
                         std::string_view kind) {
  const auto found = std::ranges::find(tensors, name, &NamedTensor::name);
  if (found != tensors.end()) return found->tensor;
  std::string names;
  for (const NamedTensor& tensor : tensors) names += " " + tensor.name;
  throw InputError("There is no {} named '{}'. The graph has:{}", kind, name,
                   names.empty() ? " none" : names);
}

/// The graph's own entry; without one, whatever other graphs' entries say of the same nodes.
GraphChoice choice_in(const Plan& plan, const ComputeGraph& graph, PrepareReport& report) {
  if (const auto own = plan.workloads.find(graph.name()); own != plan.workloads.end()) {
    report.stale = !is_current(own->second, graph);
    return report.stale ? GraphChoice{} : own->second.choice;
  }
  GraphChoice choice;
  for (const auto& [name, entry] : plan.workloads) {
    if (entry.device == graph.device().info().key() && entry.shaders == shaders_fingerprint()) {
      choice.nodes.insert(entry.choice.nodes.begin(), entry.choice.nodes.end());
    }
  }
  return choice;
}

bool can_have_shape(const Tensor& tensor, const Extents& shape) {
  return std::ranges::equal(tensor.shape, shape, [](const Size& size, int64_t extent) {
    return size.min() <= extent && extent <= size.max();
  });
}

}  // namespace

struct ComputeGraph::Prepared {
  Prepared(const Device& device, std::shared_ptr<Program> optimized, const GraphChoice& choice,
           const PrepareOptions& options)
      : program(std::move(optimized)), executable(device, *program, choice, options), list(device) {}

  std::shared_ptr<Program> program;
  Executable executable;
  /// By block, for those that are not bound to the app's resources.
  std::map<int, Staging> uploads, downloads;
  std::map<int, Extents> input_shapes;
  CommandList list;
  /// The sizes that `list` was recorded for, and that the outputs have.
  std::optional<std::vector<int64_t>> recorded_sizes, executed_sizes;
};

ComputeGraph::ComputeGraph(Device device) : device_(std::move(device)) {}
ComputeGraph::~ComputeGraph() = default;
ComputeGraph::ComputeGraph(ComputeGraph&&) noexcept = default;
ComputeGraph& ComputeGraph::operator=(ComputeGraph&&) noexcept = default;

bool is_current(const PlanEntry& entry, const ComputeGraph& graph) {
  PlanEntry current;
  stamp(current, graph);
  return entry.has_fingerprints_of(current);
}

void stamp(PlanEntry& entry, const ComputeGraph& graph) {
  entry.device = graph.device().info().key();
  entry.shaders = shaders_fingerprint();
  entry.content = graph.content();
}

void ComputeGraph::before_change() {
  if (released_)
    throw InputError("The graph's host constants were released, so it cannot change. Build a new one.");
  prepared_.reset();
  optimized_.reset();
}

ComputeGraph::Prepared& ComputeGraph::prepared() const {
  if (!prepared_) throw InputError("The graph is not prepared. Call `prepare` once it is built.");
  return *prepared_;
}

Executable& ComputeGraph::executable() { return prepared().executable; }
const Executable& ComputeGraph::executable() const { return prepared().executable; }

PrepareReport ComputeGraph::prepare(const Plan& plan, const PrepareOptions& options) {
  const Program& fused = program();
  prepared_.reset();
  PrepareReport report;
  PrepareOptions with_bound = options;
  with_bound.memory.external.insert(external_.begin(), external_.end());
  auto made = std::make_unique<Prepared>(device_, optimized_, choice_in(plan, *this, report), with_bound);
  const auto stage = [&](const std::vector<NamedTensor>& ends, std::map<int, Staging>& stagings,
                         MemoryUse direction) {
    for (const auto& [name, tensor] : ends) {
      if (with_bound.memory.external.contains(tensor.block)) continue;
      stagings.try_emplace(tensor.block, device_, made->executable.memory().resource(tensor.block),
                           direction);
    }
  };
  stage(fused.inputs, made->uploads, MemoryUse::upload);
  stage(fused.outputs, made->downloads, MemoryUse::download);
  report.default_nodes = made->executable.defaulted_nodes();
  report.planned_nodes = static_cast<int>(fused.nodes.size()) - report.default_nodes;
  prepared_ = std::move(made);
  return report;
}

void ComputeGraph::release_host_constants() {
  for (Program* program : {&built_, prepared().program.get()}) {
    program->nodes = {};
    for (Block& block : program->blocks) block.data.reset();
  }
  released_ = true;
}

void ComputeGraph::bind(const std::string& name, const Resource& resource) {
  std::vector<NamedTensor> ends = built_.inputs;
  ends.insert(ends.end(), built_.outputs.begin(), built_.outputs.end());
  const int block = find_named(ends, name, "input or output").block;
  place_in(built_.blocks[block], resource);
  if (prepared_) {
    prepared_->executable.rebind(block, resource);
    prepared_->uploads.erase(block);
    prepared_->downloads.erase(block);
    prepared_->recorded_sizes.reset();
  }
  external_[block] = resource;
}

void ComputeGraph::set_symint(const SymInt& symint, int64_t value) { sizes_.at(symint.id) = value; }
int64_t ComputeGraph::symint(const SymInt& symint) const { return sizes_.at(symint.id); }

void ComputeGraph::set_input(const std::string& name, const HostTensor& data) {
  const Tensor& input = find_named(built_.inputs, name, "input");
  if (!can_have_shape(input, data.shape)) {
    Extents largest(input.shape.size());
    std::ranges::transform(input.shape, largest.begin(), &Size::max);
    throw InputError("Input '{}' was given the shape {}. Give it {}{}.", name, shape_text(data.shape),
                     input.count().is_constant() ? "" : "sizes in range, at most ", shape_text(largest));
  }
  if (is_float(data.dtype) && !is_float(input.dtype)) {
    throw InputError("Input '{}' was given floats. Give it {}.", name, name_of(input.dtype));
  }
  const auto staging = prepared().uploads.find(input.block);
  if (staging == prepared().uploads.end())
    throw InputError("Input '{}' is bound to the app's resource. Write to that.", name);
  staging->second.write([&](std::span<std::byte> bytes) { write_block(block_of(input), data, bytes); });
  prepared().input_shapes[input.block] = data.shape;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (const auto id = input.shape[axis].as_symbol()) sizes_[*id] = data.shape[axis];
  }
}

void ComputeGraph::write(const ParamsBuffer& params, const HostTensor& data) {
  if (!can_have_shape(params, data.shape)) {
    throw InputError("A ParamsBuffer was given the shape {}. Give it {}.", shape_text(data.shape),
                     describe(params.shape));
  }
  const auto& buffer = std::get<Buffer>(external_.at(params.block));
  write_block(block_of(params), data, buffer.mapped());
  buffer.flush();
}

HostTensor ComputeGraph::read(const ParamsBuffer& params) const {
  const auto& buffer = std::get<Buffer>(external_.at(params.block));
  buffer.invalidate();
  return read_block(block_of(params), sizes_, buffer.mapped());
}

void ComputeGraph::check_runnable() const {
  for (size_t id = 0; id < sizes_.size(); ++id) {
    const auto& [name, range] = built_.symints[id];
    if (sizes_[id] < range.min || sizes_[id] > range.max) {
      throw InputError(
          "'{}' is {}, outside its range of {} to {}. Keep within it, or build with a wider one.", name,
          sizes_[id], range.min, range.max);
    }
  }
  for (const auto& [name, tensor] : built_.inputs) {
    if (!prepared().uploads.contains(tensor.block)) continue;
    const auto given = prepared().input_shapes.find(tensor.block);
    const Extents needed = extents_at(tensor.shape, sizes_);
    if (given == prepared().input_shapes.end() || given->second != needed) {
      throw InputError("Input '{}' has no data of shape {}, which the sizes now call for. Call `set_input`.",
                       name, shape_text(needed));
    }
  }
}

void ComputeGraph::record_execution(Commands& commands) const {
  for (const Block& block : built_.blocks) {
    if (std::ranges::any_of(block.whole.shape,
                            [&](const Size& size) { return size.min() < 0 && size.at(sizes_) < 0; })) {
      throw InputError("The SymInts now give a tensor the shape {}. Set them so that no size is negative.",
                       shape_text(extents_at(block.whole.shape, sizes_)));
    }
  }
  const auto transfer = [&](const std::map<int, Staging>& stagings) {
    for (const auto& [index, staging] : stagings) {
      const Block& block = built_.blocks[index];
      staging.record(commands, block.elements().at(sizes_) * device_size_of(block.whole.dtype));
    }
  };
  transfer(prepared().uploads);
  commands.full_barrier();
  executable().record(commands, sizes_);
  commands.full_barrier();
  transfer(prepared().downloads);
}

void ComputeGraph::execute() {
  check_runnable();
  Prepared& state = prepared();
  if (state.recorded_sizes != sizes_) {
    state.recorded_sizes.reset();
    state.list.record([this](Commands& commands) { record_execution(commands); });
    state.recorded_sizes = sizes_;
  }
  state.list.run();
  state.executed_sizes = sizes_;
  finish();
}

void ComputeGraph::record(VkCommandBuffer commands) {
  check_runnable();
  Commands recorder(device_, commands);
  recorder.full_barrier();
  record_execution(recorder);
  recorder.full_barrier();
  prepared().executed_sizes = sizes_;
}

void ComputeGraph::finish() {
  for (const auto& [id, params] : symint_results_) sizes_[id] = static_cast<int64_t>(read(params).at(0));
}

HostTensor ComputeGraph::output(const std::string& name) const {
  const Tensor& tensor = find_named(built_.outputs, name, "output");
  const Prepared& state = prepared();
  if (!state.executed_sizes) throw InputError("Output '{}' has no value yet. Call `execute` first.", name);
  const auto staging = state.downloads.find(tensor.block);
  if (staging == state.downloads.end())
    throw InputError("Output '{}' is bound to the app's resource. Read that.", name);
  return read_block(block_of(tensor), *state.executed_sizes, staging->second.read());
}

}  // namespace archtune
