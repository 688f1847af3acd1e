#include <csignal>
#include <thread>

#include "formats/json_file.h"
#include "support/error.h"
#include "tests/harness/child.h"
#include "tests/harness/layer.h"

namespace archtune::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

struct Probed {
  Profile profile;
  std::string err;

  /// Such as "132 opencl".
  std::string stated(const std::string& name) const {
    const Metric& metric = profile.metrics.at(name);
    return metric.status == Status::ok ? fmt::format("{} {}", metric.value, name_of(metric.source))
                                       : metric.reason;
  }
};

/// `devices` is as tests/opencl/driver.cpp reads it.
Variables stand_in_opencl(const ScratchDir& dir, const std::string& devices) {
  dir.write("stand-in.icd", STAND_IN_OPENCL "\n");
  return {{"OCL_ICD_VENDORS", dir.path()}, {"ARCHTUNE_TEST_OPENCL", devices}};
}

Probed probe_with(const LayerSettings& vulkan, const std::string& opencl,
                  std::vector<std::string> flags = {"--only", "dispatch"}) {
  const ScratchDir dir;
  Variables variables = layer_variables(vulkan);
  variables.merge(stand_in_opencl(dir, opencl));
  flags.insert(flags.begin(), {"probe", "-o", "-", "--budget", "600"});
  const ChildResult result = run_archtune(flags, variables);
  EXPECT_EQ(result.exit_code, 0) << result;
  return {read_profile(JsonView::parse(result.out, "stdout")), result.err};
}

LayerSettings pretended_gpu() { return {.discrete_gpu = true, .vendor_id = 4318, .uuid_byte = 7}; }

TEST(ProbeCommand, TakesOpenClsFiguresFromTheSameHardwareWhateverTheOrder) {
  const Probed probed =
      probe_with(pretended_gpu(), "cpu host 4130 16 0\n gpu other 4318 80 6\n gpu same 4318 132 7");
  EXPECT_EQ(probed.stated("query.sm_count"), "132 opencl");
  EXPECT_EQ(probed.profile.value("query.cache_size"), 132 * 32768);
  EXPECT_THAT(probed.err, Not(HasSubstr("guess")));
}

TEST(ProbeCommand, SaysWhenTheMatchIsAGuess) {
  const Probed probed = probe_with(pretended_gpu(), "cpu host 4130 16 0\n gpu only 4318 46 0");
  EXPECT_EQ(probed.stated("query.sm_count"), "46 opencl");
  EXPECT_THAT(probed.err, HasSubstr("'only' to be this device is a guess"));
}

TEST(ProbeCommand, FallsBackOnVulkanAndThenNamesTheFlag) {
  LayerSettings vulkan = pretended_gpu();
  const Probed unknown = probe_with(vulkan, "cpu host 4130 16 0");
  EXPECT_THAT(unknown.stated("query.sm_count"), HasSubstr("--sm-count"));
  EXPECT_THAT(unknown.err, HasSubstr("--sm-count"));
  EXPECT_TRUE(unknown.profile.value("dispatch.submit_latency"));
  vulkan.stated_cores = 20;
  EXPECT_EQ(probe_with(vulkan, "").stated("query.sm_count"), "20 vulkan");
  EXPECT_EQ(probe_with(vulkan, "gpu same 4318 132 7", {"--only", "dispatch", "--sm-count", "9"})
                .stated("query.sm_count"),
            "9 user");
}

TEST(ProbeCommand, KeepsAWrongStatedCountApartFromTheMeasuredOne) {
  const Probed probed = probe_with(pretended_gpu(), "gpu same 4318 5000 7", {"--only", "cores"});
  EXPECT_EQ(probed.stated("query.sm_count"), "5000 opencl");
  EXPECT_EQ(probed.profile.metrics.at("core.count").source, Source::measured);
  EXPECT_NE(probed.profile.value("core.count"), 5000);
  EXPECT_GE(probed.profile.curves.at("core.time_by_groups").points.size(), 3U);
}

TEST(ProbeCommand, OutlivesACrashInEitherDriver) {
  LayerSettings vulkan = pretended_gpu();
  vulkan.fault = Fault::crash;
  vulkan.culprit.containing = "chains";
  const Probed probed =
      probe_with(vulkan, "crash bad 4318 1 0", {"--only", "dispatch,compute.fp32,transfer"});
  EXPECT_EQ(probed.profile.metrics.at("compute.fp32").status, Status::failed);
  EXPECT_TRUE(probed.profile.value("dispatch.submit_latency"));
  EXPECT_TRUE(probed.profile.value("transfer.upload_bandwidth"));
}

