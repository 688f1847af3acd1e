// The contest's decisions, on a simulated kernel whose true times are known.
#include "tuner/trials/contest.h"

#include <atomic>
#include <fstream>
#include <future>
#include <random>
#include <thread>

#include "support/error.h"
#include "support/files.h"
#include "tests/harness/scratch.h"

namespace archtune::testing {
namespace {
using ::testing::HasSubstr;

class Simulated : public Subject {
 public:
  /// Of the parameter `p`, which counts the settings from 0.
  std::function<double(int64_t)> seconds = [](int64_t p) {
    return 1 + 0.04 * static_cast<double>(std::abs(p - 30));
  };
  std::function<std::string(int64_t, int runs)> fault = [](int64_t, int) { return ""; };
  std::function<void(int64_t)> while_compiling = [](int64_t) {};
  /// Off, the order of trials follows from the seed alone.
  bool compile_while_timing = true;
  size_t settings = 40;
  double noise = 0;
  /// Each call to `time` is slower than the last by this share of the first.
  double slowing = 0;
  int set_ups = 0;
  std::atomic<int> compiles = 0;
  std::vector<std::string> warnings;

  ContestResult run(const std::filesystem::path& dir, int64_t trials, uint64_t seed = 0,
                    const std::string& version = "v1") {
    Axis axis{"p"};
    while (axis.values.size() < settings) axis.values.push_back(static_cast<double>(axis.values.size()));
    const ChoiceSpace space({{"k", {axis}, [](auto) { return true; }}});
    TrialLog log(dir, "subject", version);
    random_.seed(seed);
    return run_contest(*this, space, log,
                       {.default_choice = choice(0),
                        .start = {.seed = seed},
                        .trials = trials,
                        .compile_while_timing = compile_while_timing},
                       {.warn = [&](std::string_view message) { warnings.emplace_back(message); }});
  }

  static KernelChoice choice(int64_t p) { return {"k", {{"p", p}}}; }

 private:
  struct Candidate : Contender {
    Candidate(Simulated& subject, int64_t value) : owner(subject), p(value) {}
    std::string find_fault(int runs) override { return owner.fault(p, runs); }
    void record(Commands&, int64_t) override {}
    Simulated& owner;
    int64_t p;
  };

  void set_up() override { ++set_ups; }
  void idle() override { std::this_thread::yield(); }
  std::unique_ptr<Contender> compile(const KernelChoice& wanted) override {
    ++compiles;
    while_compiling(wanted.parameters.at("p"));
    return std::make_unique<Candidate>(*this, wanted.parameters.at("p"));
  }
  std::vector<Timing> time(std::span<Contender* const> contenders, const TimingOptions& options) override {
    speed_ += slowing;
    std::vector<Timing> timings;
    for (Contender* contender : contenders) {
      std::vector<double> samples(options.max_samples);
      for (double& sample : samples) {
        sample = seconds(static_cast<Candidate*>(contender)->p) * speed_ *
                 (1 + noise * std::normal_distribution()(random_));
      }
      timings.push_back({median(samples), median_interval(samples)});
    }
    return timings;
  }

