// What a compiled shader asks of its pipeline. Vulkan leaves a mismatch undefined, so a user's
// description is checked against this before the driver sees the shader.
#pragma once

#include <array>
#include <map>
#include <string>

#include "formats/plan.h"
#include "vkbackend/device/pipeline.h"

namespace archtune {

struct ShaderBinding {
  BindingKind kind = BindingKind::storage_buffer;
  Storage storage = Storage::buffer;
  /// Of a buffer, without its open-ended array.
  int64_t fixed_bytes = 0;
  /// Of an image.
  bool holds_integers = false;
  /// A storage image's format qualifier, as SPIR-V numbers it; 0 without one.
  uint32_t format = 0;
};

struct ShaderInterface {
  std::array<int64_t, 3> group{1, 1, 1};
  std::map<uint32_t, ShaderBinding> bindings;
  int64_t shared_bytes = 0, push_bytes = 0;
  /// It asks a buffer for its length, so a guard must not be bound with it.
  bool reads_length = false;
};

/// Throws ShaderRejected if the shader does not compile, needs what the device lacks, or binds something
/// that archtune cannot supply.
ShaderInterface inspect_shader(const Device& device, const ShaderSpec& spec);

/// As `ShaderBinding::format`.
uint32_t spirv_format(TexelFormat format);

}  // namespace archtune
