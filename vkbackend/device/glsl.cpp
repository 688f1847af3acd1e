#include "vkbackend/device/glsl.h"

#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include <cstring>
#include <spirv-tools/optimizer.hpp>

#include "shaders/shaders.h"
#include "support/error.h"
#include "support/hash.h"
#include "vkbackend/device/blob_cache.h"

namespace archtune {
namespace {

/// Resolves `#include` among the spec's own texts and the embedded shaders, never on disk.
class SpecIncluder : public glslang::TShader::Includer {
 public:
  explicit SpecIncluder(const ShaderSpec& spec) : spec_(spec) {}

  IncludeResult* includeLocal(const char* name, const char* /*includer*/, size_t depth) override {
    constexpr size_t kMaxDepth = 16;
    const auto own = spec_.includes.find(name);
    const auto text = own != spec_.includes.end() ? std::string_view(own->second) : embedded_shader(name);
    return text && depth <= kMaxDepth ? new IncludeResult(name, text->data(), text->size(), nullptr)
                                      : nullptr;
  }
  void releaseInclude(IncludeResult* result) override { delete result; }

 private:
  const ShaderSpec& spec_;
};

std::string preamble_of(const ShaderSpec& spec) {
  std::string text = fmt::format(
      "#extension GL_GOOGLE_include_directive : enable\n#define GROUP_X {}\n#define GROUP_Y {}\n#define "
      "GROUP_Z {}\n",
      spec.group[0], spec.group[1], spec.group[2]);
  for (const auto& [name, value] : spec.defines) text += fmt::format("#define {} {}\n", name, value);
  return text;
}

/// Equal for specs that give the same SPIR-V.
std::string text_key(const ShaderSpec& spec) {
  std::string text = fmt::format("{} {}\n{}\n{}\n{}", shaders_fingerprint(), spec.inline_functions, spec.name,
                                 spec.source, preamble_of(spec));
  for (const auto& [name, body] : spec.includes) text += fmt::format("\n{} {}\n{}", name, body.size(), body);
  return fingerprint(text);
}

/// A shader that the optimizer cannot handle stays as it is.
void inline_functions(std::vector<unsigned>& spirv) {
  spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_1);
  optimizer.RegisterPass(spvtools::CreateDeadBranchElimPass())
      .RegisterPass(spvtools::CreateMergeReturnPass())
      .RegisterPass(spvtools::CreateInlineExhaustivePass())
      .RegisterPass(spvtools::CreateEliminateDeadFunctionsPass());
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  optimizer.Run(spirv.data(), spirv.size(), &spirv, options);
}

std::string run_glslang(const ShaderSpec& spec) {
  [[maybe_unused]] static const bool started = glslang::InitializeProcess();
  const auto source = spec.source.empty() ? embedded_shader(spec.name) : std::string_view(spec.source);
  if (!source)
    throw ShaderRejected("{}: there is no such shader. Name a built-in one, or give its source.", spec.name);

  glslang::TShader shader(EShLangCompute);
  const char* text = source->data();
  const auto length = static_cast<int>(source->size());
  const char* name = spec.name.c_str();
  const std::string preamble = preamble_of(spec);
  shader.setStringsWithLengthsAndNames(&text, &length, &name, 1);
  shader.setPreamble(preamble.c_str());
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_3);

  // The device's own limits are checked by the caller; glslang's defaults are lower.
  TBuiltInResource resources = *GetDefaultResources();
  resources.maxComputeWorkGroupSizeX = resources.maxComputeWorkGroupSizeY =
      resources.maxComputeWorkGroupSizeZ = 1 << 16;
  const auto messages = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  SpecIncluder includer(spec);
  if (!shader.parse(&resources, 450, false, messages, includer)) {
    throw ShaderRejected("{} does not compile. Fix the first error:\n{}", spec.name, shader.getInfoLog());
  }
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(messages)) {
    throw ShaderRejected("{} does not link. Fix the first error:\n{}", spec.name, program.getInfoLog());
  }
  std::vector<unsigned> words;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words);
  if (spec.inline_functions) inline_functions(words);
  return {reinterpret_cast<const char*>(words.data()), words.size() * sizeof(unsigned)};
}

}  // namespace

std::string ShaderSpec::key() const {
  std::string text = fmt::format("{} {} {} {} ", text_key(*this), push_bytes, full_subgroups, statistics);
  for (const BindingKind kind : bindings) text += std::to_string(static_cast<int>(kind));
  for (const auto& [id, value] : constants) text += fmt::format(" {}={}", id, value);
  return fingerprint(text);
}

std::vector<uint32_t> compile_glsl(const ShaderSpec& spec, const std::filesystem::path& cache_dir) {
  const BlobCache cache(cache_dir, fmt::format("spirv-{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR));
  const std::string key = text_key(spec);
  std::optional<std::string> bytes = cache.load(key);
  if (!bytes) {
    bytes = run_glslang(spec);
    cache.store(key, *bytes);
  }
  std::vector<uint32_t> words(bytes->size() / sizeof(uint32_t));
  std::memcpy(words.data(), bytes->data(), bytes->size());
  return words;
}

}  // namespace archtune
