#include <csignal>
#include <thread>

#include "formats/plan.h"
#include "support/numbers.h"
#include "tests/harness/child.h"
#include "tests/harness/layer.h"

namespace archtune::testing {
namespace {
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// `archtune tune` on a kernel with 24 settings, where the layer picks a culprit.
class SupervisedTune : public ::testing::Test {
 protected:
  SupervisedTune() {
    dir.write("double.comp", R"(#version 450
      layout(local_size_x = GROUP_X) in;
      layout(binding = 0) readonly buffer X { float x[]; };
      layout(binding = 1) writeonly buffer Y { float y[]; };
      void main() { if (gl_GlobalInvocationID.x < N) y[gl_GlobalInvocationID.x] = 2 * x[gl_GlobalInvocationID.x]; })");
    dir.write("kernel.json", R"json({"format": "archtune-kernel", "version": 1, "source": "double.comp",
      "sizes": {"N": 256},
      "parameters": {"GROUP_X": [1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24]},
      "group": ["GROUP_X"], "grid": ["ceil(N / GROUP_X)"],
      "bindings": [{"name": "x", "access": "read",  "shape": ["N"]}, {"name": "y", "access": "write", "shape": ["N"]}]})json");
  }

  std::vector<std::string> command(const std::string& hang_seconds = "60") const {
    return {built_program("archtune"), "tune",           dir / "kernel.json", "--exhaustive", "-o",
            dir / "plan.json",         "--hang-timeout", hang_seconds};
  }

  Variables striking(Fault fault, int64_t nth = 20) const {
    Variables variables =
        layer_variables({.fault = fault, .culprit = {.nth = nth, .remembered_in = dir / "culprit"}});
    variables["ARCHTUNE_CACHE_DIR"] = dir / "cache";
    return variables;
  }

  void expect_finished_without_culprit(const ChildResult& result, const std::string& cause) const {
    ASSERT_EQ(result.exit_code, 0) << result;
    EXPECT_THAT(result.err, HasSubstr(cause));
    const size_t listed = result.out.find("skipped, fatal");
    EXPECT_NE(listed, std::string::npos) << result;
    EXPECT_EQ(listed, result.out.rfind("skipped,")) << "one culprit only\n" << result;
    EXPECT_EQ(load_plan(dir / "plan.json").workloads.begin()->second.trials, 24);
  }

  /// Waits until the worker is inside the call that never returns.
  void await_freeze() const {
    const Stopwatch watch;
    while (!std::filesystem::exists(dir / "culprit") && watch.seconds() < 60) {
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

  const ScratchDir dir;
};

TEST_F(SupervisedTune, GoesOnAfterALostDevice) {
  expect_finished_without_culprit(Child(command(), striking(Fault::device_lost)).wait(), "was lost");
}

TEST_F(SupervisedTune, GoesOnAfterAHang) {
  expect_finished_without_culprit(Child(command(), striking(Fault::hang)).wait(), "hung");
}

TEST_F(SupervisedTune, GoesOnAfterACrash) {
  expect_finished_without_culprit(Child(command(), striking(Fault::crash)).wait(), "crashed");
}

TEST_F(SupervisedTune, GoesOnAfterACrashInTheCompiler) {
  expect_finished_without_culprit(Child(command(), striking(Fault::crash_compiling)).wait(), "crashed");
}

TEST_F(SupervisedTune, GoesOnAfterACallThatNeverReturns) {
  expect_finished_without_culprit(Child(command("1"), striking(Fault::freeze_compiling)).wait(),
                                  "did not return");
}

TEST_F(SupervisedTune, InProcessTheCrashIsTheCommands) {
  std::vector<std::string> words = command();
  words.emplace_back("--in-process");
  EXPECT_EQ(Child(words, striking(Fault::crash, 4)).wait().exit_code, 128 + SIGSEGV);
}

TEST_F(SupervisedTune, ADeviceThatAlwaysFailsEndsWithExitCodeThree) {
  const ChildResult result = Child(command(), layer_variables({.fault = Fault::device_lost})).wait();
  EXPECT_EQ(result.exit_code, 3) << result;
  EXPECT_THAT(result.err, HasSubstr("was lost"));
  EXPECT_FALSE(std::filesystem::exists(dir / "plan.json"));
}

TEST_F(SupervisedTune, ASecondCtrlCEndsAFrozenWorker) {
  Child child(command(), striking(Fault::freeze_compiling, 4));
  await_freeze();
  child.signal(SIGINT);
  std::this_thread::sleep_for(std::chrono::seconds(1));
  child.signal(SIGINT);
  const ChildResult result = child.wait();
  EXPECT_GT(result.exit_code, 128);
  EXPECT_THAT(result.err, AllOf(Not(HasSubstr("crashed")), Not(HasSubstr("did not return"))));
}

}  // namespace
}  // namespace archtune::testing
