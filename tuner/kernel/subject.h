#pragma once

#include <map>

#include "tuner/kernel/interface.h"
#include "tuner/kernel/launch.h"
#include "tuner/trials/contest.h"

namespace archtune {

/// A user's kernel on a device, with its data.
class KernelSubject : public DeviceSubject {
 public:
  KernelSubject(Device device, const KernelDescription& kernel, KernelLaunches& launches,
                const Observer& observer)
      : DeviceSubject(std::move(device)), kernel_(kernel), launches_(launches), observer_(observer) {}

  void set_up() override;
  std::unique_ptr<Contender> compile(const KernelChoice& choice) override;
  /// Whether any input that has been used so far comes from memory, not from cache.
  bool rotates() const;

 private:
  class Launched;

  /// One binding's data in one storage.
  struct Placed {
    /// Several of a large input, to rotate through.
    std::vector<Resource> copies;
    /// The first copy, and for a buffer the guard after it.
    Resource with_guard;
    std::optional<OutputCheck> check;
  };

  void warn_of_gaps(size_t binding) const;
  Placed& place(size_t binding, Storage storage);
  std::unique_ptr<Launched> launched(const Setting& setting);
  void check_interface(const ShaderInterface& shader, const KernelLaunch& launch) const;

  const KernelDescription& kernel_;
  KernelLaunches& launches_;
  const Observer& observer_;
  /// For each binding that has them, as dense bytes.
  std::map<size_t, Buffer> contents_, references_;
  std::map<std::pair<size_t, Storage>, Placed> placed_;
};

}  // namespace archtune
