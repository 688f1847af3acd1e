#include "formats/npy.h"
#include "support/error.h"
#include "support/files.h"
#include "tests/harness/child.h"
#include "tests/harness/layer.h"
#include "tests/harness/python.h"
#include "tuner/tune_kernel.h"

namespace archtune::testing {
namespace {
using ::testing::AllOf;
using ::testing::HasSubstr;

constexpr int64_t kCount = 1000;

/// y = 2x, by `body`. Its parameters are GROUP_X and MODE.
KernelDescription doubling(const std::string& body = "if (i < N) y[i] = 2 * x[i];",
                           std::vector<int64_t> groups = {32}, std::vector<int64_t> modes = {0}) {
  return {.name = "doubling",
          .source = R"(#version 450
layout(local_size_x = GROUP_X) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) buffer Y { float y[]; };
void main() { uint i = gl_GlobalInvocationID.x; )" +
                    body + "}",
          .sizes = {{"N", kCount}},
          .parameters = {{"GROUP_X", std::move(groups)}, {"MODE", std::move(modes)}},
          .group = {"GROUP_X"},
          .grid = {"ceil(N / GROUP_X)"},
          .bindings = {{.name = "x", .shape = {"N"}},
                       {.name = "y", .access = KernelAccess::write, .shape = {"N"}}}};
}

std::map<int64_t, Trial> trials_by(const Tuning& tuning, const std::string& parameter) {
  std::map<int64_t, Trial> trials;
  for (const Trial& trial : tuning.kernels.at(0).trials)
    trials[trial.choice.parameters.at(parameter)] = trial;
  return trials;
}

Device forgetful_device(const LayerSettings& settings = {}) {
  return open_layered_device(settings, {.cache_dir = ""});
}

TEST(OwnKernel, EachKindOfWrongOutputIsCaughtAndNamed) {
  const Tuning tuning =
      tune_kernel(forgetful_device({.non_coherent = true}), doubling(R"(
    if (i >= N + (MODE == 1 ? 1 : 0) || (MODE == 2 && i == 517)) return;
    float value = x[min(i, N - 1)];
    y[i] = MODE == 3 && i == 999 ? 2 * value + 1e-3 : MODE == 4 && i == 0 ? uintBitsToFloat(0x7FC00000u) : MODE == 5 ? y[i] + value : value + value;
    #if MODE == 6
    syntax error
    #endif
    )",
                                                                     {32}, {0, 1, 2, 3, 4, 5, 6, 7}));
  auto trials = trials_by(tuning, "MODE");
  EXPECT_EQ(trials[0].reason + trials[7].reason, "");
  EXPECT_THAT(trials[1].reason, HasSubstr("y: memory outside it was written"));
  EXPECT_THAT(trials[2].reason, HasSubstr("not written"));
  EXPECT_THAT(trials[3].reason, HasSubstr("its error is 0.0005"));
  EXPECT_THAT(trials[4].reason, HasSubstr("NaN"));
  EXPECT_EQ(trials[5].status, TrialStatus::wrong);
  EXPECT_THAT(trials[6].reason, HasSubstr("does not compile"));
  EXPECT_THAT(tuning.kernels[0].verdict.winner.parameters.at("MODE"), ::testing::AnyOf(0, 7));
}

TEST(OwnKernel, AKernelThatUpdatesItsInputStartsEachCheckFromTheUsersData) {
  KernelDescription kernel = doubling("if (i < N) y[i] += x[i];", {16, 32, 64});
  const HostTensor x = HostTensor::random(DType::f32, {kCount}, 1),
                   y = HostTensor::random(DType::f32, {kCount}, 2);
  HostTensor sum = y;
  for (int64_t i = 0; i < kCount; ++i) sum.set(i, x.at(i) + y.at(i));
  kernel.bindings[0].contents = x;
  kernel.bindings[1] = {
      .name = "y", .access = KernelAccess::update, .shape = {"N"}, .contents = y, .expected = sum};
  for (const auto& [group, trial] : trials_by(tune_kernel(test_device(), kernel), "GROUP_X"))
    EXPECT_EQ(trial.reason, "");
  EXPECT_EQ(kernel.bindings[1].contents, y);

  kernel.bindings[1].expected = y;
  EXPECT_THAT([&] { tune_kernel(test_device(), kernel); },
              throws_with<InputError>("none of the 3 settings tried passed"));
}

/// Groups of 64 do a hundredth of the work, so they win unless they are caught.
KernelDescription with_a_favourite() {
  return doubling(
      "float v = x[min(i, N - 1)], s = 0; for (int j = 0; j < (GROUP_X == 64 ? 4 : 400); ++j) s = max(s, "
      "sin(v + j));"
      "if (i < N) y[i] = 2 * v + floor(s * 0.5);",
      {32, 64, 16});
}

