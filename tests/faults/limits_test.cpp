#include "support/error.h"
#include "tests/faults/ramp.h"

namespace archtune::testing {
namespace {

TEST(Limits, TheGuaranteedMinimumIsWhatCapabilitiesDefaultsTo) {
  const Device device = open_layered_device({.imitate = "minimum", .limits = {{"heapSize", 1 << 30}}});
  Capabilities expected;
  expected.subgroup_size = device.capabilities().subgroup_size;
  expected.timestamp_bits = device.capabilities().timestamp_bits;
  EXPECT_EQ(device.capabilities().as_map(), expected.as_map());
  EXPECT_TRUE(Ramp(device, 128).runs_right());
  EXPECT_THAT([&] { Ramp(device, 256); }, throws_with<ShaderRejected>("limit of 128 threads"));
  EXPECT_THAT([&] { Image(device, {.extent = {4097, 1, 1}}); },
              throws_with<InputError>("maxImageDimension2D"));
  EXPECT_THAT([&] { Image(device, {.dimensions = 3, .extent = {1, 1, 257}}); },
              throws_with<InputError>("maxImageDimension3D"));
  EXPECT_THAT([&] { Image(device, {.extent = {10, 1, 1}, .strip_width = 4}); },
              throws_with<InputError>("divisor of the width"));
}

TEST(Limits, ADispatchPastOneAxisIsFolded) {
  EXPECT_TRUE(Ramp(open_layered_device({.limits = {{"maxComputeWorkGroupCount", 16}}}), 64).runs_right());
}

TEST(Limits, ASubgroupSizeOfZeroTurnsSubgroupsOff) {
  const Device device = open_layered_device({.limits = {{"subgroupSize", 0}}});
  EXPECT_EQ(device.capabilities().subgroup_size, 0);
  EXPECT_FALSE(device.capabilities().subgroup_arithmetic || device.capabilities().full_subgroups);
  EXPECT_TRUE(Ramp(device).runs_right());
}

TEST(Limits, AHiddenFeatureTakesThoseThatRestOnIt) {
  const Device device = open_layered_device({.limits = {{"shaderFloat16", 0}}});
  EXPECT_TRUE(test_device().capabilities().fp16);
  EXPECT_FALSE(device.capabilities().fp16);
  EXPECT_TRUE(device.capabilities().matrix_shapes.empty());
}

TEST(TestLayer, GivesAnotherIdentity) {
  const Device device = open_layered_device({.device_name = "Pretend 9",
                                             .discrete_gpu = true,
                                             .vendor_id = 0x10de,
                                             .driver_version = 77,
                                             .uuid_byte = 5,
                                             .stated_cores = 132});
  EXPECT_EQ(device.info().name, "Pretend 9");
  EXPECT_EQ(device.info().type, "discrete");
  EXPECT_EQ(device.info().vendor_id, 0x10de);
  EXPECT_NE(device.info().driver, test_device().info().driver);
  EXPECT_THAT(device.description().uuid, ::testing::Each(5));
  EXPECT_EQ(device.description().stated_cores, 132);
}

}  // namespace
}  // namespace archtune::testing
