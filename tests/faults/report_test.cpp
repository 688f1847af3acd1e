// `--limits` and the reports that it reads.
#include "support/error.h"
#include "support/files.h"
#include "support/numbers.h"
#include "tests/faults/ramp.h"
#include "tests/harness/child.h"
#include "vkbackend/device/limits_report.h"

namespace archtune::testing {
namespace {
using ::testing::HasSubstr;

std::string sample_report(const std::string& from = "", const std::string& to = "") {
  std::string text = read_file(source_path("tests/fuzz/corpus/limits/good-phone.json"), kMiB);
  return text.replace(text.find(from), from.size(), to);
}

TEST(LimitsReport, ReadsEverySpellingOfANumberOrAFeature) {
  const ScratchDir dir;
  const LimitsReport report = load_limits_report(dir.write("phone.json", "\xEF\xBB\xBF" + sample_report()));
  const Capabilities& can = report.capabilities;
  EXPECT_EQ(report.device_name, "Sample phone");
  EXPECT_EQ(can.max_group_size, (std::array<int64_t, 3>{256, 192, 64}));
  EXPECT_EQ(can.buffer_alignment, 64);
  EXPECT_EQ(can.memory_bytes, 1536 * kMiB);
  EXPECT_EQ(can.max_allocation_bytes, 512 * kMiB);
  EXPECT_TRUE(can.fp16 && can.storage16 && can.subgroup_ballot);
  EXPECT_FALSE(can.fp64 || can.int8_dot || can.subgroup_arithmetic || can.full_subgroups);
}

TEST(LimitsReport, AMistakeIsNamed) {
  const ScratchDir dir;
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"\"properties\"", "\"capabilities\"", "not a device report"},
           {"4198528", "4194304", "lacks Vulkan 1.1"},
           {"\"0x40\"", "\"0x30\"", "minUniformBufferOffsetAlignment"},
           {"\"0x60000000\"", "\"lots\"", "whole number"},
           {"[256, 192, 64]", "[256]", "three numbers"},
           {"Invocations\": 256", "Invocations\": 0", "maxComputeWorkGroupInvocations"}}) {
    const auto path = dir.write("bad.json", sample_report(from, to));
    EXPECT_THAT([&] { load_limits_report(path); }, throws_with<InputError>(message));
  }
}

// The layer reads the report by itself, so this checks one reader against the other.
TEST(LimitsReport, GivesWhatADriverWithThatReportWould) {
  std::vector<std::filesystem::path> paths{source_path("tests/fuzz/corpus/limits/good-phone.json")};
  if (const auto folder = test_data("vulkan-devices")) {
    paths.insert(paths.end(), std::filesystem::directory_iterator(*folder), {});
  }
  for (const auto& path : paths) {
    SCOPED_TRACE(path);
    const Device imitated = open_layered_device({.imitate = path});
    const Device restricted = open_test_device({.limits = load_limits_report(path).capabilities});
    EXPECT_EQ(restricted.info().limits, imitated.info().limits);
    EXPECT_NE(restricted.info().key(), test_device().info().key());
    EXPECT_TRUE(Ramp(imitated).runs_right());
  }
}

TEST(LimitsFlag, TakesAReportOrTheMinimum) {
  const auto devices = [](const std::string& limits) {
    return run_archtune({"devices", "--json", "--limits", limits});
  };
  EXPECT_THAT(devices(source_path("tests/fuzz/corpus/limits/good-phone.json")).out,
              HasSubstr("\"max_group_threads\": 256"));
  EXPECT_THAT(devices("minimum").out, HasSubstr("\"max_group_threads\": 128"));
  const ChildResult missing = devices("no-such-phone.json");
  EXPECT_EQ(missing.exit_code, 2);
  EXPECT_THAT(missing.err, HasSubstr("no-such-phone.json"));
}

}  // namespace
}  // namespace archtune::testing
