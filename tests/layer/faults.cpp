// Faults that one shader brings on. A suspect is a pipeline that meets the culprit's conditions.
#include <algorithm>
#include <csignal>
#include <fstream>
#include <span>
#include <thread>

#include "tests/layer/layer.h"
#include "tests/layer/spirv.h"

namespace archtune::testing {
namespace {

constexpr size_t kSwitchSlots = 1 << 18;

[[noreturn]] void never_return() {
  for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

void crash_now() {
  // Past any sanitizer's handler, whose report would fail the test.
  std::signal(SIGSEGV, SIG_DFL);
  std::raise(SIGSEGV);
}

std::string_view as_text(const std::vector<uint32_t>& spirv) {
  return {reinterpret_cast<const char*>(spirv.data()), spirv.size() * sizeof(uint32_t)};
}

bool meets(const Culprit& culprit, const std::vector<uint32_t>& spirv) {
  const auto fits = [](int64_t wanted, int64_t size) { return wanted == 0 || wanted == size; };
  return std::ranges::equal(culprit.group, declared_group(spirv), fits) &&
         as_text(spirv).find(culprit.containing) != std::string_view::npos;
}

size_t identity_of(const std::vector<uint32_t>& spirv, const VkSpecializationInfo* constants) {
  std::string bytes(as_text(spirv));
  if (constants != nullptr) bytes.append(static_cast<const char*>(constants->pData), constants->dataSize);
  return std::hash<std::string>{}(bytes);
}

bool is_culprit(DeviceState& device, size_t identity) {
  const Culprit& culprit = device.settings.culprit;
  if (culprit.nth == 0) return true;
  if (size_t remembered = 0; std::ifstream(culprit.remembered_in) >> remembered)
    return identity == remembered;
  std::vector<size_t>& seen = device.suspects_seen;
  if (std::ranges::count(seen, identity) == 0) seen.push_back(identity);
  if (std::ssize(seen) < culprit.nth || seen[culprit.nth - 1] != identity) return false;
  std::ofstream(culprit.remembered_in) << identity;
  return true;
}

bool may_strike(DeviceState& device) {
  return device.settings.strikes == 0 || device.strikes++ < device.settings.strikes;
}

VkResult CreateShaderModule(VkDevice handle, const VkShaderModuleCreateInfo* info,
                            const VkAllocationCallbacks* allocator, VkShaderModule* module) {
  DeviceState& device = device_state(handle);
  const VkResult result = NEXT(device, CreateShaderModule)(handle, info, allocator, module);
  const std::lock_guard lock(device.mutex);
  if (result == VK_SUCCESS) device.modules[*module].assign(info->pCode, info->pCode + info->codeSize / 4);
  return result;
}

VkPipeline make_wrong_twin(DeviceState& device, VkComputePipelineCreateInfo info) {
  const std::vector<uint32_t> spirv = with_wrong_arithmetic(device.modules.at(info.stage.module));
  const VkShaderModuleCreateInfo module_info{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                             .codeSize = as_text(spirv).size(),
                                             .pCode = spirv.data()};
  VkPipeline twin = VK_NULL_HANDLE;
  NEXT(device, CreateShaderModule)(device.handle, &module_info, nullptr, &info.stage.module);
  NEXT(device, CreateComputePipelines)(device.handle, VK_NULL_HANDLE, 1, &info, nullptr, &twin);
  NEXT(device, DestroyShaderModule)(device.handle, info.stage.module, nullptr);
  return twin;
}

VkResult create_pipeline(DeviceState& device, VkPipelineCache cache, const VkComputePipelineCreateInfo& info,
                         const VkAllocationCallbacks* allocator, VkPipeline& pipeline) {
  const Fault fault = device.settings.fault;
  const std::lock_guard lock(device.mutex);
  const std::vector<uint32_t>& spirv = device.modules.at(info.stage.module);
  const bool suspected = fault != Fault::none && meets(device.settings.culprit, spirv);
  const size_t identity = identity_of(spirv, info.stage.pSpecializationInfo);
  const bool strikes_at_creation = fault <= Fault::freeze_compiling;
  if (suspected && strikes_at_creation && is_culprit(device, identity) && may_strike(device)) {
    if (fault == Fault::crash_compiling) crash_now();
    if (fault == Fault::freeze_compiling) never_return();
    pipeline = VK_NULL_HANDLE;
    return VK_ERROR_UNKNOWN;
  }
  const VkResult result =
      NEXT(device, CreateComputePipelines)(device.handle, cache, 1, &info, allocator, &pipeline);
  if (result == VK_SUCCESS && suspected && !strikes_at_creation) {
    device.suspects[pipeline] = {identity,
                                 fault == Fault::wrong_output ? make_wrong_twin(device, info) : nullptr};
  }
  return result;
}

VkResult CreateComputePipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
                                const VkComputePipelineCreateInfo* infos,
                                const VkAllocationCallbacks* allocator, VkPipeline* pipelines) {
  VkResult worst = VK_SUCCESS;
  for (uint32_t i = 0; i < count; ++i) {
    worst = std::min(worst, create_pipeline(device_state(handle), cache, infos[i], allocator, pipelines[i]));
  }
  return worst;
}

void DestroyPipeline(VkDevice handle, VkPipeline pipeline, const VkAllocationCallbacks* allocator) {
  DeviceState& device = device_state(handle);
  const std::lock_guard lock(device.mutex);
  if (const auto node = device.suspects.extract(pipeline)) {
    NEXT(device, DestroyPipeline)(handle, node.mapped().wrong_twin, nullptr);
  }
  NEXT(device, DestroyPipeline)(handle, pipeline, allocator);
}

VkResult BeginCommandBuffer(VkCommandBuffer commands, const VkCommandBufferBeginInfo* info) {
  DeviceState& device = device_state(commands);
  const std::lock_guard lock(device.mutex);
  device.recordings[commands] = {};
  return NEXT(device, BeginCommandBuffer)(commands, info);
}

void CmdBindPipeline(VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline) {
  DeviceState& device = device_state(commands);
  const std::lock_guard lock(device.mutex);
  device.recordings[commands].bound = pipeline;
  NEXT(device, CmdBindPipeline)(commands, point, pipeline);
}

// Lavapipe's one memory type is mappable and coherent.
void make_switches(DeviceState& device) {
  const VkDeviceSize bytes = 2 * kSwitchSlots * sizeof(VkDispatchIndirectCommand);
  const VkBufferCreateInfo buffer{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = bytes,
                                  .usage = VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT};
  const VkMemoryAllocateInfo memory{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, .allocationSize = bytes};
  NEXT(device, CreateBuffer)(device.handle, &buffer, nullptr, &device.switch_buffer);
  NEXT(device, AllocateMemory)(device.handle, &memory, nullptr, &device.switch_memory);
  NEXT(device, BindBufferMemory)(device.handle, device.switch_buffer, device.switch_memory, 0);
  NEXT(device, MapMemory)(device.handle, device.switch_memory, 0, bytes, 0,
                          reinterpret_cast<void**>(&device.switches));
}

void CmdDispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z) {
  DeviceState& device = device_state(commands);
  const std::lock_guard lock(device.mutex);
  Recording& recording = device.recordings[commands];
  const auto suspect = device.suspects.find(recording.bound);
  const size_t slot = device.switches_used % kSwitchSlots * 2;
  if (suspect != device.suspects.end())
    recording.dispatches.push_back({suspect->second.identity, {x, y, z}, slot});
  if (suspect == device.suspects.end() || device.settings.fault != Fault::wrong_output) {
    NEXT(device, CmdDispatch)(commands, x, y, z);
    return;
  }
  if (device.switches_used++ == 0) make_switches(device);
  const std::array pair{suspect->second.wrong_twin, recording.bound};
  for (size_t i = 0; i < pair.size(); ++i) {
    NEXT(device, CmdBindPipeline)(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pair[i]);
    NEXT(device, CmdDispatchIndirect)(commands, device.switch_buffer,
                                      (slot + i) * sizeof(VkDispatchIndirectCommand));
  }
}

// Sets each suspect's switches, and says whether any other fault strikes these commands.
bool prepare_to_run(DeviceState& device, VkCommandBuffer commands) {
  for (const SuspectDispatch& dispatch : device.recordings[commands].dispatches) {
    const bool guilty = is_culprit(device, dispatch.identity);
    if (device.settings.fault == Fault::wrong_output) {
      const bool wrong = guilty && ++device.runs[dispatch.identity] % device.settings.wrong_one_in == 0 &&
                         may_strike(device);
      device.switches[dispatch.slot + (wrong ? 0 : 1)] = dispatch.groups;
      device.switches[dispatch.slot + (wrong ? 1 : 0)] = {};
    } else if (guilty) {
      return may_strike(device);
    }
  }
  return false;
}

VkResult EndCommandBuffer(VkCommandBuffer commands) {
  DeviceState& device = device_state(commands);
  const std::lock_guard lock(device.mutex);
  const VkResult result = NEXT(device, EndCommandBuffer)(commands);
  const bool struck = device.settings.fault == Fault::submit_fails && prepare_to_run(device, commands);
  return struck ? VK_ERROR_OUT_OF_DEVICE_MEMORY : result;
}

VkResult QueueSubmit(VkQueue queue, uint32_t count, const VkSubmitInfo* submits, VkFence fence) {
  DeviceState& device = device_state(queue);
  const Fault fault = device.settings.fault;
  const std::lock_guard lock(device.mutex);
  if (device.lost) return VK_ERROR_DEVICE_LOST;
  bool struck = false;
  for (const VkSubmitInfo& submit : std::span(submits, count)) {
    for (VkCommandBuffer commands : std::span(submit.pCommandBuffers, submit.commandBufferCount)) {
      struck |= fault != Fault::submit_fails && prepare_to_run(device, commands);
    }
  }
  if (!struck && !device.hung) return submit_slowly(device, queue, count, submits, fence);
  if (fault == Fault::crash) crash_now();
  device.lost = fault == Fault::device_lost;
  device.hung = fault == Fault::hang;
  return VK_SUCCESS;
}

// What a wait answers in place of the driver, if not VK_SUCCESS.
VkResult failed_wait(DeviceState& device, uint64_t timeout) {
  std::unique_lock lock(device.mutex);
  if (device.hung && timeout == UINT64_MAX) {
    lock.unlock();
    never_return();
  }
  return device.lost ? VK_ERROR_DEVICE_LOST : device.hung ? VK_TIMEOUT : VK_SUCCESS;
}

VkResult WaitForFences(VkDevice handle, uint32_t count, const VkFence* fences, VkBool32 all,
                       uint64_t timeout) {
  DeviceState& device = device_state(handle);
  const VkResult failure = failed_wait(device, timeout);
  return failure != VK_SUCCESS ? failure : NEXT(device, WaitForFences)(handle, count, fences, all, timeout);
}

VkResult QueueWaitIdle(VkQueue queue) {
  DeviceState& device = device_state(queue);
  const VkResult failure = failed_wait(device, UINT64_MAX);
  return failure != VK_SUCCESS ? failure : NEXT(device, QueueWaitIdle)(queue);
}

VkResult DeviceWaitIdle(VkDevice handle) {
  DeviceState& device = device_state(handle);
  const VkResult failure = failed_wait(device, UINT64_MAX);
  return failure != VK_SUCCESS ? failure : NEXT(device, DeviceWaitIdle)(handle);
}

void DestroyDevice(VkDevice handle, const VkAllocationCallbacks* allocator) {
  DeviceState& device = device_state(handle);
  NEXT(device, DestroyBuffer)(handle, device.switch_buffer, nullptr);
  NEXT(device, FreeMemory)(handle, device.switch_memory, nullptr);
  NEXT(device, DestroyDevice)(handle, allocator);
}

}  // namespace

Hooks fault_hooks() {
  return {HOOK(CreateShaderModule), HOOK(CreateComputePipelines), HOOK(DestroyPipeline),
          HOOK(BeginCommandBuffer), HOOK(CmdBindPipeline),        HOOK(CmdDispatch),
          HOOK(QueueSubmit),        HOOK(WaitForFences),          HOOK(QueueWaitIdle),
          HOOK(DeviceWaitIdle),     HOOK(DestroyDevice),          HOOK(EndCommandBuffer)};
}

}  // namespace archtune::testing
