#include <atomic>
#include <random>

#include "support/error.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/parallel.h"
#include "support/statistics.h"
#include "tests/harness/scratch.h"

namespace archtune::testing {
namespace {
namespace fs = std::filesystem;

TEST(Files, AWriteMakesFoldersFollowsLinksAndLeavesNoTemporary) {
  const ScratchDir dir;
  write_file_atomically(dir / "a/b.json", "one");
  fs::create_symlink(dir / "a/b.json", dir / "link");
  write_file_atomically(dir / "link", "two");
  EXPECT_TRUE(fs::is_symlink(dir / "link"));
  EXPECT_EQ(read_file(dir / "a/b.json", 3), "two");
  EXPECT_EQ(std::distance(fs::directory_iterator(dir / "a"), {}), 1);
}

TEST(Files, ErrorsNameTheFileAndTheCause) {
  const ScratchDir dir;
  EXPECT_THAT([&] { read_file(dir / "absent", 9); }, throws_with<InputError>("absent: cannot read it"));
  EXPECT_THAT([&] { read_file(dir.write("big", "1234"), 3); }, throws_with<InputError>("limit"));
  EXPECT_THAT([] { write_file_atomically("/dev/full", "x"); }, throws_with<InputError>("No space left"));
}

TEST(Statistics, TheMedianIntervalCoversTheTrueMedian) {
  std::mt19937 random(1);
  std::exponential_distribution<> skewed;
  for (const size_t count : {7, 15, 41}) {
    int covered = 0;
    for (int run = 0; run < 1000; ++run) {
      std::vector<double> samples(count);
      for (double& sample : samples) sample = skewed(random);
      covered += median_interval(samples).overlaps({std::log(2), std::log(2)}) ? 1 : 0;
    }
    EXPECT_GE(covered, 940) << count;
    EXPECT_LT(covered, 1000) << count;
  }
  EXPECT_EQ(median({4, 1, 3, 2}), 2.5);
}

TEST(Numbers, QuantitiesTakeTheirUsualPrefix) {
  EXPECT_EQ(format_quantity(14.62e-6, "s"), "14.6 us");
  EXPECT_EQ(format_quantity(3.2e12, "B/s"), "3.20 TB/s");
  EXPECT_EQ(format_quantity(50 * kMiB, "B"), "50.0 MiB");
  EXPECT_EQ(format_quantity(128, "B"), "128 B");
  EXPECT_EQ(format_quantity(65536, "count"), "65536");
}

TEST(Parallel, VisitsEveryIndexAndPassesOnAnException) {
  std::atomic<size_t> sum = 0;
  parallel_for(100, [&](size_t index) { sum += index; });
  EXPECT_EQ(sum, 4950);
  const auto fail_once = [](size_t index) {
    if (index == 57) throw InputError("bad index");
  };
  EXPECT_THROW(parallel_for(100, fail_once), InputError);
}

}  // namespace
}  // namespace archtune::testing
