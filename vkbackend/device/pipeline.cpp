#include "vkbackend/device/pipeline.h"

#include <algorithm>

#include "support/error.h"
#include "support/parallel.h"
#include "vkbackend/device/blob_cache.h"
#include "vkbackend/device/glsl.h"
#include "vkbackend/device/pipeline_objects.h"

namespace archtune {
namespace {

void check_limits(const Capabilities& can, const ShaderSpec& spec) {
  if (!can.fits_group(spec.group)) {
    throw ShaderRejected(
        "{}: a workgroup of {}x{}x{} is past this device's limit of {} threads and {}x{}x{}. Use a smaller "
        "one.",
        spec.name, spec.group[0], spec.group[1], spec.group[2], can.max_group_threads, can.max_group_size[0],
        can.max_group_size[1], can.max_group_size[2]);
  }
  const auto at_most = [&](int64_t used, int64_t limit, std::string_view what) {
    if (used > limit)
      throw ShaderRejected("{}: it has {} {}, and the limit is {}. Use fewer.", spec.name, used, what, limit);
  };
  const auto count = [&](BindingKind kind) { return std::ranges::count(spec.bindings, kind); };
  at_most(std::ssize(spec.bindings), kMaxBindings, "bindings");
  at_most(count(BindingKind::storage_buffer), can.max_storage_buffers, "storage buffers");
  at_most(count(BindingKind::storage_image), can.max_storage_images, "storage images");
  at_most(count(BindingKind::sampled_image), can.max_sampled_images, "sampled images");
  at_most(spec.push_bytes, can.max_push_constant_bytes, "bytes of push constants");
  if (spec.full_subgroups && (!can.full_subgroups || spec.group[0] % can.subgroup_size != 0)) {
    throw ShaderRejected("{}: this device cannot run it in full subgroups. Use another variant.", spec.name);
  }
}

void make_layouts(DeviceContext& context, const ShaderSpec& spec, Pipeline::Owned& owned) {
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  bindings.reserve(spec.bindings.size());
  for (const BindingKind kind : spec.bindings) {
    bindings.push_back(
        {static_cast<uint32_t>(bindings.size()), descriptor_type(kind), 1, VK_SHADER_STAGE_COMPUTE_BIT});
  }
  const VkDescriptorSetLayoutCreateInfo set_info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                                 .bindingCount = static_cast<uint32_t>(bindings.size()),
                                                 .pBindings = bindings.data()};
  owned.set_layout = context.create(context.vk.vkCreateDescriptorSetLayout,
                                    context.vk.vkDestroyDescriptorSetLayout, set_info, "laying out bindings");
  VkDescriptorSetLayout set_layout = owned.set_layout.get();
  const VkPushConstantRange push{VK_SHADER_STAGE_COMPUTE_BIT, 0, static_cast<uint32_t>(spec.push_bytes)};
  const VkPipelineLayoutCreateInfo info{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &set_layout,
                                        .pushConstantRangeCount = spec.push_bytes > 0 ? 1U : 0U,
                                        .pPushConstantRanges = &push};
  owned.layout = context.create(context.vk.vkCreatePipelineLayout, context.vk.vkDestroyPipelineLayout, info,
                                "laying out a pipeline");
}

Handle<VkShaderModule> make_module(DeviceContext& context, const ShaderSpec& spec) {
  const std::vector<uint32_t> words = compile_glsl(spec, context.options.cache_dir);
  const VkShaderModuleCreateInfo info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                      .codeSize = words.size() * sizeof(uint32_t),
                                      .pCode = words.data()};
  return context.create(context.vk.vkCreateShaderModule, context.vk.vkDestroyShaderModule, info,
                        "loading " + spec.name);
}

