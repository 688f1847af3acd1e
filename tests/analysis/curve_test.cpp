#include <algorithm>
#include <cmath>
#include <fstream>
#include <random>

#include "probe/sweep.h"
#include "support/numbers.h"
#include "tests/harness/scratch.h"

namespace archtune::testing {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;

/// A latency by size with planted steps, 2% noise, one outlier in 25, and a drift of 5% over 100 readings.
class NoisyStaircase {
 public:
  NoisyStaircase(uint32_t seed, int steps) : random_(seed) {
    for (double size = 256; std::ssize(sizes) < steps;) {
      sizes.push_back(size *= 10 + 30 * uniform());
      rises_.push_back(1.5 + 3 * uniform());
    }
  }

  double operator()(int64_t x) {
    double y = 1 + 0.0005 * readings++;
    for (size_t step = 0; step < sizes.size(); ++step)
      y *= std::lerp(1.0, rises_[step], std::clamp(0.5 + 4 * std::log(x / sizes[step]), 0.0, 1.0));
    // Sums of uniform numbers, since std::normal_distribution differs between libraries.
    y *= 1 + 0.04 * (uniform() + uniform() + uniform() - 1.5);
    return uniform() < 0.04 ? y * (1.5 + 3 * uniform()) : y;
  }

  std::vector<CurvePoint> swept() {
    std::vector<CurvePoint> points;
    sweep_steps({.from = 512, .to = 256 * kMiB, .measure = std::ref(*this), .resolution = 1.05}, points);
    return points;
  }

  std::vector<double> sizes;
  int readings = 0;

