// Works out a description's expressions: which settings are valid, and how each is launched.
#pragma once

#include <mutex>

#include "tuner/kernel/description.h"
#include "tuner/kernel/expressions.h"
#include "tuner/trials/choice_space.h"

namespace archtune {

int64_t element_bytes(Element element);

constexpr std::array<const char*, 3> kGroupMacros{"GROUP_X", "GROUP_Y", "GROUP_Z"};

struct KernelLaunch {
  /// Without its bindings, whose kinds the shader decides.
  ShaderSpec shader;
  std::array<int64_t, 3> grid{1, 1, 1};
  std::vector<uint32_t> push_constants;
  /// For each binding.
  std::vector<Storage> storages;
};

class KernelLaunches {
 public:
  /// Throws InputError for a description that no setting could make right.
  KernelLaunches(const KernelDescription& kernel, const Capabilities& can);

  /// The settings that keep the constraints and the device's limits. Throws InputError if none does.
  ChoiceSpace space();
  /// Any thread may call it.
  KernelLaunch launch(const Setting& setting);
  /// Why the setting is not in the space; empty if it is.
  std::string objection(const Setting& setting);

  const Extents& shape(size_t binding) const { return shapes_[binding]; }
  /// Rounded up to whole words.
  int64_t bytes(size_t binding) const;
  /// None if its type and channels match no format.
  std::optional<ImageShape> image_shape(size_t binding, Storage storage) const;

  const Setting& default_setting() const { return default_; }
  const Setting& reference_setting() const { return reference_; }

 private:
  void measure_binding(const KernelBinding& binding);
  Setting overridden(Setting setting, const Setting& changes) const;
  std::array<int64_t, 3> triple(const std::vector<Expression>& axes);
  Storage storage_of(const KernelBinding& binding);
  bool fits(size_t binding, Storage storage) const;
  /// Of the current values: the constraint or limit that they break, or null.
  const char* broken_rule();

  const KernelDescription& kernel_;
  const Capabilities& can_;
  Expressions expressions_;
  std::mutex mutex_;
  std::vector<Extents> shapes_;
  Setting default_, reference_;
};

}  // namespace archtune
