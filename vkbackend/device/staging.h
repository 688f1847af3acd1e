// Moves data between the host and device memory, for inputs, outputs and constants alike.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "vkbackend/device/commands.h"

namespace archtune {

using ByteWriter = std::function<void(std::span<std::byte>)>;

/// A mapped buffer beside a resource, and the copy between them.
class Staging {
 public:
  /// `direction` is MemoryUse::upload or MemoryUse::download.
  Staging(const Device& device, Resource resource, MemoryUse direction);
  /// Stages through the start of `mapped`, so that one buffer can serve many resources in turn.
  Staging(const Buffer& mapped, Resource resource, MemoryUse direction);

  void write(const ByteWriter& writer) const;
  /// Valid once the recorded copy has run.
  std::span<const std::byte> read() const;
  /// Of a buffer, only the first `bytes` are copied.
  void record(Commands& commands, int64_t bytes = INT64_MAX) const;

 private:
  Buffer mapped_;
  Resource resource_;
  MemoryUse direction_;
};

// One transfer each, finished on return.
void upload(const Device& device, const Resource& resource, const ByteWriter& writer);
/// Any of the resource past `bytes` becomes zeros.
void upload(const Device& device, const Resource& resource, std::span<const std::byte> bytes);
std::vector<std::byte> download(const Device& device, const Resource& resource);

}  // namespace archtune
