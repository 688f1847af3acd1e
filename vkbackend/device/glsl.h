#pragma once

#include <filesystem>
#include <vector>

#include "vkbackend/device/pipeline.h"

namespace archtune {

/// SPIR-V 1.3 for Vulkan 1.1, through the cache under `cache_dir`. Throws ShaderRejected.
std::vector<uint32_t> compile_glsl(const ShaderSpec& spec, const std::filesystem::path& cache_dir);

}  // namespace archtune
