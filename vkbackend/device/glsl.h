#pragma once

#include <filesystem>
#include <string>

#include "vkbackend/device/pipeline.h"

namespace archtune {

/// SPIR-V 1.3 for Vulkan 1.1, as bytes, through the cache under `cache_dir`. Throws ShaderRejected.
std::string compile_glsl(const ShaderSpec& spec, const std::filesystem::path& cache_dir);

}  // namespace archtune
