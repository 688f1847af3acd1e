// The main job as a user does it: devices, tune, run and report.
#include "formats/results.h"
#include "support/files.h"
#include "support/numbers.h"
#include "tests/harness/child.h"
#include "tests/harness/layer.h"
#include "tests/harness/python.h"

namespace archtune::testing {
namespace {
using ::testing::HasSubstr;

TEST(Run, APlanIsTunedObeyedCheckedAndReported) {
  const ScratchDir dir;
  const std::string workload = "linear_q4:m=2,n=70,k=256,bias=1";
  const std::string profile = source_path("examples/profiles/lavapipe.json");
  const ChildResult tuned =
      run_archtune({"tune", workload, "--profile", profile, "--trials", "3", "-o", dir / "plan.json"});
  ASSERT_EQ(tuned.exit_code, 0) << tuned;
  const auto run_with = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--check", "-o", dir / "results.json"});
    arguments.insert(arguments.begin(), {"run", workload});
    const ChildResult ran = run_archtune(arguments);
    EXPECT_EQ(ran.exit_code, 0) << ran;
    return std::pair(load_results(dir / "results.json").metrics.begin()->second, ran.err);
  };

  Plan plan = load_plan(dir / "plan.json");
  PlanEntry& entry = plan.workloads.begin()->second;
  const WorkloadResult planned = run_with({"--plan", dir / "plan.json"}).first;
  EXPECT_EQ(planned.origin, "plan");
  EXPECT_EQ(planned.label, workload);
  EXPECT_EQ(planned.choice.nodes, entry.choice.nodes);
  EXPECT_GT(planned.time.value, 0);
  EXPECT_LT(planned.error.value_or(1), 1e-5);
  EXPECT_TRUE(obeys_schema(read_file(dir / "results.json", kMiB), "results"));
  EXPECT_THAT(run_archtune({"report", dir / "results.json"}).out, HasSubstr("linear_q4"));

  entry.shaders = "of another build";
  save_plan(dir / "plan.json", plan);
  const auto [predicted, warnings] = run_with({"--plan", dir / "plan.json", "--profile", profile});
  EXPECT_EQ(predicted.origin, "predicted");
  EXPECT_THAT(warnings, HasSubstr("stale"));
  EXPECT_EQ(run_with({"--host"}).first.origin, "default");

  EXPECT_THAT(run_archtune({"run", workload, "--plan", dir / "plan.json", "-o", dir / "plan.json"}).err,
              HasSubstr("would overwrite"));
  EXPECT_THAT(
      run_archtune({"tune", workload, "--profile", profile, "--trials", "0", "-o", dir / "plan.json"}).err,
      HasSubstr("is replaced"));
}

TEST(Run, TuneProbesFirstIfTheStoredProfileIsOfSomethingElse) {
  const ScratchDir dir;
  Variables variables = layer_variables({.limits = {{"heapSize", 32 * kMiB}}});
  variables["ARCHTUNE_CACHE_DIR"] = dir.path();
  ASSERT_EQ(run_archtune({"probe", "--only", "dispatch"}, variables).exit_code, 0);
  EXPECT_THAT(run_archtune({"tune", "silu:shape=4", "--trials", "0"}, variables).err,
              HasSubstr("a quick probe comes first"));
}

TEST(Run, NumPyFilesAreQuantizedAsQ4_0AndTheOutputReadsBack) {
  const ScratchDir dir;
  ASSERT_TRUE(python_passes(dir, R"(
import numpy as np
random = np.random.default_rng(1)
np.save("x.npy", random.normal(size=(3, 96)))
np.save("w.npy", random.normal(size=(21, 96)).astype("f4"))
)"));
  const std::vector<std::string> inputs{"--input", "x=" + (dir / "x.npy").string(), "--input",
                                        "weight=" + (dir / "w.npy").string()};
  const auto run_on_files = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), inputs.begin(), inputs.end());
    return run_archtune(arguments);
  };
  const ChildResult ran = run_on_files({"run", "linear_q4", "--once", "--output-dir", dir / "out"});
  ASSERT_EQ(ran.exit_code, 0) << ran;
  EXPECT_TRUE(python_passes(dir, R"(
import numpy as np
groups = np.load("w.npy").reshape(-1, 32)
scale = np.take_along_axis(groups, abs(groups).argmax(1)[:, None], 1) / np.float32(-8)
weights = (np.minimum(15, (groups * (1 / scale) + np.float32(8.5)).astype(int)) - 8) * scale.astype("f2").astype("f8")
expected, y = np.load("x.npy") @ weights.reshape(21, 96).T, np.load("out/y.npy")
assert y.shape == (3, 21) and y.dtype == "f4" and abs(y - expected).max() < 1e-5 * abs(expected).max()
)"));

  const ChildResult mismatched = run_on_files({"run", "linear_q4:m=3,n=22,k=96"});
  EXPECT_EQ(mismatched.exit_code, 2);
  EXPECT_THAT(mismatched.err, HasSubstr("--input weight has the shape 21x96"));
  EXPECT_THAT(run_on_files({"run", "silu"}).err, HasSubstr("no tensor named 'weight'"));
  const std::string y = dir / "out/y.npy";
  EXPECT_THAT(run_archtune({"run", "linear", "--input", inputs[1], "--input", "weight=" + y}).err,
              HasSubstr("weight as n by k"));
  EXPECT_THAT(run_archtune({"run", "silu", "--input", "x=" + y, "--output-dir", dir / "out"}).err,
              HasSubstr("would overwrite this input"));
}

