// The whole path, from the command line, on drivers that have a phone's limits.
#include <cstdlib>

#include "tests/harness/child.h"
#include "tests/harness/layer.h"

namespace archtune::testing {
namespace {

// Every op, at sizes that fit no tile. The long axes are past the smallest images.
constexpr const char* kEveryOp = R"(
linear_q4:m=1,n=70,k=4160
linear_q4:m=19,n=70,k=256,group=64,zero_points=1,bias=1,math=f16
linear:m=1,n=67,k=130,dtype=f16
linear:m=37,n=67,k=130,bias=1
matmul:m=17,n=21,k=33,batch=3
conv2d:size=13,cin=5,cout=10,kernel=3,stride=2
conv2d:size=13,cin=8,cout=8,kernel=3,groups=8
ffn_q4:m=2,dim=64,hidden=96,layers=2
add:shape=4099x5
silu:shape=3x16401,dtype=f16
softmax:shape=3x16401
rms_norm:shape=301x33
layer_norm:shape=5x1027
transpose:shape=301x67
copy_offset:shape=9x35
)";

class Sweep : public ::testing::TestWithParam<std::string> {
 protected:
  void expect_success(std::vector<std::string> arguments, Variables variables) const {
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    variables["ARCHTUNE_CACHE_DIR"] = dir / "cache";
    const ChildResult result = run_archtune(arguments, variables);
    EXPECT_EQ(result.exit_code, 0) << arguments[0] << " " << arguments[1] << ": " << result;
    // A fallback would hide a kernel that is wrong here, or a plan that was not used.
    // A probe may warn of a busy machine.
    const char* trouble = arguments[0] == "probe" ? "failed" : "skipped, |warning: |failed";
    EXPECT_THAT(result.out + result.err, ::testing::Not(::testing::ContainsRegex(trouble))) << result;
  }

  void tune_and_check(const std::string& workload, const Variables& variables) const {
    expect_success({"tune", workload, "--trials", "4", "-o", dir / "plan.json"}, variables);
    expect_success({"run", workload, "--plan", dir / "plan.json", "--check", "--once"}, variables);
  }

  std::string every_op() const { return "@" + dir.write("ops.txt", kEveryOp).string(); }

  const ScratchDir dir;
  /// For every command.
  std::vector<std::string> flags;
};

class Phone : public Sweep {
 protected:
  void SetUp() override {
    const auto report = test_data("vulkan-devices/" + GetParam() + ".json");
    if (GetParam() != "minimum" && !report) GTEST_SKIP() << "ARCHTUNE_TEST_DATA is not set";
    phone = layer_variables({.imitate = GetParam() == "minimum" ? GetParam() : report->string()});
  }
  Variables phone;
};

TEST_P(Phone, ProbesAndRunsEveryOp) {
  expect_success({"probe", "--quick"}, phone);
  tune_and_check(every_op(), phone);
}

TEST_P(Phone, RunsAModel) {
  const char* model = std::getenv("ARCHTUNE_TEST_MODEL");
  if (model == nullptr) GTEST_SKIP() << "ARCHTUNE_TEST_MODEL names no ONNX file";
  expect_success({"probe", "--quick"}, phone);
  tune_and_check(model, phone);
}

INSTANTIATE_TEST_SUITE_P(, Phone,
                         ::testing::Values("minimum", "adreno-610", "adreno-640", "adreno-750", "apple-a15",
                                           "mali-g72", "mali-g76", "powervr-ge8320", "v3d-7.1"),
                         [](const auto& info) {
                           std::string name = info.param;
                           std::erase_if(name, [](char letter) { return letter == '-' || letter == '.'; });
                           return name;
                         });

/// A subgroup size, or a feature that the driver lacks.
class Lanes : public Sweep {};

TEST_P(Lanes, RunsEveryOp) {
  const bool is_size = std::isdigit(GetParam()[0]) != 0;
  // Lavapipe's subgroups are as wide as its vectors. Its cache would hand back code of another width.
  const Variables variables =
      is_size ? Variables{{"LP_NATIVE_VECTOR_WIDTH", std::to_string(32 * std::stoi(GetParam()))},
                          {"MESA_SHADER_CACHE_DISABLE", "true"}}
              : layer_variables({.limits = {{GetParam(), 0}}});
  // At this width it still offers its 8x8 matrices, which need a lane for each row, and crashes on them.
  if (GetParam() == "16") flags = {"--disable", "matrix"};
  if (is_size) {
    EXPECT_THAT(run_archtune({"devices"}, variables).out, ::testing::HasSubstr("subgroups of " + GetParam()));
  }
  expect_success({"probe", "--quick"}, variables);
  tune_and_check(every_op(), variables);
}

INSTANTIATE_TEST_SUITE_P(, Lanes,
                         ::testing::Values("4", "8", "16", "subgroupSupportedOperations", "shaderFloat16",
                                           "storageBuffer16BitAccess"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace archtune::testing
