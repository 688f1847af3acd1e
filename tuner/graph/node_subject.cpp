#include "tuner/graph/node_subject.h"

#include <algorithm>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/graph/host_layout.h"
#include "workloads/reference.h"

namespace archtune {

namespace {

/// Right kernels round differently, and past a step such as floor or clip they would seem to disagree. So
/// a tail ends before such a step; or, where it follows an op's own sums, before its first.
Program without_magnified_errors(Program alone) {
  Node& node = alone.nodes.front();
  const auto magnifier = std::ranges::find_if(node.tail, [](const Step& step) {
    return step.magnifies_error && std::ranges::any_of(step.operands, [](const Step::Operand& operand) {
             return std::holds_alternative<Step::Earlier>(operand);
           });
  });
  if (magnifier == node.tail.end()) return alone;
  const bool has_twin = node.reads_twin();
  node.tail.erase(node.is_elementwise() ? magnifier : node.tail.begin(), node.tail.end());
  if (has_twin)
    node.tail = {
        {"sub", "{0} - {1}", node.result_dtype, {Step::Earlier{0}, Step::Earlier{Step::Earlier::kTwin}}}};
  const DType dtype = node.tail.empty() ? node.result_dtype : node.tail.back().dtype;
  if (is_float(dtype) && is_float(node.output.dtype)) return alone;
  node.output.dtype = alone.outputs.front().tensor.dtype = alone.blocks[node.output.block].whole.dtype =
      is_float(dtype) ? DType::f32 : dtype;
  return alone;
}

}  // namespace

class NodeSubject::Launched : public Contender {
 public:
  Launched(NodeSubject& subject, Launch launch, size_t arrangement)
      : subject_(subject),
        launch_(std::move(launch)),
        arrangement_(arrangement),
        pipelines_(compile_pipelines(subject.device_, launch_.specs(subject.arrangements_.at(arrangement)))) {
  }

  std::string find_fault(int runs) override {
    const OutputCheck& check = bind().check;
    CommandList list(subject_.device_);
    list.record([&](Commands& commands) {
      record_fresh_run(commands);
      check.record_compare(commands);
    });
    for (int run = 0; run < runs; ++run) list.run();
    // Each of the two may be off by the tolerance.
    const std::string fault = check.take_fault(2 * tolerance(subject_.node()));
    return fault.empty() ? fault : "the output: " + fault;
  }

  void record(Commands& commands, int64_t repetition) override {
    bound_->record(commands, subject_.sizes_, repetition);
  }

  void make_reference() {
    const OutputCheck& check = bind().check;
    run_once(subject_.device_, [&](Commands& commands) {
      record_fresh_run(commands);
      check.record_keep_as_reference(commands);
    });
  }

 private:
  Stage& bind() {
    Stage& stage = subject_.stage(arrangement_);
    if (bound_) return stage;
    if (launch_.scratch_bytes() > 0)
      scratch_ = Buffer(subject_.device_, round_up(launch_.scratch_bytes(), 4));
    BoundLaunch bound(launch_, pipelines_, stage.memory, scratch_);
    stage.memory.finish_prepack();
    bound_ = std::move(bound);
    return stage;
  }

  void record_fresh_run(Commands& commands) {
    const Stage& stage = subject_.stage(arrangement_);
    const Node& node = subject_.node();
    // In a graph, scratch memory holds whatever other nodes left.
    if (scratch_.size() > 0) commands.fill(scratch_, kPoison);
    stage.check.record_poison(commands);
    if (node.updates) {
      const Resource& target = stage.memory.resource(node.output.block);
      commands.copy(subject_.contents_.at(node.output.block).slice(0, size_of(target)), target);
      commands.full_barrier();
    }
    record(commands, 0);
    commands.full_barrier();
  }

