#pragma once

#include <array>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "vkbackend/device/resources.h"

namespace archtune {

/// A sampled image comes with a nearest-texel, clamp-to-edge sampler.
enum class BindingKind { storage_buffer, uniform_buffer, sampled_image, storage_image };

/// Everything that decides a compute pipeline.
struct ShaderSpec {
  /// A file under shaders/, or only a label for messages if `source` is given.
  std::string name;
  std::string source;
  std::map<std::string, std::string> defines;
  /// Text for `#include "name"`, looked up before the files under shaders/.
  std::map<std::string, std::string> includes;
  /// 32-bit specialization constants by id.
  std::map<uint32_t, uint32_t> constants;
  /// Reaches the shader as GROUP_X, GROUP_Y and GROUP_Z; see shaders/common/group.glsl.
  std::array<int64_t, 3> group{1, 1, 1};
  /// Set 0, numbered from 0.
  std::vector<BindingKind> bindings;
  int64_t push_bytes = 0;
  /// Pins subgroups to Capabilities::subgroup_size, all lanes active. `group[0]` is a multiple of it.
  bool full_subgroups = false;
  /// Fills Pipeline::statistics() where the driver has them.
  bool statistics = false;
  /// NVIDIA's driver may leave a long function as a call, whatever SPIR-V hints, and then keeps the globals
  /// that it touches in memory. That makes a matrix product up to twelve times slower.
  bool inline_functions = false;

  /// Equal for specs that give the same pipeline.
  std::string key() const;
};

/// A shared handle to a compiled shader.
class Pipeline {
 public:
  Pipeline() = default;
  /// Compiles, or loads from the disk cache. Any thread may call it. Throws ShaderRejected.
  Pipeline(const Device& device, const ShaderSpec& spec);

  /// The driver's own figures under its own names, such as "Register Count".
  const std::map<std::string, double>& statistics() const;

  struct Owned;
  const Owned& owned() const { return *owned_; }

 private:
  std::shared_ptr<const Owned> owned_;
};

/// One pipeline a spec, compiled across the CPU's cores; equal specs share one. Throws ShaderRejected.
std::vector<Pipeline> compile_pipelines(const Device& device, std::span<const ShaderSpec> specs);

using Resource = std::variant<Buffer, Image>;

inline int64_t size_of(const Resource& resource) {
  const auto* buffer = std::get_if<Buffer>(&resource);
  return buffer != nullptr ? buffer->size() : std::get<Image>(resource).shape().bytes();
}

/// A pipeline with a resource for each binding, ready to dispatch. It keeps them all alive.
class BoundPipeline {
 public:
  BoundPipeline() = default;
  BoundPipeline(const Pipeline& pipeline, std::vector<Resource> resources);

  const Pipeline& pipeline() const;
  const std::vector<Resource>& resources() const;
  VkDescriptorSet descriptors() const;

 private:
  struct Owned;
  std::shared_ptr<const Owned> owned_;
};

}  // namespace archtune
