#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cmath>
#include <set>

#include "support/error.h"
#include "tests/harness/child.h"
#include "tests/harness/python.h"
#include "tuner/replay.h"
#include "tuner/trials/choice_space.h"

namespace archtune::testing {
namespace {

/// `axes` parameters of 1 to 10 each; the time is least where all are 7.
struct Bowl {
  explicit Bowl(size_t axes)
      : space({{"bowl", numbered_axes(axes), [](std::span<const int64_t>) { return true; }}}) {}

  static std::vector<Axis> numbered_axes(size_t count) {
    std::vector<Axis> axes;
    while (axes.size() < count)
      axes.push_back({"p" + std::to_string(axes.size()), {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}});
    return axes;
  }

  double seconds(size_t setting) const {
    double time = 1;
    for (const auto level : space.settings().levels(setting).subspan(1))
      time += 0.05 * (level - 6) * (level - 6);
    return time;
  }

  double best_after(int trials, const SearchStart& start) const {
    Search search(space.settings(), start);
    for (int trial = 0; trial < trials; ++trial) {
      const size_t setting = search.ask().value();
      search.tell(setting, seconds(setting));
    }
    return seconds(search.ranking().at(0));
  }

  ChoiceSpace space;
};

TEST(Search, OffersEverySettingOnceThoughManyAreOutAndSomeFail) {
  const Bowl bowl(2);
  Search search(bowl.space.settings(), {.first = {42}});
  std::vector<size_t> asked;
  while (const auto setting = search.ask()) {
    asked.push_back(*setting);
    if (asked.size() < 8) continue;
    const size_t told = asked[asked.size() - 8];
    search.tell(told, told % 3 == 0 ? std::nullopt : std::optional(bowl.seconds(told)));
  }
  EXPECT_EQ(asked.front(), 42);
  EXPECT_EQ(asked.size(), 100);
  EXPECT_EQ(std::set(asked.begin(), asked.end()).size(), 100);
}

TEST(Search, SearchesAMillionSettingsInLittleMemoryAndBeatsChance) {
  const auto peak_bytes = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss * 1024;
  };
  const int64_t before = peak_bytes();
  const Bowl bowl(6);
  ASSERT_EQ(bowl.space.size(), 1'000'000);
  EXPECT_LE(bowl.best_after(100, {}), 1.1);
  EXPECT_GT(bowl.best_after(100, {.strategy = Strategy::random}), 1.2);
  EXPECT_LT(peak_bytes() - before, 500'000'000);
}

TEST(Search, StartsFromTheModelAndRecoversFromAWrongOne) {
  const Bowl bowl(3);
  SearchStart right, wrong;
  for (size_t setting = 0; setting < bowl.space.size(); ++setting) {
    right.predicted.push_back(5 * bowl.seconds(setting));
    wrong.predicted.push_back(bowl.seconds(bowl.space.size() - 1 - setting));
  }
  EXPECT_EQ(bowl.best_after(1, right), 1);
  EXPECT_GT(bowl.best_after(1, wrong), 2);
  EXPECT_LE(bowl.best_after(40, wrong), 1.05);
}

TEST(ChoiceSpace, NumbersTheValidChoicesOfEachVariant) {
  const ChoiceSpace space(
      {{"tiled", {{"m", {8, 2, 4}}, {"n", {1, 2}}}, [](auto values) { return values[0] * values[1] <= 8; }},
       {"plain", {}, [](auto) { return true; }}});
  ASSERT_EQ(space.size(), 6);
  for (size_t setting = 0; setting < space.size(); ++setting)
    EXPECT_EQ(space.find(space.choice(setting)), setting);
  EXPECT_EQ(space.choice(5).text(), "plain");
  EXPECT_FALSE(space.find({"tiled", {{"m", 8}, {"n", 2}}}));
  EXPECT_FALSE(space.find({"tiled", {{"m", 3}, {"n", 1}}}));
  EXPECT_FALSE(space.find({"tiled", {{"m", 2}}}));
  EXPECT_THAT([] { Bowl(8); }, throws_with<InputError>("1e+08 combinations"));
}

double mean_score(const std::vector<MeasuredSpace>& spaces, int trials, int seeds) {
  double sum = 0;
  for (const MeasuredSpace& space : spaces) {
    for (uint64_t seed = 0; std::cmp_less(seed, seeds); ++seed)
      sum += replay(space, trials, {.seed = seed}).score();
  }
  return sum / seeds / static_cast<double>(spaces.size());
}

TEST(Replay, NeedsFewerTrialsThanKernelTunerOnItsOwnSpaces) {
  const auto folder = test_data("tuning-spaces");
  if (!folder) GTEST_SKIP() << "no ARCHTUNE_TEST_DATA";
  std::vector<MeasuredSpace> convolutions;
  for (const char* gpu : {"A100", "MI250X", "W7800"}) {
    convolutions.push_back(load_kernel_tuner_cache(*folder / fmt::format("convolution-{}.json.gz", gpu)));
    EXPECT_EQ(convolutions.back().space.size(), 4362);
  }
  EXPECT_GE(mean_score(convolutions, 90, 20), 0.90);
  EXPECT_GE(mean_score(convolutions, 125, 20), 0.95);
  EXPECT_GE(mean_score({load_kernel_tuner_cache(*folder / "dedispersion-MI250X.json.gz")}, 100, 20), 0.97);
}

// As Kernel Tuner leaves a cache when it is interrupted: without the closing braces.
constexpr std::string_view kOpenCache =
    R"({"device_name": "GPU", "tune_params_keys": ["block", "type"], "cache": {
"64,float": {"times": [1, 9], "time": 5.5},
"8,float": {"time": 2, "metrics": {"time": 0.1}},
"8,half": {"time": "RuntimeFailedConfig"},
"64,half": {"time": 1e+20},)";

TEST(Replay, WritesItsResultFromAnUnfinishedCacheWithNoDriver) {
  const ScratchDir dir;
  const ChildResult result =
      run_archtune({"tune", "--replay", dir.write("cache.json", kOpenCache), "-o", "-"},
                   {{"VK_DRIVER_FILES", "none"}, {"VK_ICD_FILENAMES", "none"}});
  ASSERT_EQ(result.exit_code, 0) << result;
  EXPECT_TRUE(obeys_schema(result.out, "replay"));
  for (const char* part : {R"("best_time": 0.002)", R"("trials": 4)", R"({"block": "8", "type": "float"})"}) {
    EXPECT_THAT(result.out, ::testing::HasSubstr(part));
  }
}

TEST(Replay, RefusesWhatIsNoCache) {
  const ScratchDir dir;
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "not JSON"},
      {std::string(kOpenCache.substr(0, 110)), "cut short"},
      {R"({"format": "archtune-plan"})", "no tune_params_keys"},
      {R"({"tune_params_keys": ["a"], "cache": {"1": {"time": "failed"}}})", "no entry has a time"},
      {R"({"tune_params_keys": ["a"], "cache": {"1": {"time": 1}, "1,2": {}}})",
       "'1,2' does not have 1 values"},
      {std::string(100, '['), "nests deeper"},
      {"\x1f\x8b\x08\x01garbage that is not deflate", "cut short"}};
  for (const auto& [text, cause] : cases) {
    const auto path = dir.write("bad.json", text);
    EXPECT_THAT([&] { load_kernel_tuner_cache(path); }, throws_with<InputError>(cause));
  }
}

}  // namespace
}  // namespace archtune::testing
