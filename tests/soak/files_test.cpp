// No file is damaged and no finished work lost, whether a command is killed, short of disk or run twice.
#include <sys/mount.h>

#include <csignal>
#include <fstream>
#include <random>
#include <set>
#include <thread>

#include "formats/npy.h"
#include "formats/plan.h"
#include "formats/results.h"
#include "support/error.h"
#include "support/numbers.h"
#include "tests/harness/child.h"

namespace archtune::testing {
namespace {
namespace fs = std::filesystem;

constexpr const char* kEarlierWorkload = "silu:shape=3x5";

class Files : public ::testing::Test {
 protected:
  /// Probe, tune and run, in turn by `index`. `size` makes the workload a new one.
  std::vector<std::string> command(int index, int size) const {
    const std::string program = built_program("archtune"),
                      workload = fmt::format("linear_q4:m=2,n={},k=64", size);
    switch (index % 3) {
      case 0:
        return {program, "probe", "--only", "dispatch,transfer", "--budget", "1", "-o", dir / "profile.json"};
      case 1:
        return {program, "tune", workload, "--trials", "6", "-o", dir / "plan.json"};
      default:
        return {program, "run", workload, "--output-dir", dir.path(), "-o", dir / "results.json"};
    }
  }

  Variables cache() const { return {{"ARCHTUNE_CACHE_DIR", dir / "cache"}}; }

  /// Gives each command an earlier output to lose, and notes how long each takes.
  void run_all_once() {
    for (int index = 0; index < 3; ++index) {
      const Stopwatch watch;
      const ChildResult result = Child(command(index, 8), cache()).wait();
      ASSERT_EQ(result.exit_code, 0) << result;
      seconds[index] = watch.seconds();
    }
    ASSERT_EQ(
        run_archtune({"tune", kEarlierWorkload, "--trials", "2", "-o", dir / "plan.json"}, cache()).exit_code,
        0);
    expect_nothing_lost();
  }

  /// The outputs and stored profiles read, and hold at least what they held at the last call.
  void expect_nothing_lost() {
    std::set<std::string> now;
    EXPECT_NO_THROW({
      load_profile(dir / "profile.json");
      load_results(dir / "results.json");
      load_npy(dir / "y.npy");
      for (const auto& entry : load_plan(dir / "plan.json").workloads) now.insert("plan " + entry.first);
    });
    for (const auto& file : fs::recursive_directory_iterator(dir / "cache")) {
      if (file.path().extension() == ".json") {
        for (const auto& [name, metric] : load_profile(file).metrics) {
          if (metric.status != Status::skipped) now.insert("metric " + name);
        }
      } else if (file.path().extension() == ".log") {
        std::ifstream log(file.path());
        for (std::string line; std::getline(log, line);) {
          EXPECT_EQ(line.find("\tfatal\t"), std::string::npos) << "a sound candidate was blamed";
          if (line.find("\ttimed\t") != std::string::npos) now.insert("trial " + line);
        }
      }
    }
    EXPECT_THAT(now, ::testing::IsSupersetOf(kept));
    kept = now;
  }

  const ScratchDir dir;
  std::array<double, 3> seconds{};
  std::set<std::string> kept;
};

TEST_F(Files, SurviveFiftyKills) {
  ASSERT_NO_FATAL_FAILURE(run_all_once());
  std::mt19937 random(8);
  for (int round = 0, kills = 0; kills < 50; ++round) {
    ASSERT_LT(round, 200);
    Child child(command(round, 12 + round / 6), cache());
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::uniform_real_distribution(0.0, seconds[round % 3])(random)));
    child.signal(SIGKILL);
    const ChildResult result = child.wait();
    EXPECT_THAT(result.exit_code, ::testing::AnyOf(0, 128 + SIGKILL)) << result;
    kills += result.exit_code != 0 ? 1 : 0;
    expect_nothing_lost();
  }
  run_all_once();
}

TEST_F(Files, SurviveTwoWriters) {
  ASSERT_NO_FATAL_FAILURE(run_all_once());
  for (int round = 0; round < 12; ++round) {
    const size_t entries = load_plan(dir / "plan.json").workloads.size();
    // The same workload in even rounds, and two in odd ones.
    Child first(command(round, 100 + 2 * round), cache()),
        second(command(round, 100 + 2 * round + round % 2), cache());
    EXPECT_EQ(first.wait().exit_code, 0);
    EXPECT_EQ(second.wait().exit_code, 0);
    expect_nothing_lost();
    if (round % 3 == 1) {
      EXPECT_EQ(load_plan(dir / "plan.json").workloads.size(), entries + 1 + round % 2);
    }
  }
}

/// The folder is a small file system of its own.
class SmallDisk : public Files {
 protected:
  void SetUp() override {
    if (mount("tmpfs", dir.path().c_str(), "tmpfs", 0, "size=16m") != 0) {
      GTEST_SKIP() << "cannot mount a tmpfs; scripts/checks/soak.sh arranges that";
    }
    run_all_once();
  }
  void TearDown() override { umount2(dir.path().c_str(), MNT_DETACH); }
};

TEST_F(SmallDisk, BeingFullLosesNothingAndIsReported) {
  int round = 0;
  for (const int64_t free_bytes : {0 * kKiB, 4 * kKiB, 16 * kKiB, 64 * kKiB}) {
    for (int index = 0; index < 3; ++index) {
      fs::remove(dir / "filler");
      dir.write("filler", std::string(fs::space(dir.path()).available - free_bytes, 'x'));
      const ChildResult result = Child(command(index, 200 + ++round), cache()).wait();
      EXPECT_THAT(result.exit_code, ::testing::AnyOf(free_bytes > 0 ? 0 : 2, 2)) << result;
      if (result.exit_code != 0) {
        EXPECT_THAT(result.err, ::testing::HasSubstr("No space left"));
      }
      expect_nothing_lost();
    }
  }
  for (const auto& file : fs::recursive_directory_iterator(dir.path()))
    EXPECT_NE(file.path().extension(), ".tmp");
}

TEST_F(SmallDisk, AReadOnlyCacheCostsOnlySpeed) {
  const ScratchDir outside;
  ASSERT_EQ(mount(nullptr, dir.path().c_str(), nullptr, MS_REMOUNT | MS_RDONLY, nullptr), 0);
  for (const std::vector<std::string>& arguments :
       {std::vector<std::string>{"probe", "--only", "dispatch"},
        {"tune", "add:shape=7x9", "--trials", "3", "-o", outside / "plan.json"},
        {"run", "add:shape=7x9", "--plan", outside / "plan.json", "--check"}}) {
    const ChildResult result = run_archtune(arguments, cache());
    EXPECT_EQ(result.exit_code, 0) << result;
  }
}

}  // namespace
}  // namespace archtune::testing
