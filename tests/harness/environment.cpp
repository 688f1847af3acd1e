#include "tests/harness/environment.h"

#include <cstdlib>
#include <filesystem>

#include "support/error.h"

namespace archtune::testing {

Variables driver_variables() {
  const std::filesystem::path drivers = ARCHTUNE_TEST_DRIVERS_DIR;
  const char* chosen = std::getenv("ARCHTUNE_TEST_DRIVER");
  const std::string name = chosen != nullptr ? chosen : ARCHTUNE_DEFAULT_TEST_DRIVER;
  const std::filesystem::path folder = drivers / name;
  if (!std::filesystem::exists(folder)) {
    throw Error("ARCHTUNE_TEST_DRIVER: there is no '{}' in {}. Run scripts/setup.sh.", name,
                drivers.string());
  }
  Variables variables{
      // Some loaders stack layers in the order of this path, so validation comes first.
      {"VK_LAYER_PATH", (folder / "layers").string() + ":" + (drivers / "test-layer").string()},
      {"VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"},
      {"VK_LAYER_SETTINGS_PATH", (folder / "vk_layer_settings.txt").string()},
      {"NODEVICE_SELECT", "1"},
      {"MESA_VK_IGNORE_CONFORMANCE_WARNING", "1"}};
  if (std::filesystem::exists(folder / "driver.json")) variables["VK_DRIVER_FILES"] = folder / "driver.json";
  return variables;
}

ScopedVariables::ScopedVariables(const Variables& variables) {
  for (const auto& [name, value] : variables) {
    const char* old = std::getenv(name.c_str());
    before_[name] = old != nullptr ? std::optional<std::string>(old) : std::nullopt;
    setenv(name.c_str(), value.c_str(), 1);
  }
}

ScopedVariables::~ScopedVariables() {
  for (const auto& [name, old] : before_) {
    if (old) {
      setenv(name.c_str(), old->c_str(), 1);
    } else {
      unsetenv(name.c_str());
    }
  }
}

}  // namespace archtune::testing
