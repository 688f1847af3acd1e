// What happens to figures after they are measured or stated: matching, merging, cross-checks, settings.
#include "gpuinfo/profile_store.h"
#include "gpuinfo/query.h"
#include "probe/cross_checks.h"
#include "probe/settings.h"
#include "support/error.h"
#include "tests/harness/scratch.h"

namespace archtune::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr uint32_t kNvidia = 0x10DE, kAmd = 0x1002, kQualcomm = 0x5143;

DeviceDescription vulkan_gpu(uint32_t vendor, uint8_t uuid, std::optional<PciAddress> pci = {}) {
  return {.info = {.vendor_id = vendor, .type = "discrete"}, .uuid = {uuid}, .pci = pci};
}

OpenClDevice opencl_gpu(std::string name, uint32_t vendor, uint8_t uuid = 0,
                        std::optional<PciAddress> pci = {}) {
  OpenClDevice device{.name = std::move(name), .is_gpu = true, .vendor_id = vendor, .pci = pci};
  if (uuid != 0) device.uuid = {uuid};
  return device;
}

/// For each Vulkan device, its OpenCL one's name, with "?" after a guess.
std::vector<std::string> matches(const std::vector<DeviceDescription>& vulkan,
                                 const std::vector<OpenClDevice>& opencl) {
  std::vector<std::string> names;
  for (const DeviceDescription& device : vulkan) {
    const OpenClMatch match = match_device(device, vulkan, opencl);
    names.push_back(match.device == nullptr ? "" : match.device->name + (match.guessed ? "?" : ""));
  }
  return names;
}

using Names = std::vector<std::string>;

TEST(Matching, FollowsIdentifiersAndNotTheOrder) {
  const OpenClDevice cpu{.name = "cpu", .is_cpu = true};
  const DeviceDescription software{.info = {.type = "cpu"}};
  EXPECT_EQ(matches({vulkan_gpu(kNvidia, 1), vulkan_gpu(kNvidia, 2), software},
                    {cpu, opencl_gpu("second", kNvidia, 2), opencl_gpu("first", kNvidia, 1)}),
            (Names{"first", "second", "cpu"}));
}

TEST(Matching, TwoDriversOfOneGpuFindItByItsAddress) {
  const PciAddress here{0, 3}, there{0, 4};
  EXPECT_EQ(matches({vulkan_gpu(kAmd, 1, here), vulkan_gpu(kAmd, 2, here)},
                    {opencl_gpu("other", kAmd, 0, there), opencl_gpu("same", kAmd, 0, here)}),
            (Names{"same", "same"}));
  EXPECT_EQ(matches({vulkan_gpu(kAmd, 1, here)}, {opencl_gpu("other", kAmd, 0, there)}), Names{""});
}

TEST(Matching, GuessesOnlyWhereEachSideHasOneThatFits) {
  EXPECT_EQ(matches({vulkan_gpu(kQualcomm, 1)}, {opencl_gpu("phone", 0xBF4D3C4B)}), Names{"phone?"});
  EXPECT_EQ(matches({vulkan_gpu(kAmd, 1), vulkan_gpu(kNvidia, 2)}, {opencl_gpu("green", kNvidia)}),
            (Names{"", "green?"}));
  EXPECT_EQ(matches({vulkan_gpu(kAmd, 1), vulkan_gpu(kAmd, 2)}, {opencl_gpu("either", kAmd)}),
            (Names{"", ""}));
  EXPECT_EQ(matches({vulkan_gpu(kAmd, 1)}, {opencl_gpu("one", kAmd), opencl_gpu("two", kAmd)}), Names{""});
  EXPECT_EQ(matches({vulkan_gpu(kAmd, 1)}, {{.name = "cpu", .is_cpu = true, .vendor_id = kAmd}}), Names{""});
}

TEST(Matching, AUuidThatTwoGpusShareTellsNothing) {
  EXPECT_EQ(matches({vulkan_gpu(kAmd, 1), vulkan_gpu(kAmd, 1)},
                    {opencl_gpu("one", kAmd, 1), opencl_gpu("two", kAmd, 1)}),
            (Names{"", ""}));
}