 private:
  double uniform() { return random_() / 4294967296.0; }
  std::mt19937 random_;
  std::vector<double> rises_;
};

std::vector<CurveStep> confirmed_steps(const std::vector<CurvePoint>& points) {
  std::vector<CurveStep> steps = find_steps(points);
  std::erase_if(steps, [](const CurveStep& step) { return !step.confirmed; });
  return steps;
}

auto step_near(double x, double share) { return Field(&CurveStep::x, DoubleNear(x, share * x)); }

TEST(Steps, PlantedOnesAreFoundThroughNoiseOutliersAndDrift) {
  constexpr uint32_t kCurves = 1000;
  const auto found = [](const CurveStep& step, double size) {
    return std::abs(step.x / size - 1) < 0.1 && step.bracket.overlaps({size, size});
  };
  std::vector<uint32_t> misread;
  for (uint32_t seed = 1; seed <= kCurves; ++seed) {
    NoisyStaircase curve(seed, 1 + seed % 3);
    if (!std::ranges::equal(confirmed_steps(curve.swept()), curve.sizes, found)) misread.push_back(seed);
    // Step by step, this resolution would take 270.
    EXPECT_LT(curve.readings, 90) << seed;
  }
  // Now and then two outliers fall side by side on a step.
  EXPECT_THAT(misread, ::testing::SizeIs(::testing::Le(kCurves / 100)));
  RecordProperty("misread", static_cast<int>(misread.size()));
}

TEST(Steps, AFlatCurveHasNoneAndItsSweepEndsSoon) {
  for (uint32_t seed = 1; seed <= 1000; ++seed) {
    NoisyStaircase curve(seed, 0);
    EXPECT_THAT(confirmed_steps(curve.swept()), IsEmpty()) << seed;
    EXPECT_LT(curve.readings, 45) << seed;
  }
}

TEST(Steps, OneCountsOnlyOnceAPlateauIsSeenBeyond) {
  std::vector<CurvePoint> points{{1, 10}, {2, 10}, {4, 10}, {8, 30}};
  EXPECT_THAT(find_steps(points), ElementsAre(Field(&CurveStep::confirmed, false)));
  points.push_back({16, 30});
  EXPECT_THAT(find_steps(points), ElementsAre(Field(&CurveStep::confirmed, true)));
}

TEST(Steps, TooFewPointsGiveNothing) {
  for (const std::vector<CurvePoint>& points : {std::vector<CurvePoint>{}, {{4, 1}}, {{4, 1}, {4, 9}}}) {
    EXPECT_THAT(find_steps(points), IsEmpty());
    EXPECT_FALSE(find_knee(points, 1.5));
    EXPECT_FALSE(find_jump(points));
  }
}

TEST(Steps, AnH100HasThreeThoughTwoAreClose) {
  // Measured, in KiB and nanoseconds.
  const std::vector<CurvePoint> points{
      {8, 25.5},    {64, 25.7},   {128, 26.8},  {181, 27.0},  {197, 66.3},  {215, 91.5},  {235, 110},
      {256, 103},   {279, 132},   {304, 146},   {512, 146},   {2048, 144},  {16384, 146}, {19484, 147},
      {21247, 176}, {23170, 181}, {25268, 167}, {27554, 228}, {30048, 249}, {32768, 254}, {35734, 273},
      {38968, 273}, {46341, 274}, {50535, 299}, {55109, 336}, {65536, 354}, {131072, 355}};
  EXPECT_THAT(confirmed_steps(points),
              ElementsAre(step_near(220, 0.1), step_near(25 * 1024, 0.1), step_near(50 * 1024, 0.1)));
}

TEST(Steps, ArchProbesAdrenoCurveHasOneCandidateKnee) {
  const auto path = test_data("archprobe-adreno640/BufferCacheHierarchyPChase.csv");
  if (!path) GTEST_SKIP() << "ARCHTUNE_TEST_DATA is not set";
  std::ifstream file(*path);
  std::string header;
  std::getline(file, header);
  std::vector<CurvePoint> points;
  double range = 0, stride = 0, steps = 0, microseconds = 0;
  for (char comma = 0; file >> range >> comma >> stride >> comma >> steps >> comma >> microseconds;) {
    // The other rows are its search for the line size, and its calibration.
    if (stride == 16 && steps == 65536) points.push_back({range, microseconds});
  }
  ASSERT_GT(points.size(), 8000U);
  const std::vector<CurveStep> found = find_steps(points);
  EXPECT_THAT(found, ElementsAre(AllOf(step_near(128 * kKiB, 0.1), Field(&CurveStep::confirmed, false))));
}

TEST(Knee, IsExactForAnyCountOfCoresInFewReadings) {
  for (const int64_t cores : {1, 2, 3, 46, 132, 304, 1024}) {
    std::vector<CurvePoint> points;
    const auto knee = sweep_to_knee(
        {.to = 4096, .measure = [&](int64_t groups) { return 0.02 + ceil_div(groups, cores); }}, 1.5, points);
    EXPECT_EQ(knee, (Interval{1.0 * cores, cores + 1.0}));
    EXPECT_LT(points.size(), 25U);
  }
}

TEST(Knee, IsFoundInThreeBatchesThoughOnlyTheLastCoarsePointShowsIt) {
  int batches = 0;
  std::vector<CurvePoint> points;
  const Sweep sweep{.from = 12,
                    .to = 384,
                    .measure = [](int64_t live) { return live <= 251 ? 1 : 1.025 + 0.004 * (live - 251); },
                    .batch = 16,
                    .prepare = [&](std::span<const int64_t>) { ++batches; }};
  EXPECT_EQ(sweep_to_knee(sweep, 1.015, points), (Interval{251, 252}));
  EXPECT_EQ(batches, 3);
}

TEST(Knee, IsNotAnOutlier) {
  EXPECT_FALSE(find_knee({{{1, 10}, {2, 10}, {4, 50}, {8, 10}, {16, 10}, {32, 40}}}, 1.5));
}

TEST(Jump, MustBeSuddenAndConfirmed) {
  EXPECT_EQ(find_jump({{{16, 37}, {32, 37}, {64, 42}, {128, 42}, {256, 76}, {512, 73}}}),
            (Interval{128, 256}));
  EXPECT_FALSE(find_jump({{{16, 37}, {32, 37}, {64, 38}, {128, 76}}}));
  EXPECT_FALSE(find_jump({{{1, 10}, {2, 12}, {4, 14}, {8, 17}, {16, 20}, {32, 24}}}));
  EXPECT_FALSE(find_jump({{{1, 10}, {2, 10}, {4, 10.5}, {8, 10.5}}}));
}

TEST(Sweeps, APeakIsOneThatDoublingTheWorkDoesNotRaise) {
  // 132 cores that each run 8 groups at once, and a dispatch that costs a tenth of a group.
  Sweep sweep{.from = 132, .to = 65535, .measure = [](int64_t groups) {
                return (0.1 + ceil_div(groups, 132 * 8)) / groups;
              }};
  const int64_t full = sweep_to_floor(sweep).value();
  EXPECT_GT(sweep.measure(2 * full), 0.97 * sweep.measure(full));
  EXPECT_LT(sweep.measure(full), 1.05 / (132 * 8));
  sweep.to = 1000;
  EXPECT_FALSE(sweep_to_floor(sweep));
}

TEST(Sweeps, StopWhenTold) {
  std::vector<CurvePoint> points;
  const Sweep sweep{.to = 1 << 20,
                    .measure = [](int64_t x) { return 1.0 * x; },
                    .stop = [&] { return points.size() >= 2; }};
  sweep_steps(sweep, points);
  EXPECT_EQ(points.size(), 2U);
  points.clear();
  EXPECT_FALSE(sweep_to_knee(sweep, 1.5, points));
  EXPECT_EQ(points.size(), 2U);
}

}  // namespace
}  // namespace archtune::testing
