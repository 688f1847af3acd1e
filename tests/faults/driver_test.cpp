#include <random>

#include "support/error.h"
#include "support/numbers.h"
#include "tests/faults/ramp.h"

namespace archtune::testing {
namespace {

constexpr std::array<int64_t, 3> kBadGroup{32, 1, 1};

std::vector<std::byte> random_bytes(int64_t count) {
  std::mt19937 random(7);
  std::vector<std::byte> bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

TEST(NonCoherentMemory, TransfersFlushAndInvalidate) {
  const Device device = open_layered_device({.non_coherent = true});
  // Sizes that are no multiple of the atom.
  for (const Resource& resource :
       {Resource(Buffer(device, 1001)), Resource(Image(device, {.extent = {7, 3, 1}})),
        Resource(Image(device, {3, TexelFormat::r32i, {3, 5, 2}}))}) {
    const auto bytes = random_bytes(size_of(resource));
    upload(device, resource, bytes);
    EXPECT_EQ(download(device, resource), bytes);
  }
  EXPECT_TRUE(Ramp(device).runs_right());
}

TEST(NonCoherentMemory, TheLayerLosesAWriteThatIsNotFlushed) {
  const Device device = open_layered_device({.non_coherent = true});
  const Buffer buffer(device, 64, MemoryUse::upload);
  const auto bytes = random_bytes(64);
  std::ranges::copy(bytes, buffer.mapped().begin());
  EXPECT_NE(download(device, buffer), bytes);
  buffer.flush();
  EXPECT_EQ(download(device, buffer), bytes);
}

TEST(RejectedPipeline, IsNamedAndCostsNoOther) {
  const Device device =
      open_layered_device({.fault = Fault::reject_pipeline, .culprit = {.group = kBadGroup}});
  EXPECT_THAT([&] { Ramp(device, 32); }, throws_with<ShaderRejected>("ramp: the driver rejected it"));
  const std::array specs{Ramp::spec(16), Ramp::spec(32), Ramp::spec(64)};
  EXPECT_THROW(compile_pipelines(device, specs), ShaderRejected);
  EXPECT_TRUE(Ramp(device, 64).runs_right());
}

TEST(OutOfMemory, IsAnErrorThatHoldsNothingBack) {
  const Device device = open_layered_device({.memory_budget = 4 * kMiB});
  EXPECT_THAT([&] { Buffer(device, 5 * kMiB); }, throws_with<DeviceError>("out of memory"));
  EXPECT_THAT([&] { Image(device, {.extent = {1024, 1024, 1}}); }, throws_with<DeviceError>("out of memory"));
  EXPECT_THAT([&] { download(device, Buffer(device, 3 * kMiB)); }, throws_with<DeviceError>("out of memory"));
  EXPECT_EQ(device.allocated_bytes(), 0);
  EXPECT_TRUE(Ramp(device).runs_right());
}

TEST(FailedSubmit, LeavesTheDeviceWorking) {
  const Device device = open_layered_device({.fault = Fault::submit_fails, .strikes = 1});
  const Ramp ramp(device);
  EXPECT_THAT([&] { ramp.runs_right(); }, throws_with<DeviceError>("out of memory"));
  EXPECT_TRUE(ramp.runs_right());
}

TEST(LostDevice, IsAnErrorFromThenOnAndANewDeviceWorks) {
  for (const auto& [fault, word] : {std::pair(Fault::device_lost, "lost"), std::pair(Fault::hang, "hung")}) {
    const LayerSettings settings{.fault = fault, .culprit = {.group = kBadGroup}};
    {
      const Device device = open_layered_device(settings);
      const Ramp good(device, 64);
      EXPECT_TRUE(good.runs_right());
      EXPECT_THAT([&] { Ramp(device, 32).runs_right(); }, throws_with<DeviceLost>(word));
      EXPECT_THROW(good.runs_right(), DeviceLost);
    }
    EXPECT_TRUE(Ramp(open_layered_device(settings), 64).runs_right());
  }
}

TEST(TestLayer, SpoilsOneRunInEightOfTheCulpritOnly) {
  const Device device = open_layered_device({.fault = Fault::wrong_output, .culprit = {.group = kBadGroup}});
  const Ramp good(device, 64), bad(device, 32);
  for (int run = 1; run <= 16; ++run) {
    EXPECT_TRUE(good.runs_right());
    EXPECT_EQ(bad.runs_right(), run % 8 != 0) << run;
  }
}

TEST(TestLayer, RemembersTheNthCulpritAcrossDevices) {
  const ScratchDir dir;
  const LayerSettings settings{.fault = Fault::submit_fails,
                               .culprit = {.nth = 2, .remembered_in = dir / "culprit"}};
  const Device first = open_layered_device(settings);
  EXPECT_TRUE(Ramp(first, 16).runs_right());
  EXPECT_THROW(Ramp(first, 32).runs_right(), DeviceError);
  const Device second = open_layered_device(settings);
  EXPECT_THROW(Ramp(second, 32).runs_right(), DeviceError);
  EXPECT_TRUE(Ramp(second, 64).runs_right());
}

}  // namespace
}  // namespace archtune::testing
