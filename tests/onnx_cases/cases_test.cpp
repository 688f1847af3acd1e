// Runs folders laid out as ONNX's test cases are: model.onnx, and test_data_set_N/{input,output}_N.pb.
#include <cmath>
#include <cstdlib>

#include "tests/harness/gpu.h"
#include "workloads/onnx/import.h"

namespace archtune::testing {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> folders_in(const fs::path& parent) {
  std::set<fs::path> folders;
  for (const auto& entry : fs::directory_iterator(parent)) {
    if (entry.is_directory()) folders.insert(entry.path());
  }
  return folders;
}

HostTensor case_tensor(const fs::path& data_set, std::string_view kind, size_t index) {
  const onnx::Array array = onnx::load_tensor(data_set / fmt::format("{}_{}.pb", kind, index));
  return array.narrowed(info_of(array.type()).dtype);
}

std::map<std::string, HostTensor> case_inputs(const onnx::Model& model, const fs::path& data_set) {
  std::map<std::string, HostTensor> inputs;
  for (size_t i = 0; i < model.inputs.size(); ++i)
    inputs[model.inputs[i].name] = case_tensor(data_set, "input", i);
  return inputs;
}

/// Element by element, with the tolerance of ONNX's own runner; or the project's measure, for sums that
/// cancel.
void expect_matches(const HostTensor& actual, const HostTensor& expected) {
  ASSERT_EQ(actual.shape, expected.shape);
  ASSERT_EQ(actual.dtype, expected.dtype);
  double largest = 0;
  for (const float value : expected.floats())
    largest = std::max<double>(largest, std::isfinite(value) ? std::abs(value) : 0);
  for (int64_t i = 0; i < expected.count(); ++i) {
    const double want = expected.at(i), got = actual.at(i);
    if (got == want || (std::isnan(got) && std::isnan(want))) continue;
    ASSERT_TRUE(is_float(expected.dtype) && std::isfinite(want)) << got << " for " << want << " at " << i;
    ASSERT_NEAR(got, want, 1e-3 * std::abs(want) + std::max(1e-7, 1e-6 * largest)) << "at " << i;
  }
}

/// Throws Unsupported for a case that is refused.
void run_case(const fs::path& folder) {
  const onnx::Model model = onnx::load_model(folder / "model.onnx");
  // Their inputs cannot even be read.
  if (!model.unsupported.empty()) onnx::import_model(test_device(), model);
  for (const fs::path& data_set : folders_in(folder)) {
    auto [graph, inputs] = onnx::import_model(test_device(), model, {.inputs = case_inputs(model, data_set)});
    graph.prepare();
    for (const auto& [name, value] : inputs) graph.set_input(name, value);
    graph.execute();
    for (size_t i = 0; i < model.outputs.size(); ++i)
      expect_matches(graph.output(model.outputs[i]), case_tensor(data_set, "output", i));
  }
}

struct Suite {
  const char* folder;
  int least_passes;
};

std::ostream& operator<<(std::ostream& stream, const Suite& suite) { return stream << suite.folder; }

class OnnxSuite : public ::testing::TestWithParam<Suite> {};

// ARCHTUNE_ONNX_CASE picks the cases whose names contain it, and shows why any is refused.
// ARCHTUNE_ONNX_TESTDATA names the cases of another release of ONNX.
TEST_P(OnnxSuite, EachCasePassesOrIsRefused) {
  const char* other = std::getenv("ARCHTUNE_ONNX_TESTDATA");
  const fs::path root =
      fs::path(other != nullptr ? other : "/usr/share/libonnx-testdata/data") / GetParam().folder;
  ASSERT_TRUE(fs::exists(root)) << "Install libonnx-testdata, as scripts/setup.sh does.";
  const char* only = std::getenv("ARCHTUNE_ONNX_CASE");
  const auto failures = [] {
    return ::testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
  };
  int passed = 0, refused = 0;
  for (const fs::path& folder : folders_in(root)) {
    if (only != nullptr && folder.filename().string().find(only) == std::string::npos) continue;
    SCOPED_TRACE(folder.filename().string());
    const int before = failures();
    try {
      run_case(folder);
      passed += failures() == before ? 1 : 0;
    } catch (const onnx::Unsupported& refusal) {
      if (only != nullptr) fmt::print("{}\n", refusal.what());
      ++refused;
    } catch (const Error& error) {
      ADD_FAILURE() << error.what();
    }
  }
  fmt::print("{}: {} pass, {} are refused\n", GetParam().folder, passed, refused);
  EXPECT_GE(passed, only != nullptr ? 0 : GetParam().least_passes);
}

INSTANTIATE_TEST_SUITE_P(Onnx, OnnxSuite,
                         ::testing::Values(Suite{"node", 684}, Suite{"pytorch-converted", 76},
                                           Suite{"pytorch-operator", 30}, Suite{"simple", 7}));

/// Each named dimension runs from 1 to its largest size in the data sets.
std::map<std::string, SizeRange> ranges_over(const onnx::Model& model, const std::set<fs::path>& data_sets) {
  std::map<std::string, SizeRange> dims;
  for (const fs::path& data_set : data_sets) {
    const auto inputs = case_inputs(model, data_set);
    for (const onnx::ModelInput& input : model.inputs) {
      for (size_t axis = 0; axis < input.shape.size(); ++axis) {
        if (const auto* name = std::get_if<std::string>(&input.shape[axis]))
          dims[*name] = {1, std::max(dims[*name].max, inputs.at(input.name).shape[axis])};
      }
    }
  }
  return dims;
}

TEST(WholeModels, MatchOnnxRuntimeFromOnePreparedGraph) {
  const char* root = std::getenv("ARCHTUNE_ONNX_MODELS");
  if (root == nullptr) GTEST_SKIP() << "scripts/checks/onnx_models.py makes the models and runs this test.";
  ASSERT_FALSE(folders_in(root).empty());
  // Lavapipe's emulated matrix units take minutes for one model.
  const Device device = open_test_device({.disable = {"matrix"}});
  for (const fs::path& folder : folders_in(root)) {
    const onnx::Model model = onnx::load_model(folder / "model.onnx");
    const auto dims = ranges_over(model, folders_in(folder));
    for (const DType dtype : {DType::f32, DType::f16}) {
      ComputeGraph graph = onnx::import_model(device, model, {.dtype = dtype, .dims = dims}).graph;
      for (const Storage storage : {Storage::buffer, Storage::texture2d, Storage::texture3d}) {
        graph.prepare({}, {.storage = storage});
        double worst = 0;
        for (const fs::path& data_set : folders_in(folder)) {
          for (const auto& [name, value] : case_inputs(model, data_set)) graph.set_input(name, value);
          graph.execute();
          worst = std::max(
              worst, relative_error(graph.output(model.outputs[0]), case_tensor(data_set, "output", 0)));
        }
        const Memory& memory = graph.executable().memory();
        const double overhead =
            static_cast<double>(memory.shared_bytes()) / static_cast<double>(memory.peak_live_bytes());
        fmt::print("{:<14} {} {:<9} {:3} nodes  error {:.1e}  intermediates {:.2f}x the largest live set\n",
                   folder.filename().string(), name_of(dtype), name_of(storage), graph.program().nodes.size(),
                   worst, overhead);
        EXPECT_LE(worst, dtype == DType::f32 ? 1e-4 : 2e-2);
        if (folder.filename() == "resnet50") {
          EXPECT_LE(overhead, 1.25);
        }
      }
    }
  }
}

}  // namespace
}  // namespace archtune::testing
