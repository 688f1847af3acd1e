#pragma once

#include "tests/harness/gpu.h"
#include "tests/layer/settings.h"

namespace archtune::testing {

/// Turns the test layer on: give these to `run_archtune`, or to a ScopedVariables.
Variables layer_variables(const LayerSettings& settings);

/// As `open_test_device`, on what the test layer pretends.
Device open_layered_device(const LayerSettings& settings, const DeviceOptions& options = {});

}  // namespace archtune::testing
