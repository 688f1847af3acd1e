#include "support/error.h"
#include "tests/harness/scratch.h"
#include "workloads/workload.h"

namespace archtune::testing {
namespace {

std::string canonical(const std::string& text, const WorkloadOptions& options = {}) {
  return parse_op_workload(text, options).name;
}

TEST(Spelling, EqualWorkloadsGetOneName) {
  const std::string name = "linear_q4:m=1,n=8,k=64,group=32,zero_points=0,bias=0,dtype=f32,math=f16";
  EXPECT_EQ(canonical("linear_q4:m=1,n=8,k=64,math=f16"), name);
  EXPECT_EQ(canonical("linear_q4: k = 64, group=32, n=8, m=1,", {.math = ops::Math::f16}), name);
  EXPECT_EQ(canonical(name), name);
}

TEST(Spelling, ADimensionWidensAFixedSizeAndPicksAPointInARange) {
  EXPECT_THAT(canonical("linear:m=4,n=8,k=8", {.dims = parse_dims({"m=1:64"})}),
              ::testing::StartsWith("linear:m=1:64,"));
  EXPECT_THAT(canonical("linear:m=1:64,n=8,k=8", {.dims = parse_dims({"m=7"})}),
              ::testing::StartsWith("linear:m=1:64,"));
  EXPECT_THAT([] { parse_dims({"m=9:3"}); }, throws_with<InputError>("NAME=MIN:MAX"));
}

TEST(Spelling, MistakesAreNamedWithNoDevice) {
  for (const auto& [text, cause] : std::map<std::string, std::string>{
           {"linaer:m=1", "is not an op"},
           {"linear:m=1,n=8", "'k' is missing"},
           {"linear:m=1,n=8,k=8,grup=32", "has no key 'grup'"},
           {"linear:m=1,n=8,k=8,k=9", "given twice"},
           {"linear:m=0,n=8,k=8", "m cannot be '0'"},
           {"linear:m=1,n=1e3,k=8", "n cannot be '1e3'"},
           {"linear_q4:m=2000000000,n=8,k=32", "m cannot be '2000000000'"},
           {"linear_q4:m=1000000,n=1000000,k=32", "y would have 1000000000000 elements"},
           {"linear_q4:m=1,n=8,k=64,group=48", "32, 64, 128 or 256"},
           {"softmax:shape=8*4", "as in 8x4096"},
           {"add:shape=8,dtype=f64", "Use f32 or f16"}}) {
    EXPECT_THAT([&text = text] { canonical(text); }, throws_with<InputError>(cause));
  }
}

TEST(Spelling, AListReadsAsWindowsSavesIt) {
  const ScratchDir dir;
  const auto list = dir.write("list.txt",
                              "\xEF\xBB\xBF"
                              "add:shape=4  # small\r\n\r\n# a note\r\n\tmodel.onnx");
  EXPECT_THAT(expand_workload_lists({"@" + list.string(), "silu:shape=2"}),
              ::testing::ElementsAre("add:shape=4", (dir / "model.onnx").string(), "silu:shape=2"));
  EXPECT_THAT([&] { expand_workload_lists({"@" + dir.write("empty.txt", "# nothing\n").string()}); },
              throws_with<InputError>("empty.txt: it lists no workloads"));
}

TEST(Spelling, EveryBenchmarkCaseParses) {
  for (const char* list : {"bench/workloads.txt", "bench/held_out.txt"}) {
    const auto workloads = expand_workload_lists({"@" + source_path(list).string()});
    EXPECT_GE(workloads.size(), 30);
    for (const std::string& text : workloads) EXPECT_NO_THROW(canonical(text)) << text;
  }
}

}  // namespace
}  // namespace archtune::testing
