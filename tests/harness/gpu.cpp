#include "tests/harness/gpu.h"

#include "tests/harness/layer.h"

namespace archtune::testing {
namespace {

class GpuEnvironment : public ::testing::Environment {
 public:
  void SetUp() override {
    Variables variables = driver_variables();
    variables["ARCHTUNE_CACHE_DIR"] = cache_.emplace().path();
    variables_.emplace(variables);
  }

  // Closing the devices here lets the layer's complaints about leaks fail the program. At exit it is too
  // late.
  void TearDown() override {
    device_.reset();
    minimal_.reset();

    variables_.reset();
    cache_.reset();
  }

  const Device& device() {
    if (!device_) device_ = open_test_device();
    return *device_;
  }

  const Device& minimal() {
    if (!minimal_) minimal_ = open_layered_device({.imitate = "minimum"});
    return *minimal_;
  }

 private:
  std::optional<ScratchDir> cache_;
  std::optional<ScopedVariables> variables_;
  std::optional<Device> device_, minimal_;
};

auto* const gpu_environment =
    static_cast<GpuEnvironment*>(::testing::AddGlobalTestEnvironment(new GpuEnvironment));

}  // namespace

Device open_test_device(DeviceOptions options) {
  if (!options.on_driver_message) {
    options.on_driver_message = [](std::string_view message) {
      // Older layers advise against copying in the general layout, which is valid and which we choose.
      if (message.find("For optimal performance VkImage") == std::string_view::npos) ADD_FAILURE() << message;
    };
  }
  return Device::open(options);
}

const Device& test_device() { return gpu_environment->device(); }
const Device& minimal_device() { return gpu_environment->minimal(); }

Variables layer_variables(const LayerSettings& settings) {
  return {{"VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation:VK_LAYER_ARCHTUNE_test"},
          {kLayerVariable, encode_settings(settings)}};
}

Device open_layered_device(const LayerSettings& settings, const DeviceOptions& options) {
  const ScopedVariables layer(layer_variables(settings));
  return open_test_device(options);
}

}  // namespace archtune::testing
