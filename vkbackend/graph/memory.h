#pragma once

#include <map>

#include "vkbackend/graph/kernel.h"
#include "vkbackend/graph/prepack.h"
#include "vkbackend/graph/stages.h"

namespace archtune {

class Memory;

struct MemoryOptions {
  /// For timing: keeps copies of the constants and the large inputs, so that they come from memory.
  bool rotate = false;
  /// Resources that the caller provides, by block.
  std::map<int, Resource> external;
  /// Shares the constants that this has packed so far. It is of the same program, and rotates alike.
  const Memory* packed_like = nullptr;
};

/// The device resources of a program's blocks and packed constants.
class Memory {
 public:
  /// `program` outlives it. Constants arrive at the first `finish_prepack`.
  Memory(const Device& device, const Program& program, std::vector<Placement> placements,
         const MemoryOptions& options);

  const std::vector<Placement>& placements() const { return placements_; }
  /// 1 unless rotating.
  int copies() const { return copies_; }
  const Resource& resource(int block, int copy = 0) const {
    return blocks_[block][copy % blocks_[block].size()];
  }
  void replace(int block, const Resource& resource);

  /// Allocates and queues a PrepackNode the first time that it sees the owner and key.
  const Resource& packed(const Packed& constants, int copy);
  void finish_prepack();

  /// Writes every copy of a block, and reads the first.
  void write(int block, const HostTensor& data);
  HostTensor read(int block, SymValues sizes) const;
  /// Makes the block's other copies equal to the first.
  void replicate(int block, Commands& commands) const;

  /// The memory that intermediates share, and the most of them that is alive at once.
  int64_t shared_bytes() const { return shared_bytes_; }
  int64_t peak_live_bytes() const { return peak_live_bytes_; }

 private:
  Buffer lasting_buffer(int64_t bytes);
  Resource lasting_resource(int block);
  void share_images(std::vector<int> blocks, std::span<const Lifetime> lives);
  void share_intermediates(const std::vector<int>& blocks);
  void require_host_layout(int block) const;
  void queue_write(int block, const HostTensor* data);

  Device device_;
  const Program& program_;
  std::vector<Placement> placements_;
  int copies_ = 1;
  std::vector<std::vector<Resource>> blocks_;
  std::map<std::pair<const void*, std::string>, std::vector<Resource>> packed_;
  std::vector<PrepackNode> pending_;
  Buffer chunk_;
  int64_t chunk_used_ = 0;
  int64_t shared_bytes_ = 0, peak_live_bytes_ = 0;
};

}  // namespace archtune
