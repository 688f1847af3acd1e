// What a user meets with a model that is unsupported, incomplete or damaged.
#include <random>
#include <sstream>

#include "support/files.h"
#include "tests/onnx/text_model.h"
#include "workloads/onnx/call.h"

namespace archtune::testing {
namespace {

namespace fs = std::filesystem;

HostTensor integers(const Extents& shape, const std::vector<int32_t>& values) {
  return HostTensor::from(shape, values);
}

TEST(OnnxFiles, OneMessageListsAllThatIsMissing) {
  const TextModel model{R"((float[1,1,4,4] x, int32[2,2] i) => (float[1] y, float[1] z, int32[2,2] w) {
                          a = NonZero(x)
                          b = Resize<antialias = 1, coordinate_transformation_mode = "tf_crop_and_resize">(a)
                          c = NonZero(b)
                          y = my.domain.Custom(c)
                          pooled, z = MaxPool<kernel_shape = [2,2], novelty = 1>(x)
                          w = MatMul(i, i)
                          unused = Det(x)
                        })"};
  EXPECT_THAT([&] { model.import(); },
              throws_with<onnx::Unsupported>(R"(model.onnx: it needs what archtune lacks:
  MatMul (integer operands)
  MaxPool (novelty)
  MaxPool (output 2)
  NonZero
  Resize (antialias=1)
  Resize (coordinate_transformation_mode=tf_crop_and_resize)
  my.domain.Custom
Export)"));
}

TEST(OnnxFiles, AnOldOpsetIsRefusedOnlyWhereTheOpChanged) {
  EXPECT_NO_THROW((TextModel{"(float[2] x) => (float[2] y) { y = Relu(x) }", {}, 6}.import()));
  const TextModel changed{"(float[2] x) => (float[2] y) { y = Hardmax(x) }", {}, 11};
  EXPECT_THAT([&] { changed.import(); }, throws_with<onnx::Unsupported>("Hardmax (before opset 13)"));
}

TEST(OnnxFiles, Int64IsNarrowedWithARangeCheck) {
  const auto adding = [](std::string_view value) {
    return TextModel{
        fmt::format("(int64[1] x) => (int64[1] y) <int64[1] c = {{{}}}> {{ y = Add(x, c) }}", value)};
  };
  EXPECT_EQ(adding("2147483646").run({.inputs = {{"x", integers({1}, {1})}}}).at(0), INT32_MAX);
  EXPECT_THAT([&] { adding("2147483648").import(); },
              throws_with<InputError>("2147483648, which does not fit int32"));
}

TEST(OnnxFiles, BytesWrapAround) {
  const TextModel model{"(uint8[2] x) => (int8[2] y) { sum = Add(x, x) y = Cast<to = 3>(sum) }"};
  EXPECT_EQ(model.run({.inputs = {{"x", integers({2}, {200, 70})}}}), integers({2}, {-112, -116}));
  EXPECT_THAT([&] { model.import({.inputs = {{"x", integers({2}, {256, 0})}}}); },
              throws_with<InputError>("from 0 to 255"));
}

TEST(OnnxFiles, AShapeThatIsAnInputIsTakenAtImport) {
  const TextModel model{
      "(float[6] x, int32[2] s) => (float[a,b] y) { wide = Cast<to = 7>(s) y = Reshape(x, wide) }"};
  EXPECT_THAT([&] { model.import(); }, throws_with<InputError>("--input s=FILE.npy"));
  const WorkloadOptions tall{.inputs = {{"s", integers({2}, {3, -1})}}},
      flat{.inputs = {{"s", integers({2}, {1, 6})}}};
  EXPECT_EQ(model.run(tall).shape, (Extents{3, 2}));
  EXPECT_NE(model.import(tall).graph.content(), model.import(flat).graph.content());
}

TEST(OnnxFiles, SizesAndInputsThatDoNotFitSayWhatToDo) {
  const TextModel model{"(int64[batch,length] x) => (float[batch,length,2] y) { y = Gather(table, x) }",
                        {{"table", random_weights({10, 2})}}};
  const auto fails_with = [&](const WorkloadOptions& options, const std::string& part) {
    EXPECT_THAT([&] { model.import(options); }, throws_with<InputError>(part));
  };
  fails_with({}, "Add --dim length=N");
  fails_with({.inputs = {{"z", integers({1, 1}, {0})}}}, "no input named 'z'. Its inputs are: x");
  fails_with({.inputs = {{"x", integers({1}, {0})}}}, "Give it batch x length");
  fails_with({.inputs = {{"x", integers({1, 1}, {10})}}}, "holds 10. Give it indices from -10 to 9");
  fails_with({.inputs = {{"x", HostTensor::zeros(DType::f32, {1, 1})}}}, "was given floats");
  fails_with({.dims = {{"length", {2, 4}}}, .inputs = {{"x", integers({1, 1}, {0})}}},
             "length = 1, outside 2 to 4");
}

TEST(OnnxFiles, ColumnsOfOneInputMayIndexDifferentTables) {
  const TextModel model{
      R"((int64[1,2] x) => (float[1] y) <int64 i0 = {0}, int64 i1 = {1}, float[2] small = {1, 2}, float[4] large = {10, 20, 30, 40}> {
                          first = Gather<axis = 1>(x, i0)
                          second = Gather<axis = 1>(x, i1)
                          a = Gather(small, first)
                          b = Gather(large, second)
                          y = Add(a, b)
                        })"};
  EXPECT_EQ(model.run({.inputs = {{"x", integers({1, 2}, {1, 3})}}}).at(0), 42);
}

TEST(OnnxFiles, AClashOfSizesNamesTheNodeAndTheDimensions) {
  const TextModel model{"(float[n] x, float[m] z) => (float[n] y) { y = Add(x, z) }"};
  EXPECT_THAT([&] { model.import({.dims = {{"n", {1, 4}}, {"m", {1, 4}}}}); },
              ::testing::ThrowsMessage<InputError>(
                  ::testing::ContainsRegex("model.onnx: Add node 'y': .* size1 is n; --dim n=N")));
}

class OnnxExternalData : public ::testing::Test {
 protected:
  onnx::Model load(const std::string& location) {
    model_.external_location = location;
    write_file_atomically(dir_ / "model/model.onnx", model_.bytes());
    return onnx::load_model(dir_ / "model/model.onnx");
  }