TEST(Merging, SkippedFiguresAndOtherProbesLoseNothing) {
  Profile known{.metrics = {{"warp.size", {.value = 32}},
                            {"core.count", {.value = 4}},
                            {"compute.fp32", {.value = 1}}}};
  merge_findings(known,
                 {.metrics = {{"warp.size", Metric::missing(Status::skipped, "not chosen")},
                              {"core.count", Metric::missing(Status::failed, "lost")}}},
                 {});
  EXPECT_EQ(known.value("warp.size"), 32);
  EXPECT_EQ(known.value("compute.fp32"), 1);
  EXPECT_EQ(known.metrics.at("core.count").status, Status::failed);
}

TEST(Merging, ALevelThatIsNoLongerFoundIsDropped) {
  Profile known{.metrics = {{"buffer.cache.l2.size", {.value = 9}},
                            {"buffer.cache.l2.bandwidth", {.value = 9}},
                            {"texture2d.cache.l2.size", {.value = 9}}}};
  merge_findings(known, {.metrics = {{"buffer.cache.l1.size", {.value = 5}}}}, probes_named("buffer.cache"));
  EXPECT_THAT(known.metrics,
              ElementsAre(::testing::Key("buffer.cache.l1.size"), ::testing::Key("texture2d.cache.l2.size")));
}

Profile plausible_profile() {
  Profile profile;
  for (const auto& [name, value] : std::map<std::string, double>{{"core.count", 132},
                                                                 {"compute.fp32", 64e12},
                                                                 {"compute.fp64", 33e12},
                                                                 {"compute.matrix_fp16", 650e12},
                                                                 {"registers.per_thread", 251},
                                                                 {"query.registers_per_thread", 255},
                                                                 {"buffer.cache.line", 128},
                                                                 {"buffer.cache.fetch", 32},
                                                                 {"buffer.cache.l1.size", 213e3},
                                                                 {"buffer.cache.l1.bandwidth", 32e12},
                                                                 {"buffer.cache.l2.size", 27e6},
                                                                 {"buffer.cache.l2.bandwidth", 8e12},
                                                                 {"buffer.read_bandwidth", 3.2e12}}) {
    profile.metrics[name] = {.value = value, .unit = "count"};
  }
  return profile;
}

TEST(CrossChecks, LeaveTrueFiguresAndStrikeOnlyTheImpossibleOne) {
  for (const auto& [name, wrong] : std::map<std::string, double>{{"compute.fp64", 500e12},
                                                                 {"compute.matrix_fp16", 1e17},
                                                                 {"registers.per_thread", 278},
                                                                 {"buffer.cache.fetch", 256},
                                                                 {"buffer.cache.l2.bandwidth", 97e9}}) {
    Profile profile = plausible_profile(), expected = profile;
    profile.metrics.at(name).value = wrong;
    cross_check(profile);
    EXPECT_EQ(profile.metrics.at(name).status, Status::inconclusive) << name;
    EXPECT_THAT(profile.metrics.at(name).reason, HasSubstr("to be true"));
    expected.metrics.at(name) = profile.metrics.at(name);
    EXPECT_EQ(profile, expected) << name;
  }
}

TEST(ProbeConfigFile, ReadsAsPeopleWriteIt) {
  const ScratchDir dir;
  const ProbeConfig config =
      load_probe_config(dir.write("c.json",
                                  "\xEF\xBB\xBF{ // less\r\n\"cache\": {\"max\": 1e6, \"repeats\": 9}, /* "
                                  "off */ \"sync\": {\"enabled\": false}}"));
  EXPECT_EQ(config.at("cache").max, 1000000);
  EXPECT_EQ(config.at("cache").repeats, 9);
  EXPECT_TRUE(config.at("cache").enabled);
  EXPECT_FALSE(config.at("sync").enabled);
}

TEST(ProbeConfigFile, MistakesNameTheFileAndTheCause) {
  const ScratchDir dir;
  for (const auto& [text, cause] :
       std::map<std::string, std::string>{{R"({"cahce": {}})", "buffer.cache"},
                                          {R"({"cores": {"repeat": 3}})", "repeats"},
                                          {R"({"cores": {"min": 8, "max": 4}})", "max"},
                                          {R"({"sync": {"max": 4}})", "range"},
                                          {R"({"cores": {"enabled": "no"}})", "enabled"}}) {
    const auto load = [&, &text = text] { load_probe_config(dir.write("mine.json", text)); };
    EXPECT_THAT(load, throws_with<InputError>("mine.json"));
    EXPECT_THAT(load, throws_with<InputError>(cause));
  }
}

}  // namespace
}  // namespace archtune::testing
