#include <algorithm>

#include "support/error.h"
#include "vkbackend/device/context.h"
#include "vkbackend/device/physical_device.h"

namespace archtune {
namespace {

// volk keeps the loader's entry points in globals. They dispatch on their first argument, so one set
// serves every instance; the lock only orders the writes.
std::mutex loader_mutex;

void load_vulkan_loader() {
  static const VkResult result = volkInitialize();
  if (result != VK_SUCCESS) throw DeviceError("The Vulkan loader was not found. {}", kInstallAdvice);
}

void load_instance_functions(VkInstance instance) {
  if (vkEnumeratePhysicalDevices == nullptr) volkLoadInstanceOnly(instance);
}

template <typename Function>
Function instance_function(VkInstance instance, const char* name) {
  return reinterpret_cast<Function>(vkGetInstanceProcAddr(instance, name));
}

VKAPI_ATTR VkBool32 VKAPI_CALL forward_message(VkDebugUtilsMessageSeverityFlagBitsEXT,
                                               VkDebugUtilsMessageTypeFlagsEXT,
                                               const VkDebugUtilsMessengerCallbackDataEXT* data,
                                               void* receiver) {
  (*static_cast<std::function<void(std::string_view)>*>(receiver))(data->pMessage);
  return VK_FALSE;
}

}  // namespace

void check(VkResult result, std::string_view doing) {
  if (result >= VK_SUCCESS) return;
  switch (result) {
    case VK_ERROR_DEVICE_LOST:
      throw DeviceLost("The device was lost while {}. Run again; if it recurs, update the GPU's driver.",
                       doing);
    case VK_ERROR_OUT_OF_HOST_MEMORY:
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
    case VK_ERROR_TOO_MANY_OBJECTS:
      throw DeviceError("Vulkan ran out of memory while {}. Use smaller sizes, or close other GPU programs.",
                        doing);
    default:
      throw DeviceError("Vulkan failed with VkResult {} while {}. Check that the GPU's driver is up to date.",
                        static_cast<int>(result), doing);
  }
}

Instance::Instance(std::function<void(std::string_view)> on_message) : on_message_(std::move(on_message)) {
  const std::scoped_lock lock(loader_mutex);
  load_vulkan_loader();
  const auto offered = enumerate<VkExtensionProperties>(
      [](uint32_t* count, auto* items) { vkEnumerateInstanceExtensionProperties(nullptr, count, items); });
  std::vector<const char*> extensions;
  const auto enable = [&](const char* name) {
    if (lists_extension(offered, name)) extensions.push_back(name);
    return lists_extension(offered, name);
  };
  // MoltenVK stays hidden without this.
  const bool portability = enable(VK_KHR_PORTABILITY_ENUMERATION_EXTENSION_NAME);
  const bool listen = on_message_ && enable(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);

  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "archtune",
                                      .apiVersion = VK_API_VERSION_1_2};
  const VkInstanceCreateInfo info{
      .sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
      .flags = portability ? VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR : VkInstanceCreateFlagBits{},
      .pApplicationInfo = &application,
      .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
      .ppEnabledExtensionNames = extensions.data()};
  const VkResult result = vkCreateInstance(&info, nullptr, &handle_);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER)
    throw DeviceError("No Vulkan driver was found. {}", kInstallAdvice);
  check(result, "starting Vulkan");
  load_instance_functions(handle_);

  if (!listen) return;
  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity =
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType =
          VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_TYPE_PERFORMANCE_BIT_EXT,
      .pfnUserCallback = forward_message,
      .pUserData = &on_message_};
  check(instance_function<PFN_vkCreateDebugUtilsMessengerEXT>(handle_, "vkCreateDebugUtilsMessengerEXT")(
            handle_, &messenger, nullptr, &messenger_),
        "listening for the driver's messages");
}

Instance::Instance(VkInstance adopted) : handle_(adopted), owned_(false) {
  const std::scoped_lock lock(loader_mutex);
  load_vulkan_loader();
  load_instance_functions(handle_);
}

Instance::~Instance() {
  if (!owned_) return;
  const std::scoped_lock lock(loader_mutex);
  if (messenger_ != VK_NULL_HANDLE) {
    instance_function<PFN_vkDestroyDebugUtilsMessengerEXT>(handle_, "vkDestroyDebugUtilsMessengerEXT")(
        handle_, messenger_, nullptr);
  }
  vkDestroyInstance(handle_, nullptr);
}

}  // namespace archtune