TEST(Run, NoOutputReplacesAFileOfAnotherKind) {
  const ScratchDir dir;
  const std::string profile = source_path("examples/profiles/lavapipe.json"),
                    text = R"({"format": "archtune-kernel"})";
  const std::string file = dir.write("mine.json", text);
  for (std::vector<std::string> command :
       std::vector<std::vector<std::string>>{{"probe", "-o"},
                                             {"run", "silu:shape=4", "-o"},
                                             {"tune", "silu:shape=4", "-o"},
                                             {"tune", "silu:shape=4", "--export-header"},
                                             {"tune", "silu:shape=4", "--export-cache"},
                                             {"tune", "--replay", "cache.json", "-o"},
                                             {"report", profile, "-o"},
                                             {"compare", profile, profile, "-o"}}) {
    command.push_back(file);
    const ChildResult result = run_archtune(command);
    EXPECT_EQ(result.exit_code, 2) << command[0];
    EXPECT_THAT(result.err, HasSubstr("of another kind"));
  }
  EXPECT_EQ(read_file(file, kMiB), text);
  const std::string empty = dir.write("empty.json", "");
  for (int run = 0; run < 2; ++run) EXPECT_EQ(run_archtune({"report", profile, "-o", empty}).exit_code, 0);
}

TEST(Run, WhatCannotFitTheDeviceIsRefusedAsInput) {
  const Variables small = layer_variables({.limits = {{"heapSize", 32 * kMiB}}});
  for (const char* workload : {"linear:m=1,n=30000,k=30000", "ffn_q4:m=1,dim=4096,hidden=14336,layers=32",
                               "add:shape=4000000", "silu:shape=1000000000"}) {
    const ChildResult result = run_archtune({"run", workload}, small);
    EXPECT_EQ(result.exit_code, 2) << result;
    EXPECT_THAT(result.err, ::testing::AllOf(HasSubstr(workload), HasSubstr("Use smaller sizes")));
  }
}

TEST(Run, EveryOpWorksAsAWorkload) {
  const ChildResult ran = run_archtune(
      {"run", "--once", "--check", "--dim", "m=3", "linear:m=1:8,n=9,k=33,dtype=f16",
       "matmul:batch=2,m=3,n=5,k=7", "conv2d:size=9,cin=3,cout=5,kernel=3,stride=2",
       "conv2d:size=6,cin=8,cout=8,kernel=3,groups=8", "ffn_q4:dim=32,hidden=64,layers=2", "add:shape=3x5",
       "silu:shape=7", "softmax:shape=3x130", "rms_norm:shape=2x3x9", "layer_norm:shape=5x64",
       "transpose:shape=5x18", "copy_offset:shape=8x9,box=3x5,from=1x2,to=4x3"});
  EXPECT_EQ(ran.exit_code, 0) << ran;
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("(check passed.*){12}"));
  EXPECT_THAT(ran.out, HasSubstr("linear:m=3,n=9"));
}

TEST(Run, AFailedCheckExitsWithOne) {
  const ScratchDir dir;
  // Under math=f16 these weights are past fp16's range.
  ASSERT_TRUE(python_passes(dir, "import numpy as np; np.save('w.npy', np.full((4, 8), 1e6, 'f4'))"));
  const ChildResult ran = run_archtune({"run", "linear:m=1,math=f16", "--check", "--input",
                                        "weight=" + (dir / "w.npy").string(), "-o", dir / "r.json"});
  EXPECT_EQ(load_results(dir / "r.json").metrics.begin()->second.time.status, Status::failed);
  EXPECT_TRUE(obeys_schema(read_file(dir / "r.json", kMiB), "results"));
  EXPECT_THAT(run_archtune({"report", dir / "r.json"}).out, HasSubstr("wrong"));
  EXPECT_EQ(ran.exit_code, 1) << ran;
  EXPECT_THAT(ran.out, HasSubstr("check FAILED"));
}

TEST(Devices, AreListedAndChosenByNameOrIndex) {
  EXPECT_THAT(run_archtune({"devices"}).out, HasSubstr("(default)"));
  EXPECT_THAT(run_archtune({"devices", "--json"}).out, HasSubstr("\"max_group_threads\""));
  EXPECT_EQ(run_archtune({"run", "silu:shape=4", "--once", "-d", "LLVMpipe"}).exit_code, 0);
  const ChildResult absent = run_archtune({"run", "silu:shape=4", "-d", "7"});
  EXPECT_EQ(absent.exit_code, 3);
  EXPECT_THAT(absent.err, HasSubstr("0: llvmpipe"));
}

TEST(Devices, WithNoDriverItSaysWhatToInstall) {
  for (const char* command : {"devices", "probe"}) {
    const ChildResult result =
        run_archtune({command}, {{"VK_DRIVER_FILES", "/absent.json"}, {"VK_ICD_FILENAMES", "/absent.json"}});
    EXPECT_EQ(result.exit_code, 3) << result;
    EXPECT_THAT(result.err, HasSubstr("mesa-vulkan-drivers"));
  }
}

TEST(Usage, MistakesExitWithTwo) {
  EXPECT_EQ(run_archtune({}).exit_code, 2);
  EXPECT_EQ(run_archtune({"run"}).exit_code, 2);
  EXPECT_EQ(run_archtune({"run", "silu:shape=4", "--storage", "disk"}).exit_code, 2);
  EXPECT_THAT(run_archtune({"run", "--help"}).out, HasSubstr("copy_offset"));
}

TEST(Example, TheLibraryExampleRuns) {
  const ChildResult result = Child({built_program("int4_linear")}).wait();
  EXPECT_EQ(result.exit_code, 0) << result;
  EXPECT_THAT(result.out, HasSubstr("y is 7x128"));
}

}  // namespace
}  // namespace archtune::testing