  ScratchDir dir_;
  TextModel model_{"(float[2,3] x) => (float[2,4] y) { y = Gemm(x, w, b) }",
                   {{"w", random_weights({3, 4})}, {"b", random_weights({4})}}};
};

TEST_F(OnnxExternalData, IsReadAndCountsInTheFingerprint) {
  write_file_atomically(dir_ / "model/data/weights", model_.external_bytes());
  const onnx::Model model = load("data/weights");
  EXPECT_EQ(model.initializers.at("w").bytes(), model_.weights.at("w").bytes());
  write_file_atomically(dir_ / "model/data/weights", "x" + model_.external_bytes());
  EXPECT_NE(load("data/weights").fingerprint, model.fingerprint);
  write_file_atomically(dir_ / "model/data/weights", model_.external_bytes().substr(1));
  EXPECT_THAT([&] { load("data/weights"); },
              throws_with<InputError>("does not hold the 48 bytes of tensor 'w'"));
  EXPECT_THAT([&] { load("absent"); }, throws_with<InputError>("'absent' cannot be read"));
}

TEST_F(OnnxExternalData, OutsideTheFolderIsRefused) {
  const fs::path outside = dir_.write("model-weights", model_.external_bytes());
  fs::create_directory(dir_ / "model");
  fs::create_symlink(outside, dir_ / "model/link");
  for (const std::string& location :
       std::vector<std::string>{"../model-weights", "a/../../model-weights", "link", outside})
    EXPECT_THAT([&] { load(location); }, throws_with<InputError>("outside the model's folder")) << location;
}

TEST_F(OnnxExternalData, MayBeALinkBesideALinkedModel) {
  model_.external_location = "weights";
  fs::create_directory(dir_ / "snapshot");
  write_file_atomically(dir_ / "blobs/1", model_.bytes());
  write_file_atomically(dir_ / "blobs/2", model_.external_bytes());
  fs::create_symlink("../blobs/1", dir_ / "snapshot/model.onnx");
  fs::create_symlink("../blobs/2", dir_ / "snapshot/weights");
  EXPECT_EQ(onnx::load_model(dir_ / "snapshot/model.onnx").initializers.at("b").bytes(),
            model_.weights.at("b").bytes());
}

TEST(OnnxFiles, WhatIsNoModelIsNamedAsSuch) {
  const ScratchDir dir;
  const std::string model = TextModel{"(float[2] x) => (float[2] y) { y = Relu(x) }"}.bytes();
  for (const auto& [bytes, part] : {std::pair<std::string, std::string>{"", "m.onnx: It has no graph"},
                                    {model.substr(0, model.size() / 2), "cut short"},
                                    {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"}}) {
    const fs::path path = dir.write("m.onnx", bytes);
    EXPECT_THAT([&] { onnx::load_model(path); }, throws_with<InputError>(part));
  }
}

// Small values keep most mutants parsable, so that they reach the converters.
TEST(OnnxFiles, ADamagedModelImportsOrGetsAnInputError) {
  const ScratchDir dir;
  std::mt19937 random(1);
  int imported = 0, rejected = 0;
  for (const auto& entry :
       std::set<fs::path>(fs::directory_iterator("/usr/share/libonnx-testdata/data/node"), {})) {
    const std::string original = read_file(entry / "model.onnx", INT32_MAX);
    std::vector<HostTensor> values;
    try {
      for (size_t i = 0; i < onnx::load_model(entry / "model.onnx").inputs.size(); ++i) {
        const onnx::Array array = onnx::load_tensor(entry / fmt::format("test_data_set_0/input_{}.pb", i));
        values.push_back(array.narrowed(info_of(array.type()).dtype));
      }
    } catch (const InputError&) {
      continue;
    }
    for (int round = 0; round < 2; ++round) {
      std::string bytes = original;
      bytes[random() % bytes.size()] = static_cast<char>(random() % 8);
      try {
        const onnx::Model model = onnx::load_model(dir.write("m.onnx", bytes));
        WorkloadOptions options;
        for (size_t i = 1; i < std::min(values.size(), model.inputs.size()); ++i)
          options.inputs[model.inputs[i].name] = values[i];
        onnx::import_model(test_device(), model, options).graph.program();
        ++imported;
      } catch (const InputError&) {
        ++rejected;
      }
    }
  }
  EXPECT_GT(imported, 100);
  EXPECT_GT(rejected, 100);
}

TEST(OnnxDocs, ListExactlyTheSupportedOps) {
  const std::string page = read_file(source_path("docs/models.md"), INT32_MAX);
  std::istringstream table(page.substr(page.find("## Supported ops")));
  std::set<std::string> listed;
  for (std::string line; std::getline(table, line) && !line.starts_with("###");) {
    std::istringstream cells(line);
    for (std::string before, name;
         line.starts_with('|') && std::getline(cells, before, '`') && std::getline(cells, name, '`');)
      listed.insert(name);
  }
  const auto supported = onnx::supported_ops();
  EXPECT_EQ(listed, std::set<std::string>(supported.begin(), supported.end()));
}

}  // namespace
}  // namespace archtune::testing