TEST(OwnKernel, AWinnerThatIsWrongInOneRunOfEightIsCaught) {
  EXPECT_EQ(
      tune_kernel(forgetful_device(), with_a_favourite()).kernels[0].verdict.winner.parameters.at("GROUP_X"),
      64);
  const Tuning tuning = tune_kernel(
      forgetful_device({.fault = Fault::wrong_output, .culprit = {.group = {64, 1, 1}}}), with_a_favourite());
  EXPECT_NE(tuning.kernels[0].verdict.winner.parameters.at("GROUP_X"), 64);
  EXPECT_EQ(trials_by(tuning, "GROUP_X")[64].status, TrialStatus::wrong);
}

TEST(OwnKernel, ARejectedPipelineIsRecordedAndTheSearchGoesOn) {
  auto trials = trials_by(
      tune_kernel(forgetful_device({.fault = Fault::reject_pipeline, .culprit = {.group = {64, 1, 1}}}),
                  with_a_favourite()),
      "GROUP_X");
  EXPECT_EQ(trials[64].status, TrialStatus::rejected);
  EXPECT_GT(trials[16].seconds, 0);
}

TEST(OwnKernel, AnotherSizeDriverOrShaderNeverGetsAStoredChoice) {
  const ScratchDir cache;
  std::vector<std::string> warnings;
  const auto ran = [&](const KernelDescription& kernel, uint32_t driver) {
    bool progressed = false;
    tune_kernel(open_layered_device({.driver_version = driver}, {.cache_dir = cache.path()}), kernel, {},
                {.progress = [&](auto, auto) { progressed = true; },
                 .warn = [&](auto text) { warnings.emplace_back(text); }});
    return progressed;
  };
  KernelDescription kernel = doubling();
  EXPECT_TRUE(ran(kernel, 1));
  EXPECT_FALSE(ran(kernel, 1));
  EXPECT_TRUE(ran(kernel, 2));
  kernel.sizes["N"] = 999;
  EXPECT_TRUE(ran(kernel, 1));
  kernel.source += "\n// edited";
  EXPECT_TRUE(ran(kernel, 1));
  EXPECT_THAT(warnings, ::testing::Contains(HasSubstr("stale")));
}