Handle<VkPipeline> make_pipeline(DeviceContext& context, const ShaderSpec& spec, VkPipelineLayout layout,
                                 VkPipelineCache cache, bool statistics) {
  std::vector<VkSpecializationMapEntry> entries;
  std::vector<uint32_t> values;
  for (const auto& [id, value] : spec.constants) {
    entries.push_back({id, static_cast<uint32_t>(values.size() * sizeof value), sizeof value});
    values.push_back(value);
  }
  const VkSpecializationInfo constants{static_cast<uint32_t>(entries.size()), entries.data(),
                                       values.size() * sizeof(uint32_t), values.data()};
  const auto module = make_module(context, spec);
  const VkComputePipelineCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .flags = statistics ? VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR : VkPipelineCreateFlagBits{},
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .flags = spec.full_subgroups ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT
                                             : VkPipelineShaderStageCreateFlagBits{},
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = "main",
                .pSpecializationInfo = entries.empty() ? nullptr : &constants},
      .layout = layout};
  VkPipeline pipeline = VK_NULL_HANDLE;
  const VkResult result =
      context.vk.vkCreateComputePipelines(context.device, cache, 1, &info, nullptr, &pipeline);
  if (result == VK_ERROR_DEVICE_LOST) check(result, "compiling " + spec.name);
  if (result != VK_SUCCESS || pipeline == VK_NULL_HANDLE) {
    throw ShaderRejected(
        "{}: the driver rejected it with VkResult {}. Tune to find a variant that it accepts.", spec.name,
        static_cast<int>(result));
  }
  return {context, pipeline, context.vk.vkDestroyPipeline};
}

std::map<std::string, double> read_statistics(DeviceContext& context, VkPipeline pipeline) {
  const VkPipelineExecutableInfoKHR executable{.sType = VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR,
                                               .pipeline = pipeline};
  const auto query = [&](uint32_t* count, auto* items) {
    context.vk.vkGetPipelineExecutableStatisticsKHR(context.device, &executable, count, items);
  };
  std::map<std::string, double> figures;
  for (const auto& figure : enumerate<VkPipelineExecutableStatisticKHR>(
           query, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR})) {
    figures[figure.name] =
        figure.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_FLOAT64_KHR  ? figure.value.f64
        : figure.format == VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR ? figure.value.b32
                                                                              : figure.value.i64;
  }
  return figures;
}

}  // namespace

Pipeline::Pipeline(const Device& device, const ShaderSpec& spec) {
  check_limits(device.capabilities(), spec);
  DeviceContext& context = device.context();
  auto owned = std::make_shared<Owned>(Owned{.name = spec.name, .bindings = spec.bindings});
  make_layouts(context, spec, *owned);

  // One driver cache a pipeline: threads and processes share no file, and a start loads only what it uses.
  const BlobCache disk(context.options.cache_dir, "pipelines-" + context.pipeline_cache_id.substr(0, 16));
  const std::string key = spec.key();
  const std::string stored = disk.load(key).value_or("");
  const VkPipelineCacheCreateInfo cache_info{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                             .initialDataSize = stored.size(),
                                             .pInitialData = stored.data()};
  const auto cache = context.create(context.vk.vkCreatePipelineCache, context.vk.vkDestroyPipelineCache,
                                    cache_info, "loading the pipeline cache");
  const bool statistics = spec.statistics && device.capabilities().pipeline_statistics;
  owned->pipeline = make_pipeline(context, spec, owned->layout.get(), cache.get(), statistics);
  if (statistics) owned->statistics = read_statistics(context, owned->pipeline.get());

  size_t size = 0;
  context.vk.vkGetPipelineCacheData(context.device, cache.get(), &size, nullptr);
  if (size > std::max(stored.size(), sizeof(VkPipelineCacheHeaderVersionOne))) {
    std::string blob(size, '\0');
    if (context.vk.vkGetPipelineCacheData(context.device, cache.get(), &size, blob.data()) == VK_SUCCESS) {
      disk.store(key, std::string_view(blob).substr(0, size));
    }
  }
  owned_ = std::move(owned);
}

const std::map<std::string, double>& Pipeline::statistics() const { return owned_->statistics; }

std::vector<Pipeline> compile_pipelines(const Device& device, std::span<const ShaderSpec> specs) {
  std::map<std::string, size_t> first_with_key;
  std::vector<size_t> firsts;
  firsts.reserve(specs.size());
  for (const ShaderSpec& spec : specs)
    firsts.push_back(first_with_key.emplace(spec.key(), firsts.size()).first->second);
  std::vector<Pipeline> pipelines(specs.size());
  parallel_for(specs.size(), [&](size_t index) {
    if (firsts[index] == index) pipelines[index] = Pipeline(device, specs[index]);
  });
  for (size_t index = 0; index < specs.size(); ++index) pipelines[index] = pipelines[firsts[index]];
  return pipelines;
}

}  // namespace archtune
