// Linking this puts the whole test program on the driver under test, beneath the validation layer.
#pragma once

#include "tests/harness/environment.h"
#include "tests/harness/scratch.h"
#include "vkbackend/device/device.h"

namespace archtune::testing {

/// A new device. Any driver or layer message fails the running test, unless `options` has its own receiver.
/// The default cache folder is a scratch one that lasts for this test program.
Device open_test_device(DeviceOptions options = {});

/// One device for all the tests that need no options.
const Device& test_device();
/// The same, with only what Vulkan 1.1 guarantees.
const Device& minimal_device();

}  // namespace archtune::testing
