#pragma once

#include <array>
#include <functional>
#include <memory>
#include <span>

#include "vkbackend/device/pipeline.h"

namespace archtune {

template <typename T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

/// Records into a command buffer. What it is given must live until the commands have run.
class Commands {
 public:
  Commands(const Device& device, VkCommandBuffer handle) : context_(device.context()), handle_(handle) {}

  /// Throws InputError past Capabilities::max_group_count.
  void dispatch(const BoundPipeline& bound, const std::array<int64_t, 3>& groups,
                std::span<const std::byte> push_constants = {});
  /// At least `groups` groups, folded over x and y where one axis cannot hold them.
  void dispatch_linear(const BoundPipeline& bound, int64_t groups,
                       std::span<const std::byte> push_constants = {});

  /// Orders dispatches before it against dispatches after it.
  void barrier();
  /// Orders transfers and the host's reads too.
  void full_barrier();

  /// Copies `from` whole to the start of `to`. Texels lie densely in a buffer, x fastest.
  void copy(const Resource& from, const Resource& to);
  void fill(const Buffer& buffer, uint32_t word);

  VkCommandBuffer handle() const { return handle_; }

 private:
  DeviceContext& context_;
  VkCommandBuffer handle_;
  VkPipeline bound_pipeline_ = VK_NULL_HANDLE;
};

using Recorder = std::function<void(Commands&)>;

/// Commands recorded once and run many times. They see all earlier work, and the host sees theirs.
class CommandList {
 public:
  /// Waking a sleeping thread takes longer than short work does.
  static constexpr double kPollSeconds = 1e-3;

  explicit CommandList(const Device& device);
  ~CommandList();
  CommandList(CommandList&&) noexcept;
  CommandList& operator=(CommandList&&) noexcept;

  /// Replaces what the list held.
  void record(const Recorder& recorder);
  /// Submits and waits, polling at first. Throws DeviceLost after a loss or a hang.
  void run(double poll_seconds = kPollSeconds);

 private:
  struct Owned;
  std::unique_ptr<Owned> owned_;
};

/// Records, submits and waits.
void run_once(const Device& device, const Recorder& recorder);

}  // namespace archtune