TEST(OwnKernel, ADescriptionThatDisagreesWithItsShaderNeverReachesTheDriver) {
  const auto refused = [](const std::string& cause, const std::function<void(KernelDescription&)>& spoil) {
    KernelDescription kernel = doubling();
    spoil(kernel);
    EXPECT_THAT([&] { tune_kernel(test_device(), kernel); }, throws_with<InputError>(cause));
  };
  refused("binding 1 is not described", [](auto& kernel) { kernel.bindings.erase(kernel.bindings.begin()); });
  refused("x is a buffer in the shader", [](auto& kernel) { kernel.bindings[0].storage = "texture2d"; });
  refused("4 bytes of push constants",
          [](auto& kernel) { kernel.source += "layout(push_constant) uniform P { int n; };"; });
  refused("bytes of shared memory",
          [](auto& kernel) { kernel.source += "shared vec4 big[gl_WorkGroupSize.x * 1024];"; });
  refused("workgroup is 32x1x1", [](auto& kernel) { kernel.group = {"GROUP_X", "2"}; });
  refused("no output to check", [](auto& kernel) { kernel.bindings[1].access = KernelAccess::read; });
  refused("wrote nothing", [](auto& kernel) { kernel = doubling(""); });
  refused("compare with '=='", [](auto& kernel) { kernel.constraints = {"MODE = 1"}; });
  refused("GROUP_X, MODE, N", [](auto& kernel) { kernel.constraints = {"GRUOP_X > 1"}; });
  refused("breaks N % GROUP_X == 0", [](auto& kernel) { kernel.constraints = {"N % GROUP_X == 0"}; });
  refused("Wrap it in ceil()", [](auto& kernel) { kernel.grid = {"N / GROUP_X"}; });
  refused("Use smaller sizes", [](auto& kernel) { kernel.sizes["N"] = 2'000'000'000; });
  refused("cannot be a macro's name", [](auto& kernel) { kernel.sizes["A 1\n#define B"] = 1; });
  refused("not among the parameters", [](auto& kernel) { kernel.default_setting["MODE"] = 9; });
}

TEST(OwnKernel, AReferenceThatLeavesGapsDrawsAWarning) {
  std::vector<std::string> warnings;
  const Observer observer{.warn = [&](std::string_view message) { warnings.emplace_back(message); }};
  tune_kernel(forgetful_device(), doubling(), {}, observer);
  tune_kernel(forgetful_device(), doubling("if (i < N - 1) y[i] = x[i];"), {}, observer);
  EXPECT_THAT(warnings, ::testing::ElementsAre(HasSubstr("leaves 1 of the 1000 elements of y unwritten")));
}

TEST(OwnKernel, AMistakeInADescriptionNamesItsFile) {
  KernelDescription kernel = load_kernel(source_path("examples/kernels/blur/kernel.json"));
  kernel.constraints = {"GRUOP_X > 1"};
  EXPECT_THAT([&] { tune_kernel(test_device(), kernel); },
              throws_with<InputError>("blur/kernel.json: in the expression"));
}

TEST(OwnKernel, TheBlurExampleMatchesACpuBlurInEveryStorageOnTheSmallestDevice) {
  constexpr int64_t kWidth = 37, kHeight = 21;
  KernelDescription kernel = load_kernel(source_path("examples/kernels/blur/kernel.json"));
  kernel.sizes = {{"WIDTH", kWidth}, {"HEIGHT", kHeight}, {"RADIUS", 1}};
  kernel.constraints = {"GROUP_Y == 8 && ROWS == 2 && GROUP_X >= 16"};
  HostTensor image = HostTensor::random(DType::f32, {kHeight, kWidth, 4}, 3), blurred = image;
  for (float& value : image.span<float>()) value = std::floor(128 * (value + 1));
  for (int64_t at = 0; at < image.count(); ++at) {
    double sum = 0;
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int64_t y = std::clamp<int64_t>(at / 4 / kWidth + tap / 3 - 1, 0, kHeight - 1);
      sum += image.at((y * kWidth + std::clamp<int64_t>(at / 4 % kWidth + tap % 3 - 1, 0, kWidth - 1)) * 4 +
                      at % 4);
    }
    blurred.set(at, sum / 9);
  }
  kernel.bindings[0].contents = image;
  kernel.bindings[1].expected = blurred;
  const Tuning tuning = tune_kernel(forgetful_device({.imitate = "minimum"}), kernel);
  // Groups of more than 128 threads are pruned, which leaves the four pairs of storages.
  ASSERT_EQ(tuning.kernels[0].trials.size(), 4);
  for (const Trial& trial : tuning.kernels[0].trials) EXPECT_EQ(trial.reason, "") << trial.choice.text();
}

TEST(OwnKernel, TheCommandTunesTheProductExampleAgainstNumPyAndExports) {
  const ScratchDir dir;
  for (const char* example : {"blur", "matmul"}) {
    EXPECT_TRUE(obeys_schema(read_file(source_path("examples/kernels") / example / "kernel.json", 1 << 20),
                             "kernel"));
  }
  ASSERT_TRUE(python_passes(dir, fmt::format(R"(
import json, numpy
kernel = json.load(open("{0}/kernel.json"))
kernel["source"] = "{0}/matmul.comp"
a, b = numpy.random.default_rng(1).random((33, 20)), numpy.random.default_rng(2).random((20, 45))
for binding, key, values in zip(kernel["bindings"], ["contents", "contents", "expected"], [a, b, a @ b]):
    binding[key] = binding["name"] + ".npy"
    numpy.save(binding[key], values)
kernel["sizes"] = dict(M=33, N=45, K=20)
open("kernel.json", "w", encoding="utf-8-sig", newline="\r\n").write("// Typed on Windows.\n" + json.dumps(kernel, indent=1))
)",
                                             source_path("examples/kernels/matmul").string())));
  const ChildResult result =
      run_archtune({"tune", dir / "kernel.json", "--trials", "4", "-o", dir / "plan.json", "--export-header",
                    dir / "best.h", "--export-cache", dir / "cache.json"});
  ASSERT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.out, AllOf(HasSubstr("4 trials"), ::testing::Not(HasSubstr("skipped"))));
  EXPECT_TRUE(obeys_schema(read_file(dir / "plan.json", 1 << 20), "plan"));
  const std::string name = "matmul.comp:K=20,M=33,N=45";
  const Setting best =
      load_plan(dir / "plan.json").workloads.at(name).choice.nodes.at(name).ranges.at(0).kernel.parameters;
  EXPECT_THAT(read_file(dir / "best.h", 1 << 20),
              HasSubstr(fmt::format("#define ROWS {}\n", best.at("ROWS"))));
  EXPECT_THAT(run_archtune({"tune", "--replay", dir / "cache.json"}).out,
              HasSubstr("4 trials of 4 settings"));
  const ChildResult ran = run_archtune({"run", dir / "kernel.json", "--plan", dir / "plan.json", "--check"});
  EXPECT_THAT(ran.out, AllOf(HasSubstr(KernelChoice{"matmul.comp", best}.text()), HasSubstr("from the plan"),
                             HasSubstr("check passed")))
      << ran;
}

}  // namespace
}  // namespace archtune::testing