TEST(ProbeCommand, ADeviceOnWhichNothingWorksExitsWithThree) {
  const ChildResult result =
      run_archtune({"probe", "--only", "compute.fp32"},
                   layer_variables({.fault = Fault::reject_pipeline, .culprit = {.containing = "chains"}}));
  EXPECT_EQ(result.exit_code, 3) << result;
  EXPECT_THAT(result.err, HasSubstr("Nothing could be measured"));
}

TEST(ProbeCommand, AMissingFeatureIsNoLossOfAHundredPercent) {
  const ScratchDir dir;
  ASSERT_EQ(run_archtune({"probe", "--only", "fp16", "-o", dir / "with.json"}).exit_code, 0);
  ASSERT_EQ(
      run_archtune({"probe", "--only", "fp16", "--disable", "fp16", "-o", dir / "without.json"}).exit_code,
      0);
  const ChildResult compared = run_archtune({"compare", dir / "with.json", dir / "without.json"});
  EXPECT_THAT(compared.out,
              AllOf(HasSubstr("compute.fp16"), HasSubstr("unsupported"), Not(HasSubstr("-100"))));
}

void expect_ctrl_c_keeps_what_was_measured(const ScratchDir& dir, Variables variables) {
  variables["ARCHTUNE_CACHE_DIR"] = dir.path();
  Child child(
      {built_program("archtune"), "probe", "--skip", "drift", "--budget", "600", "-o", dir / "p.json"},
      variables);
  const auto has_measured = [&] {
    std::error_code no_folder_yet;
    for (const auto& file : std::filesystem::directory_iterator(dir / "profiles", no_folder_yet)) {
      if (file.path().extension() == ".json" && load_profile(file).value("dispatch.submit_latency"))
        return true;
    }
    return false;
  };
  for (int waits = 0; waits < 2400 && !has_measured(); ++waits)
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  child.signal(SIGINT);
  EXPECT_THAT(child.wait().err, HasSubstr("Interrupted"));
  const Profile profile = load_profile(dir / "p.json");
  EXPECT_TRUE(profile.value("dispatch.submit_latency"));
  EXPECT_THAT(profile.metrics.at("texture3d.read_bandwidth").reason, HasSubstr("interrupted"));
}

TEST(ProbeCommand, CtrlCKeepsWhatWasMeasured) { expect_ctrl_c_keeps_what_was_measured(ScratchDir(), {}); }

TEST(ProbeCommand, CtrlCKeepsWhatWasMeasuredWhenADriverTakesTheSignal) {
  const ScratchDir dir;
  expect_ctrl_c_keeps_what_was_measured(dir, stand_in_opencl(dir, "takes_ctrl_c other 4318 80 6"));
}

TEST(ProbeCommand, SkipAndTheConfigFileLeaveProbesOut) {
  const ScratchDir dir;
  const auto config = dir.write("c.json", R"({"warp": {"enabled": false}} // not today)");
  const Profile profile =
      probe_with({}, "", {"--only", "dispatch,warp,transfer", "--skip", "transfer", "--config", config})
          .profile;
  EXPECT_TRUE(profile.value("dispatch.submit_latency"));
  EXPECT_EQ(profile.metrics.at("warp.size").status, Status::skipped);
  EXPECT_EQ(profile.metrics.at("transfer.upload_bandwidth").status, Status::skipped);
}

TEST(ProbeCommand, ListsAndRefusesWithoutADevice) {
  const Variables no_driver{{"VK_DRIVER_FILES", "/nonexistent"}, {"VK_ICD_FILENAMES", "/nonexistent"}};
  EXPECT_THAT(run_archtune({"probe", "--list"}, no_driver).out, HasSubstr("texture3d.cache"));
  for (const auto& [flag, value] : {std::pair("--only", "cahce"),
                                    {"--budget", "0"},
                                    {"--budget", "nan"},
                                    {"--sm-count", "-1"},
                                    {"--config", "absent.json"}}) {
    const ChildResult result = run_archtune({"probe", flag, value}, no_driver);
    EXPECT_EQ(result.exit_code, 2) << result;
    EXPECT_THAT(result.err, HasSubstr(value));
  }
  const ChildResult result = run_archtune({"probe"}, no_driver);
  EXPECT_EQ(result.exit_code, 3);
  EXPECT_THAT(result.err, HasSubstr("Install"));
}

}  // namespace
}  // namespace archtune::testing
