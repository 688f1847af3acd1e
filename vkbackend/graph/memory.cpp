#include "vkbackend/graph/memory.h"

#include <algorithm>
#include <utility>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/device/timing.h"
#include "vkbackend/graph/host_layout.h"
#include "vkbackend/graph/op.h"

namespace archtune {
namespace {

/// Vulkan's largest offset alignment, and whole cache lines.
constexpr int64_t kBlockAlignment = 256;

std::vector<bool> blocks_in_use(const Program& program) {
  std::vector<bool> used(program.blocks.size());
  for (const Node& node : program.nodes) {
    used[node.output.block] = true;
    for (const Tensor* tensor : node.reads()) used[tensor->block] = true;
  }
  for (const auto* ends : {&program.inputs, &program.outputs}) {
    for (const NamedTensor& named : *ends) used[named.tensor.block] = true;
  }
  return used;
}

bool comes_from_memory(const Block& block) {
  return block.role == Block::Role::constant ||
         (block.role == Block::Role::input && block.max_bytes() > kLargeInputBytes);
}

int copies_to_rotate(const Program& program, const std::vector<bool>& used, const Capabilities& can) {
  constexpr int64_t kMaxBoundNodes = 1 << 14;
  int64_t bytes = 0;
  for (const Node& node : program.nodes) bytes += node.op->constant_bytes();
  for (const Block& block : program.blocks) {
    if (used[block.whole.block] && comes_from_memory(block)) bytes += block.max_bytes();
  }
  if (bytes == 0) return 1;
  return std::min(rotation_copies(can, bytes), ceil_div(kMaxBoundNodes, std::ssize(program.nodes) + 1));
}

}  // namespace

Memory::Memory(const Device& device, const Program& program, std::vector<Placement> placements,
               const MemoryOptions& options)
    : device_(device), program_(program), placements_(std::move(placements)), blocks_(program.blocks.size()) {
  const std::vector<bool> used = blocks_in_use(program);
  if (options.rotate) copies_ = copies_to_rotate(program, used, device.capabilities());
  if (options.packed_like != nullptr) packed_ = options.packed_like->packed_;
  for (const auto& [block, resource] : options.external) replace(block, resource);
  for (const NamedTensor& output : program.outputs) {
    const int block = output.tensor.block;
    if (blocks_[block].empty() && program.blocks[block].role == Block::Role::intermediate)
      blocks_[block] = {lasting_resource(block)};
  }

  std::vector<int> sharing;
  for (int index = 0; index < std::ssize(program.blocks); ++index) {
    const Block& block = program.blocks[index];
    if (!used[index] || !blocks_[index].empty()) continue;
    if (block.role == Block::Role::intermediate) {
      sharing.push_back(index);
      continue;
    }
    for (int copy = 0; copy < (comes_from_memory(block) ? copies_ : 1); ++copy)
      blocks_[index].push_back(lasting_resource(index));
    if (block.role == Block::Role::constant || block.role == Block::Role::state)
      queue_write(index, block.data.get());
  }
  share_intermediates(sharing);
}

Buffer Memory::lasting_buffer(int64_t bytes) {
  // Drivers allow few allocations, so small buffers are cut from chunks that grow.
  constexpr int64_t kLargestChunk = 32 * kMiB;
  if (bytes > kLargestChunk / 8) return {device_, bytes};
  if (chunk_used_ + bytes > chunk_.size()) {
    chunk_ = Buffer(device_, std::max(bytes, std::clamp(2 * chunk_.size(), 64 * kKiB, kLargestChunk)));
    chunk_used_ = 0;
  }
  return chunk_.slice(std::exchange(chunk_used_, round_up(chunk_used_ + bytes, kBlockAlignment)), bytes);
}

Resource Memory::lasting_resource(int block) {
  if (placements_[block].storage == Storage::buffer)
    return lasting_buffer(program_.blocks[block].max_bytes());
  return Image(device_, placements_[block].image);
}

void Memory::share_images(std::vector<int> blocks, std::span<const Lifetime> lives) {
  struct Shared {
    Image image;
    std::map<int, int> last_stage_by_first;

    bool is_free(const Lifetime& life) const {
      const auto after = last_stage_by_first.upper_bound(life.last_stage);
      return after == last_stage_by_first.begin() || std::prev(after)->second < life.first_stage;
    }
  };
  // Largest first, so that any image made so far is large enough.
  std::ranges::stable_sort(blocks, std::greater<>(),
                           [&](int block) { return placements_[block].image.texels(); });
  std::vector<Shared> images;
  for (const int block : blocks) {
    ImageShape& shape = placements_[block].image;
    // An image of its own extent keeps its axes; failing that it is folded into the smallest.
    Shared* chosen = nullptr;
    for (Shared& shared : images) {
      const ImageShape& other = shared.image.shape();
      if (other.dimensions != shape.dimensions || other.format != shape.format ||
          !shared.is_free(lives[block]))
        continue;
      chosen = &shared;
      if (other == shape) break;
    }
    if (chosen == nullptr) {
      chosen = &images.emplace_back(Shared{Image(device_, shape)});
      shared_bytes_ += shape.bytes();
    }
    chosen->last_stage_by_first[lives[block].first_stage] = lives[block].last_stage;
    shape = chosen->image.shape();
    blocks_[block] = {chosen->image};
  }
}

void Memory::share_intermediates(const std::vector<int>& blocks) {
  const std::vector<int> stages = assign_stages(program_);
  std::vector<Lifetime> lives(program_.blocks.size(), {.first_stage = INT32_MAX});
  for (size_t index = 0; index < stages.size(); ++index) {
    std::vector<const Tensor*> touched = program_.nodes[index].reads();
    touched.push_back(&program_.nodes[index].output);
    for (const Tensor* tensor : touched) {
      lives[tensor->block].first_stage = std::min(lives[tensor->block].first_stage, stages[index]);
      lives[tensor->block].last_stage = stages[index];
    }
  }

  std::map<int, int64_t> change_at_stage;
  std::vector<int> buffers;
  std::vector<int> textures;
  std::vector<Lifetime> buffer_lives;
  for (const int block : blocks) {
    Lifetime& life = lives[block];
    life.bytes = round_up(program_.blocks[block].max_bytes(), kBlockAlignment);
    change_at_stage[life.first_stage] += life.bytes;
    change_at_stage[life.last_stage + 1] -= life.bytes;
    const bool buffer = placements_[block].storage == Storage::buffer;
    (buffer ? buffers : textures).push_back(block);
    if (buffer) buffer_lives.push_back(life);
  }
  share_images(std::move(textures), lives);
  int64_t live = 0;
  for (const auto& [stage, change] : change_at_stage)
    peak_live_bytes_ = std::max(peak_live_bytes_, live += change);

  const int64_t chunk_bytes = device_.capabilities().max_allocation_bytes / kBlockAlignment * kBlockAlignment;
  const std::vector<int64_t> offsets = pack_lifetimes(buffer_lives, chunk_bytes);
  std::map<int64_t, int64_t> chunk_sizes;
  for (size_t i = 0; i < buffers.size(); ++i) {
    int64_t& size = chunk_sizes[offsets[i] / chunk_bytes];
    size = std::max(size, offsets[i] % chunk_bytes + buffer_lives[i].bytes);
  }
  std::map<int64_t, Buffer> chunks;
  for (const auto& [chunk, size] : chunk_sizes) {
    chunks[chunk] = Buffer(device_, size);
    shared_bytes_ += size;
  }
  for (size_t i = 0; i < buffers.size(); ++i) {
    blocks_[buffers[i]] = {chunks[offsets[i] / chunk_bytes].slice(offsets[i] % chunk_bytes,
                                                                  program_.blocks[buffers[i]].max_bytes())};
  }
}

void Memory::replace(int block, const Resource& resource) {
  placements_[block] = place_in(program_.blocks[block], resource);
  const auto* buffer = std::get_if<Buffer>(&resource);
  blocks_[block] = {buffer != nullptr ? buffer->slice(0, program_.blocks[block].max_bytes()) : resource};
}

const Resource& Memory::packed(const Packed& constants, int copy) {
  std::vector<Resource>& targets = packed_[{constants.owner, constants.key}];
  if (targets.empty()) {
    std::vector<Resource> made;
    made.reserve(copies_);
    for (int i = 0; i < copies_; ++i) made.emplace_back(lasting_buffer(constants.bytes));
    pending_.push_back({made, constants.pack});
    targets = std::move(made);
  }
  return targets[copy];
}

void Memory::finish_prepack() { run_prepack(device_, std::exchange(pending_, {})); }

void Memory::queue_write(int block, const HostTensor* data) {
  pending_.push_back(
      {blocks_[block], [&described = program_.blocks[block], data](std::span<std::byte> bytes) {
         if (data != nullptr) write_block(described, *data, bytes);
       }});
}

void Memory::require_host_layout(int block) const {
  if (placements_[block].image.format == TexelFormat::rgba8)
    throw InputError(
        "A tensor in an rgba8 image cannot be copied to or from the host. Use the image itself.");
}

void Memory::write(int block, const HostTensor& data) {
  require_host_layout(block);
  finish_prepack();
  queue_write(block, &data);
  finish_prepack();
}

HostTensor Memory::read(int block, SymValues sizes) const {
  require_host_layout(block);
  return read_block(program_.blocks[block], sizes, download(device_, resource(block)));
}

void Memory::replicate(int block, Commands& commands) const {
  for (const Resource& copy : std::span(blocks_[block]).subspan(1)) commands.copy(resource(block), copy);
}

}  // namespace archtune