  std::mt19937_64 random_;
  double speed_ = 1;
};

std::filesystem::path only_file(const ScratchDir& dir) {
  return std::filesystem::directory_iterator(dir.path())->path();
}

TEST(Contest, TheWinnerDoesNotDependOnTheOrderWhileTheGpuSlowsBy30Percent) {
  for (uint64_t seed = 0; seed < 10; ++seed) {
    Simulated gpu;
    gpu.slowing = 0.3 / 50;
    EXPECT_EQ(gpu.run("", 40, seed).verdict->winner, Simulated::choice(30)) << seed;
  }
}

TEST(Contest, TheDefaultKeepsATieUnder8PercentNoise) {
  int kept = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    Simulated gpu;
    gpu.seconds = [](int64_t) { return 1; };
    gpu.noise = 0.08;
    gpu.compile_while_timing = false;
    kept += gpu.run("", 20, seed).verdict->winner == Simulated::choice(0) ? 1 : 0;
  }
  EXPECT_EQ(kept, 50);
}

TEST(Contest, ASpaceThatIsTriedWholeCompilesAtOnce) {
  Simulated gpu;
  gpu.settings = 2;
  std::promise<void> second_began;
  bool overlapped = false;
  gpu.while_compiling = [&](int64_t p) {
    if (p == 1) return second_began.set_value();
    overlapped = second_began.get_future().wait_for(std::chrono::seconds(20)) == std::future_status::ready;
  };
  EXPECT_EQ(gpu.run("", 2).trials.size(), 2);
  EXPECT_TRUE(overlapped);
}

TEST(Contest, ASlowCompileHoldsUpNoOtherTrial) {
  Simulated gpu;
  std::promise<void> others_judged;
  std::atomic<int64_t> straggler = 0;
  gpu.while_compiling = [&](int64_t p) {
    int64_t none = 0;
    if (p != 0 && straggler.compare_exchange_strong(none, p))
      others_judged.get_future().wait_for(std::chrono::seconds(20));
  };
  int judged = 0;
  gpu.fault = [&](int64_t, int) {
    if (++judged == 10) others_judged.set_value();
    return "";
  };
  const ContestResult result = gpu.run("", 40);
  ASSERT_EQ(result.trials.size(), 40);
  EXPECT_EQ(result.trials[0].choice, Simulated::choice(0));
  EXPECT_GE(
      std::ranges::find(result.trials, Simulated::choice(straggler), &Trial::choice) - result.trials.begin(),
      10);
  EXPECT_EQ(result.verdict->winner, Simulated::choice(30));
}

TEST(Contest, AWinnerThatFailsItsLongerCheckGivesWayToTheNext) {
  Simulated gpu;
  gpu.fault = [](int64_t p, int runs) { return (p == 30 && runs >= 35) || p == 29 ? "off" : ""; };
  const ContestResult result = gpu.run("", 40);
  EXPECT_EQ(result.verdict->winner, Simulated::choice(31));
  EXPECT_EQ(std::ranges::count(result.trials, TrialStatus::wrong, &Trial::status), 2);
}

TEST(Contest, ARepeatRunsNothingAndALargerBudgetGoesOn) {
  const ScratchDir dir;
  const ContestResult first = Simulated().run(dir.path(), 12);
  Simulated again;
  EXPECT_EQ(again.run(dir.path(), 12).verdict->winner, first.verdict->winner);
  EXPECT_EQ(again.set_ups + again.compiles, 0);
  EXPECT_EQ(again.run(dir.path(), 20).trials.size(), 20);
  // Eight new ones, and the finalists among the old.
  EXPECT_LE(again.compiles, 8 + 5);
}

TEST(Contest, ALostDeviceKeepsTheResultsAndSkipsTheCulpritNextTime) {
  const ScratchDir dir;
  Simulated gpu;
  int checks = 0;
  gpu.fault = [&](int64_t, int) -> std::string {
    if (++checks == 20) throw DeviceLost("lost");
    return "";
  };
  EXPECT_THROW(gpu.run(dir.path(), 30), DeviceLost);
  const TrialLog log(dir.path(), "subject", "v1");
  EXPECT_EQ(std::ranges::count(log.trials(), TrialStatus::timed, &Trial::status), 19);
  EXPECT_THAT(log.suspects(), ::testing::IsEmpty());

  const ContestResult result = gpu.run(dir.path(), 30);
  EXPECT_EQ(result.trials.size(), 30);
  EXPECT_EQ(result.trials[19].status, TrialStatus::fatal);
}

TEST(Contest, ATrialThatNeverEndedIsTriedAloneAndOnlyThenGivenUp) {
  const ScratchDir dir;
  const TrialLog killed(dir.path(), "subject", "v1");
  killed.note_start(Simulated::choice(30), false);
  killed.note_start(Simulated::choice(31), false);
  killed.note_start(Simulated::choice(31), true);
  Simulated gpu;
  gpu.fault = [](int64_t p, int) {
    EXPECT_NE(p, 31);
    return "";
  };
  const ContestResult result = gpu.run(dir.path(), 40);
  EXPECT_EQ(result.verdict->winner, Simulated::choice(30));
  EXPECT_EQ(result.trials[0].choice, Simulated::choice(31));
  EXPECT_EQ(result.trials[0].status, TrialStatus::fatal);
}

TEST(Contest, AStaleWinnerIsOnlyAStartingPoint) {
  const ScratchDir dir;
  Simulated().run(dir.path(), 40);
  Simulated edited;
  // Otherwise trials are timed in whatever order they finish compiling.
  edited.compile_while_timing = false;
  edited.seconds = [](int64_t p) { return 1 + static_cast<double>(std::abs(p - 5)); };
  const ContestResult result = edited.run(dir.path(), 40, 0, "v2");
  EXPECT_THAT(edited.warnings, ::testing::ElementsAre(HasSubstr("stale")));
  EXPECT_EQ(result.trials[1].choice, Simulated::choice(30));
  EXPECT_EQ(result.verdict->winner, Simulated::choice(5));
}

TEST(Contest, ALogThatIsEmptyCutShortOrDamagedCostsOnlyItsLostLines) {
  const ScratchDir dir;
  Simulated().run(dir.path(), 40);
  const std::string whole = read_file(only_file(dir), 1 << 20);
  std::string flipped = whole;
  for (size_t at = 50; at < flipped.size(); at += 333) flipped[at] ^= 1;
  for (const std::string& text : {std::string(), whole.substr(0, whole.size() / 2 + 7), flipped}) {
    std::ofstream(only_file(dir), std::ios::binary) << text;
    Simulated gpu;
    const ContestResult result = gpu.run(dir.path(), 40);
    EXPECT_EQ(result.verdict->winner, Simulated::choice(30));
    EXPECT_EQ(TrialLog(dir.path(), "subject", "v1").trials().size(), 40);
    for (const Trial& trial : result.trials)
      EXPECT_NEAR(trial.seconds, gpu.seconds(trial.choice.parameters.at("p")), 1e-9);
  }
}

TEST(Journal, TwoWritersLoseNothing) {
  const ScratchDir dir;
  const auto write = [&](const std::string& name) {
    for (int line = 0; line < 300; ++line) Journal(dir / "shared.log").append({name, "a\tb\n", ""});
  };
  std::thread other(write, "other");
  write("this");
  other.join();
  const auto records = Journal(dir / "shared.log").read();
  EXPECT_EQ(records.size(), 600);
  EXPECT_EQ(std::ranges::count(records, Journal::Record{"other", "a b ", ""}), 300);
}

}  // namespace
}  // namespace archtune::testing
