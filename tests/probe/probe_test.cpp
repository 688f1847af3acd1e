#include <cmath>

#include "gpuinfo/gpuinfo.h"
#include "probe/arithmetic.h"
#include "probe/probes.h"
#include "tests/harness/layer.h"
#include "tests/harness/python.h"

namespace archtune::testing {
namespace {

using ::testing::Contains;
using ::testing::HasSubstr;

/// Probes with a store of its own, few samples and no hurry.
class Probing : public ::testing::Test {
 protected:
  Device open(const LayerSettings& settings = {}) const {
    return open_layered_device(settings, {.cache_dir = dir_.path()});
  }

  Profile probe(const Device& device, std::vector<std::string> only) {
    options_.only = std::move(only);
    return GPUInfo(device).probe(options_);
  }

  void SetUp() override {
    options_.budget_seconds = 3600;
    options_.observer.warn = [this](std::string_view message) { warnings_.emplace_back(message); };
    for (const Probe& each : all_probes()) options_.config[each.name].repeats = 1;
  }

  const ScratchDir dir_;
  // No OpenCL driver: those cases are tested through the command line.
  const ScopedVariables no_opencl_{{{"OCL_ICD_VENDORS", dir_.path()}}};
  ProbeOptions options_;
  std::vector<std::string> warnings_;
};

void expect_status(const Profile& profile, const std::string& name, Status status,
                   const std::string& reason = "") {
  const Metric& metric = profile.metrics.at(name);
  EXPECT_EQ(name_of(metric.status), name_of(status)) << name << ": " << metric.reason;
  EXPECT_THAT(metric.reason, HasSubstr(reason));
}

void expect_sound(const Profile& profile) {
  for (const auto& [name, metric] : profile.metrics) {
    SCOPED_TRACE(name + ": " + metric.reason);
    EXPECT_NE(metric.status, Status::failed);
    EXPECT_EQ(metric.reason.empty(), metric.status == Status::ok);
    EXPECT_TRUE(metric.curve.empty() || profile.curves.contains(metric.curve));
    if (metric.status != Status::ok || metric.source != Source::measured || metric.unit == "bool") continue;
    EXPECT_TRUE(metric.value > 0 && std::isfinite(metric.value));
    EXPECT_TRUE(metric.interval && metric.interval->overlaps({metric.value, metric.value}));
  }
}

TEST_F(Probing, EveryKernelProvesItsWorkWithinAnEighthOfMemory) {
  constexpr int64_t kHeap = 32 * kMiB;
  const Device device = open({.limits = {{"heapSize", kHeap}}, .non_coherent = true});
  int64_t most_held = 0;
  options_.observer.cancelled = [&] {
    return (most_held = std::max(most_held, device.allocated_bytes())) < 0;
  };
  options_.config["registers"].max = 64;
  const Profile profile = probe(device, {});

  expect_sound(profile);
  for (const auto& [name, metric] : profile.metrics) {
    // It is skipped only if the reference at the start was lost in noise.
    EXPECT_TRUE(metric.status != Status::skipped || name == "drift.slowdown") << name;
  }
  for (const char* curve :
       {"core.time_by_groups", "registers.time_by_live_values", "buffer.latency_by_size",
        "texture3d.latency_by_lines", "texture2d.concurrency_y", "texture3d.write_bandwidth_by_shape"}) {
    EXPECT_GE(profile.curves.at(curve).points.size(), 3U) << curve;
  }
  EXPECT_EQ(profile.value("warp.scheduler_size"), device.capabilities().subgroup_size);
  EXPECT_EQ(profile.metrics.at("compute.matrix_fp16").status == Status::unsupported,
            device.capabilities().matrix_shapes.empty());
  // The sweep could not leave the caches behind, so it must not claim to know them all.
  expect_status(profile, "buffer.cache.levels", Status::inconclusive);
  EXPECT_GT(most_held, kHeap / 16);
  EXPECT_LT(most_held, 1.05 * kHeap / 8);
  EXPECT_TRUE(obeys_schema(to_json_text(profile), "profile"));
  EXPECT_EQ(GPUInfo(device).stored_profile(), profile);
}

TEST_F(Probing, QuickKeepsToTheLeastThatVulkanGuarantees) {
  options_.quick = true;
  options_.config["registers"].max = 24;
  const Profile profile = probe(open({.imitate = "minimum", .limits = {{"heapSize", 32 * kMiB}}}), {});
  expect_sound(profile);
  expect_status(profile, "compute.fp16", Status::unsupported, "shaderFloat16");
  expect_status(profile, "atomic.shared", Status::skipped);
  expect_status(profile, "texture3d.read_bandwidth", Status::ok);
}

TEST_F(Probing, TheKernelsThatNeedEarlierFiguresWorkWhateverThoseAre) {
  const Device device = open({.limits = {{"heapSize", 64 * kMiB}}});
  // What a GPU would have given, since a software driver seldom gives all of them.
  Profile earlier{.device = device.info()}, found;
  for (const std::string storage : {"buffer", "texture2d", "texture3d"}) {
    for (const auto& [name, value] : std::map<std::string, double>{{"l1.size", 1500},
                                                                   {"l2.size", 3e6},
                                                                   {"l1.latency", 1},
                                                                   {"l2.latency", 1},
                                                                   {"line", 128},
                                                                   {"block_x", 2},
                                                                   {"block_y", 4}}) {
      earlier.metrics[fmt::format("{}.cache.{}", storage, name)] = {.value = value};
    }
  }
  Experiment experiment(device, {.settings = {.max = 20000, .repeats = 1}}, earlier, found);
  for (const Probe* each : probes_named("cache_bandwidth")) each->run(experiment);
  EXPECT_EQ(found.metrics.size(), 6U);
  for (const Probe* each : probes_named("cache")) {
    EXPECT_THAT([&] { each->run(experiment); },
                ::testing::Throws<ProbeEnded>(::testing::Field(&ProbeEnded::status, Status::inconclusive)));
  }
  EXPECT_EQ(found.curves.at("texture3d.latency_by_size").points.back().x, 20000);
  expect_sound(found);
}

TEST_F(Probing, AKernelThatDoesLessThanItShouldIsCaught) {
  Profile none;
  Experiment experiment(open(), {}, none, none);
  Job job = kFp32.job(experiment.kernel(kFp32.shader(false)), false, 3);
  experiment.run(job);
  job.steps = 2;
  EXPECT_THAT([&] { experiment.time(job); }, throws_with<ProbeEnded>("checksum"));
  job = kFp32.job(job.kernel, false, 3);
  job.groups[0] = 0;
  EXPECT_THROW(experiment.run(job), ProbeEnded);
}

TEST_F(Probing, WorkIsCountedPast32Bits) {
  Profile none;
  Experiment experiment(open(), {}, none, none);
  constexpr double kPerGroup = 1LL << 40;
  // One such group takes far under a second.
  EXPECT_GT(
      experiment.peak_rate(kFp32.job(experiment.kernel(kFp32.shader(false)), false, 1), kPerGroup, "op/s")
          .value,
      kPerGroup);
}

TEST_F(Probing, AFaultInOneProbeCostsNoOther) {
  for (const auto& [fault, reason] :
       {std::pair(Fault::reject_pipeline, "rejected"), std::pair(Fault::submit_fails, "out of memory"),
        std::pair(Fault::wrong_output, "checksum")}) {
    const Profile profile =
        probe(open({.fault = fault, .culprit = {.containing = "chains"}, .wrong_one_in = 2}),
              {"compute.fp32", "transfer"});
    expect_status(profile, "compute.fp32", Status::failed, reason);
    expect_status(profile, "compute.fp32.vector", Status::failed, reason);
    EXPECT_THAT(warnings_, Contains(AllOf(HasSubstr("compute.fp32 probe failed"), HasSubstr(reason))));
    expect_status(profile, "transfer.upload_bandwidth", Status::ok);
  }
}

TEST_F(Probing, RunningOutOfMemoryFailsJustThatProbe) {
  const Profile profile = probe(open({.memory_budget = 2 * kMiB}), {"transfer", "compile"});
  expect_status(profile, "transfer.upload_bandwidth", Status::failed, "out of memory");
  expect_status(profile, "pipeline.compile_time", Status::ok);
}

TEST_F(Probing, ALostDeviceIsAnErrorAndTheStoreKeepsWhatCameBefore) {
  const Device device = open({.fault = Fault::device_lost, .culprit = {.containing = "chains"}});
  EXPECT_THROW(probe(device, {"dispatch", "compute.fp32", "transfer"}), DeviceLost);
  const Profile stored = GPUInfo(device).stored_profile().value();
  expect_status(stored, "dispatch.submit_latency", Status::ok);
  expect_status(stored, "compute.fp32", Status::failed, "lost");
}

TEST_F(Probing, BadTimestampsStillGiveTrueRates) {
  for (const Timestamps kind :
       {Timestamps::absent, Timestamps::zero, Timestamps::frozen, Timestamps::wrapping}) {
    const Profile profile = probe(open({.timestamps = kind}), {"compute.fp32"});
    expect_sound(profile);
    // A wrap taken at its word would make a millisecond a minute.
    EXPECT_GT(profile.value("compute.fp32"), 1e8);
    EXPECT_LT(profile.value("compute.fp32"), 1e15);
  }
}

TEST_F(Probing, AStatedSubgroupSizeOfZeroIsFlaggedAndTheWarpStillMeasured) {
  options_.config["buffer.cache"].max = 4096;
  const Profile profile = probe(open({.limits = {{"subgroupSize", 0}, {"heapSize", 32 * kMiB}}}),
                                {"warp", "buffer.cache", "sync", "matrix"});
  expect_sound(profile);
  expect_status(profile, "query.subgroup_size", Status::inconclusive, "size of 0");
  EXPECT_EQ(profile.value("warp.scheduler_size"), open().capabilities().subgroup_size);
}

TEST_F(Probing, ADeviceThatSlowsDownShowsAsDrift) {
  // The slowing must fall between the two readings, however long the machine takes to reach the first.
  Profile found;
  Experiment fresh(open(), {}, found, found);
  probes_named("drift.start").front()->run(fresh);
  Experiment hot(open({.slowdown = 40, .slowdown_seconds = 1e-3}), {}, found, found);
  probes_named("drift.end").front()->run(hot);
  EXPECT_GT(found.value("drift.slowdown"), 3);
}

TEST_F(Probing, APartialProbeIsMergedIntoTheStoredProfile) {
  const Device device = open();
  EXPECT_FALSE(GPUInfo(device).stored_profile());
  options_.sm_count = 7;
  const Profile first = probe(device, {"dispatch"});
  options_.sm_count.reset();
  const Profile second = probe(device, {"transfer"});
  EXPECT_EQ(second.metrics.at("dispatch.submit_latency"), first.metrics.at("dispatch.submit_latency"));
  expect_status(second, "transfer.download_bandwidth", Status::ok);
  EXPECT_EQ(second.value("query.sm_count"), 7);
  EXPECT_EQ(GPUInfo(device).stored_profile(), second);
  EXPECT_FALSE(GPUInfo(open_test_device({.disable = {"fp16"}, .cache_dir = dir_.path()})).stored_profile());
}

TEST_F(Probing, ADamagedOrUnwritableStoreCostsOnlyItself) {
  const Device device = open();
  dir_.write("profiles/" + device.info().key() + ".json", "{\"format\": \"archtune-pro");
  EXPECT_FALSE(GPUInfo(device).stored_profile());
  probe(device, {"dispatch"});
  EXPECT_TRUE(GPUInfo(device).stored_profile());

  const Device homeless = open_test_device({.cache_dir = dir_.write("a file", "") / "below"});
  expect_status(probe(homeless, {"dispatch"}), "dispatch.submit_latency", Status::ok);
  EXPECT_THAT(warnings_, Contains(HasSubstr("not stored")).Times(1));
}

TEST_F(Probing, CancellingKeepsWhatWasMeasured) {
  std::vector<std::string> started;
  options_.on_start = [&](const std::string& name) { started.push_back(name); };
  options_.observer.cancelled = [&] { return started.back() == "warp"; };
  const Profile profile = probe(open(), {"dispatch", "warp", "transfer"});
  EXPECT_THAT(started, ::testing::ElementsAre(kOpenClStep, "dispatch", "warp"));
  expect_status(profile, "dispatch.submit_latency", Status::ok);
  expect_status(profile, "warp.size", Status::skipped, "interrupted");
  expect_status(profile, "transfer.upload_bandwidth", Status::skipped, "interrupted");
}

TEST_F(Probing, AProbeThatIsCutShortKeepsTheStoredFiguresAndTheirCurve) {
  const Device device = open();
  const Profile stored{device.info(),
                       {{"core.count", exactly(77, "count", "core.time_by_groups")}},
                       {{"core.time_by_groups", {.points = {{77, 1}}}}}};
  dir_.write("profiles/" + device.info().key() + ".json", to_json_text(stored));
  // Later and later, so that some tries stop in the middle of the sweep.
  for (int polls = 4; polls <= 256; polls *= 2) {
    int left = polls;
    options_.observer.cancelled = [&] { return --left < 0; };
    const Profile profile = probe(device, {"cores"});
    if (left >= 0 || profile.value("core.count").value_or(77) != 77) break;
    EXPECT_EQ(profile.value("core.count"), 77) << polls;
    EXPECT_EQ(profile.curves.at("core.time_by_groups"), stored.curves.at("core.time_by_groups")) << polls;
  }
}

TEST_F(Probing, ASpentBudgetSkipsTheRestAndSaysSo) {
  options_.budget_seconds = 1e-6;
  expect_status(probe(open(), {}), "buffer.read_bandwidth", Status::skipped, "--budget");
  EXPECT_THAT(warnings_, Contains(HasSubstr("Raise --budget")));
}

}  // namespace
}  // namespace archtune::testing