  NodeSubject& subject_;
  Launch launch_;
  size_t arrangement_;
  std::vector<Pipeline> pipelines_;
  Buffer scratch_;
  std::optional<BoundLaunch> bound_;
};

NodeSubject::NodeSubject(Device device, const Program& program, const Node& node, std::vector<int64_t> sizes,
                         std::span<const std::vector<Placement>> arrangements)
    : DeviceSubject(std::move(device)),
      alone_(without_magnified_errors(isolate(program, node, original_blocks_))),
      sizes_(std::move(sizes)),
      context_{device_, alone_, this->node(), sizes_},
      variants_(node.op->variants(context_)) {
  for (const std::vector<Placement>& placements : arrangements) {
    std::vector<Placement>& own = arrangements_.emplace_back();
    for (const int block : original_blocks_) own.push_back(placements[block]);
    const Tensor& output = this->node().output;
    if (output.dtype != node.output.dtype && own[output.block].storage != Storage::buffer)
      own[output.block].image.format = texel_format_of(output.dtype);
  }
}

std::string NodeSubject::arrangement_text(size_t arrangement) const {
  std::string text;
  for (const Placement& placement : arrangements_.at(arrangement)) {
    text += fmt::format("{}{}", text.empty() ? "" : ",", name_of(placement.storage));
  }
  return text;
}

int64_t NodeSubject::room_for(int block) const {
  int64_t bytes = alone_.blocks[block].max_bytes();
  for (const auto& placements : arrangements_) bytes = std::max(bytes, placements[block].image.bytes());
  return bytes;
}

/// A large block repeats a pattern, which the GPU copies far faster than the host could draw numbers.
/// Its length is a prime number of quads, so rows do not repeat.
Buffer NodeSubject::random_block(const Block& block) const {
  constexpr int64_t kPatternElements = 4 * 262'139;
  const DType dtype = block.whole.dtype;
  const int64_t bytes = room_for(block.whole.block);
  HostTensor pattern = HostTensor::random(dtype, {std::min(bytes / device_size_of(dtype), kPatternElements)},
                                          block.whole.block + 1);
  if (dtype == DType::boolean) pattern = pattern.as(DType::i32);
  const int64_t period = std::ssize(pattern.bytes);
  Buffer whole(device_, bytes);
  upload(device_, whole.slice(0, period), pattern.bytes);
  run_once(device_, [&](Commands& commands) {
    for (int64_t filled = period; filled < bytes; filled *= 2) {
      const int64_t count = std::min(filled, bytes - filled);
      commands.copy(whole.slice(0, count), whole.slice(filled, count));
      commands.full_barrier();
    }
  });
  return whole;
}

NodeSubject::Stage& NodeSubject::stage(size_t arrangement) {
  if (const auto found = stages_.find(arrangement); found != stages_.end()) return found->second;
  const int output = node().output.block;
  const Block& block = alone_.blocks[output];
  const Placement& placement = arrangements_[arrangement][output];
  const Size row = block.whole.rank() > 0 ? block.whole.shape[block.packed_axis] : 1;
  GuardedOutput guarded{.element = block.whole.dtype == DType::f32   ? Element::f32
                                   : block.whole.dtype == DType::f16 ? Element::f16
                                                                     : Element::i32,
                        .count = static_cast<int32_t>(block.elements().at(sizes_)),
                        .row_stride = static_cast<int32_t>(round_up(row.at(sizes_), 4)),
                        .row_length = static_cast<int32_t>(row.at(sizes_))};
  if (placement.storage == Storage::buffer) {
    const GuardedBuffer buffer(device_, block.max_bytes());
    guarded.resource = buffer.inner;
    guarded.guards = buffer.guards;
  } else {
    guarded.resource = Image(device_, placement.image);
  }
  Memory memory(device_, alone_, arrangements_[arrangement],
                {.rotate = true,
                 .external = {{output, guarded.resource}},
                 .packed_like = stages_.empty() ? nullptr : &stages_.begin()->second.memory});
  run_once(device_, [&](Commands& commands) {
    for (const auto& [input, contents] : contents_) {
      commands.copy(contents.slice(0, size_of(memory.resource(input))), memory.resource(input));
      commands.full_barrier();
      memory.replicate(input, commands);
    }
  });
  return stages_.try_emplace(arrangement, std::move(memory), OutputCheck(device_, guarded, reference_))
      .first->second;
}

KernelChoice NodeSubject::make_reference() {
  // A driver that rejects one pipeline may take its neighbour.
  constexpr size_t kTries = 4;
  const Variant& plain = variants_.back();
  std::vector<KernelChoice> choices{plainest_choice(variants_)};
  plain.for_each_setting([&](Values values) {
    if (plain.estimate(values) && plain.choice(values) != choices.front())
      choices.push_back(plain.choice(values));
    return choices.size() < kTries;
  });
  for (size_t index = 0;; ++index) {
    try {
      Launched(*this, Launch::of(variants_, choices[index]).value(), 0).make_reference();
      return choices[index];
    } catch (const ShaderRejected&) {
      if (index + 1 == choices.size()) throw;
    }
  }
}

void NodeSubject::set_up() {
  if (reference_.size() > 0) return;
  for (const NamedTensor& input : alone_.inputs)
    contents_[input.tensor.block] = random_block(alone_.blocks[input.tensor.block]);
  reference_ = Buffer(device_, room_for(node().output.block));
  const KernelChoice plainest = make_reference();

  constexpr double kCpuSeconds = 0.05;
  const auto values_of = [&](int block, const Buffer& buffer) {
    const Staging staging(device_, buffer, MemoryUse::download);
    run_once(device_, [&](Commands& commands) { staging.record(commands); });
    return read_block(alone_.blocks[block], sizes_, staging.read());
  };
  BlockValues reads;
  for (const auto& [block, buffer] : contents_) reads[block] = values_of(block, buffer);
  const double error =
      check_node(alone_, node(), sizes_, reads, values_of(node().output.block, reference_), kCpuSeconds);
  if (error <= tolerance(node())) return;
  throw DeviceError(
      "{}: its plainest kernel, {}, has an error of {:.2g} against the CPU, and the tolerance is {:.2g}, so "
      "no other "
      "can be checked. Update the GPU's driver, or try another --storage.",
      node().signature, plainest.text(), error, tolerance(node()));
}

std::unique_ptr<Contender> NodeSubject::compile(const KernelChoice& choice) {
  KernelChoice kernel = choice;
  const auto arrangement = kernel.parameters.extract(kArrangement);
  return std::make_unique<Launched>(*this, Launch::of(variants_, kernel).value(),
                                    arrangement ? arrangement.mapped() : 0);
}

}  // namespace archtune
