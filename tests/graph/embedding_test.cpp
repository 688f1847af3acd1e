// An app with its own Vulkan objects.
#include <cstring>

#include "support/platform.h"
#include "tests/graph/checked_graph.h"

namespace archtune::testing {
namespace {

#define APP_CALL(name) reinterpret_cast<PFN_##name>(address_of_(handles.instance, #name))

class App {
 public:
  App() {
    const VkDebugUtilsMessengerCreateInfoEXT listen{
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = [](auto, auto, const VkDebugUtilsMessengerCallbackDataEXT* data,
                              void*) -> VkBool32 {
          ADD_FAILURE() << data->pMessage;
          return VK_FALSE;
        }};
    const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
    const VkApplicationInfo about{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                  .apiVersion = VK_API_VERSION_1_1};
    const VkInstanceCreateInfo instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                        .pApplicationInfo = &about,
                                        .enabledExtensionCount = 1,
                                        .ppEnabledExtensionNames = &extension};
    EXPECT_EQ(APP_CALL(vkCreateInstance)(&instance, nullptr, &handles.instance), VK_SUCCESS);
    APP_CALL(vkCreateDebugUtilsMessengerEXT)(handles.instance, &listen, nullptr, &messenger_);
    uint32_t count = 1;
    APP_CALL(vkEnumeratePhysicalDevices)(handles.instance, &count, &handles.physical_device);
    const float priority = 1;
    const VkDeviceQueueCreateInfo queue{
        .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    const VkDeviceCreateInfo device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &queue};
    EXPECT_EQ(APP_CALL(vkCreateDevice)(handles.physical_device, &device, nullptr, &handles.device),
              VK_SUCCESS);
    APP_CALL(vkGetDeviceQueue)(handles.device, 0, 0, &handles.queue);
  }

  ~App() {
    APP_CALL(vkDestroyDevice)(handles.device, nullptr);
    APP_CALL(vkDestroyDebugUtilsMessengerEXT)(handles.instance, messenger_, nullptr);
    APP_CALL(vkDestroyInstance)(handles.instance, nullptr);
  }

  void submit(ComputeGraph& graph) {
    const VkCommandPoolCreateInfo pool_info{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VkCommandPool pool = VK_NULL_HANDLE;
    APP_CALL(vkCreateCommandPool)(handles.device, &pool_info, nullptr, &pool);
    const VkCommandBufferAllocateInfo one{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                          .commandPool = pool,
                                          .commandBufferCount = 1};
    VkCommandBuffer commands = VK_NULL_HANDLE;
    APP_CALL(vkAllocateCommandBuffers)(handles.device, &one, &commands);
    const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    APP_CALL(vkBeginCommandBuffer)(commands, &begin);
    graph.record(commands);
    APP_CALL(vkEndCommandBuffer)(commands);
    const VkSubmitInfo work{
        .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
    EXPECT_EQ(APP_CALL(vkQueueSubmit)(handles.queue, 1, &work, VK_NULL_HANDLE), VK_SUCCESS);
    APP_CALL(vkQueueWaitIdle)(handles.queue);
    APP_CALL(vkDestroyCommandPool)(handles.device, pool, nullptr);
    graph.finish();
  }

  AdoptedDevice handles;

 private:
  PFN_vkGetInstanceProcAddr address_of_ = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      find_symbol(load_library("libvulkan.so.1"), "vkGetInstanceProcAddr"));
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
};

TEST(Embedding, AnAppsDeviceFramesBufferAndCommandBuffer) {
  using ::testing::FloatNear;
  App app;
  const Device device = Device::adopt(app.handles);
  ComputeGraph graph(device);
  const Tensor frame = graph.add_input("frame", DType::f32, {1, 3, 2, 5}, {.packed_axis = 1});
  graph.add_output("colour", ops::mul(graph, ops::global_average_pool(graph, frame), 255.0));
  graph.add_output("brightest", ops::reduce(graph, frame, ops::Reduction::max));

  const ImageShape shape{2, TexelFormat::rgba8, {5, 2, 1}};
  const std::array frames{Image(device, shape), Image(device, shape)};
  const Buffer results(device, 512, MemoryUse::download);
  graph.bind("frame", Image::borrow(device, frames[0].handle(), shape));
  graph.bind("colour", Buffer::borrow(results.handle(), results.offset() + 256, 16));
  graph.prepare();
  for (const uint32_t index : {0, 1}) {
    const std::vector<uint32_t> pixels(10, 0xff332211 + index);
    upload(device, frames[index], std::as_bytes(std::span(pixels)));
    graph.bind("frame", Image::borrow(device, frames[index].handle(), shape));
    app.submit(graph);
    results.invalidate();
    std::array<float, 3> colour{};
    std::memcpy(colour.data(), &results.mapped()[256], sizeof colour);
    EXPECT_THAT(colour, ::testing::Pointwise(FloatNear(1e-3), {0x11U + index, 0x22U, 0x33U}));
    EXPECT_NEAR(graph.output("brightest").at(0), 0.2, 1e-6);
  }
  EXPECT_THAT([&] { graph.bind("frame", Buffer(device, 160)); }, throws_with<InputError>("differs in kind"));
  EXPECT_THAT([&] { graph.bind("frame", Buffer(device, 16)); }, throws_with<InputError>("cannot hold"));
  EXPECT_THAT([&] { graph.output("colour"); }, throws_with<InputError>("bound"));
}

TEST(Embedding, AnAppsBufferInAndImageOut) {
  ComputeGraph graph(test_device());
  graph.add_output("picture", ops::div(graph, graph.add_input("x", DType::f32, {2, 4}), 255.0));
  const Buffer x(test_device(), 32);
  const Image picture(test_device(), {2, TexelFormat::rgba8, {1, 2, 1}});
  upload(test_device(), x, counting({2, 4}).bytes);
  graph.bind("picture", picture);
  graph.prepare();
  graph.bind("x", x);
  graph.execute();
  const std::array<uint8_t, 8> expected{0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_TRUE(std::ranges::equal(download(test_device(), picture), std::as_bytes(std::span(expected))));
}

}  // namespace
}  // namespace archtune::testing
