#pragma once

#include <map>
#include <optional>
#include <string>

namespace archtune::testing {

using Variables = std::map<std::string, std::string>;

/// Selects the Vulkan driver under test, and the validation layer with its synchronization checks.
/// ARCHTUNE_TEST_DRIVER picks it: `toolchain` (conda-forge's lavapipe; the default where it is installed),
/// `distro` (the distribution's lavapipe) or `machine` (whatever GPU this machine has).
Variables driver_variables();

/// Sets environment variables, and puts the old values back when destroyed.
class ScopedVariables {
 public:
  explicit ScopedVariables(const Variables& variables);
  ~ScopedVariables();
  ScopedVariables(const ScopedVariables&) = delete;
  ScopedVariables& operator=(const ScopedVariables&) = delete;

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

}  // namespace archtune::testing
