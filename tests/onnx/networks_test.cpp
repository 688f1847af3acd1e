// Small networks, as exporters write them, against NumPy.
#include "formats/npy.h"
#include "formats/profile.h"
#include "support/files.h"
#include "tests/harness/child.h"
#include "tests/harness/python.h"
#include "tests/onnx/text_model.h"

namespace archtune::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Runs `code` once for each set of inputs, with them and the weights as variables, and gives each `y`.
std::vector<HostTensor> numpy_results(const TextModel& model, const std::vector<Tensors>& cases,
                                      std::string_view code) {
  const ScratchDir dir;
  for (size_t i = 0; i < cases.size(); ++i) {
    for (const auto& [name, array] : model.weights)
      save_npy(dir / fmt::format("{}/{}.npy", i, name), array.narrowed(info_of(array.type()).dtype));
    for (const auto& [name, value] : cases[i]) save_npy(dir / fmt::format("{}/{}.npy", i, name), value);
  }
  dir.write("model.py", code);
  EXPECT_TRUE(python_passes(dir, R"(
import math, pathlib, numpy as np
for folder in pathlib.Path().glob("[0-9]*"):
    scope = {file.stem: np.load(file) for file in folder.iterdir()} | {"np": np, "math": math}
    exec(open("model.py").read(), scope)
    np.save(folder / "y.npy", scope["y"].astype("f4"))
)"));
  std::vector<HostTensor> results(cases.size());
  for (size_t i = 0; i < cases.size(); ++i) results[i] = load_npy(dir / fmt::format("{}/y.npy", i));
  return results;
}

/// Every case from one prepared graph, in f32 and f16.
void expect_like_numpy(const TextModel& model, const std::map<std::string, SizeRange>& dims,
                       const std::vector<Tensors>& cases, std::string_view code,
                       std::initializer_list<Storage> storages = {Storage::buffer}) {
  const std::vector<HostTensor> expected = numpy_results(model, cases, code);
  for (const DType dtype : {DType::f32, DType::f16}) {
    ComputeGraph graph = model.import({.dtype = dtype, .dims = dims}).graph;
    for (const Storage storage : storages) {
      graph.prepare({}, {.storage = storage});
      for (size_t i = 0; i < cases.size(); ++i) {
        EXPECT_LE(relative_error(result_for(graph, cases[i]), expected[i]), dtype == DType::f32 ? 1e-4 : 2e-2)
            << name_of(dtype) << " " << name_of(storage) << " case " << i;
      }
    }
  }
}

Tensors random_x(const Extents& shape) {
  return {{"x", HostTensor::random(DType::f32, shape, shape.back())}};
}

TextModel small_cnn() {
  return {R"((float[batch,3,height,width] x) => (float[batch,5] y) <float low = {0}, float high = {6}> {
            a = Conv<pads = [1,1,1,1], strides = [2,2]>(x, w1, b1)
            b = BatchNormalization<epsilon = 0.01>(a, gamma, beta, mean, variance)
            c = Relu(b)
            d = Conv<group = 6, auto_pad = "SAME_UPPER">(c, w2)
            e = Clip(d, low, high)
            f = Add(e, c)
            g = GlobalAveragePool(f)
            h = Flatten(g)
            y = Gemm<transB = 1, alpha = 2.0, beta = 0.5>(h, w3, b3)
          })",
          {{"w1", random_weights({6, 3, 3, 3})},
           {"b1", random_weights({6})},
           {"gamma", random_weights({6})},
           {"beta", random_weights({6})},
           {"mean", random_weights({6})},
           {"variance", random_weights({6}, 0.2, 0.3)},
           {"w2", random_weights({6, 1, 3, 3})},
           {"w3", random_weights({5, 6})},
           {"b3", random_weights({5})}}};
}

TEST(OnnxNetworks, ACnnMatchesAtEachSizeInEachStorage) {
  expect_like_numpy(small_cnn(), {{"batch", {1, 2}}, {"height", {1, 12}}, {"width", {1, 12}}},
                    {random_x({2, 3, 12, 12}), random_x({1, 3, 5, 8})}, R"(
def windows(x): return np.lib.stride_tricks.sliding_window_view(np.pad(x, [(0,0), (0,0), (1,1), (1,1)]), (3, 3), (2, 3))
a = np.einsum("nchwij,ocij->nhwo", windows(x)[:, :, ::2, ::2], w1) + b1
c = np.maximum((a - mean) / np.sqrt(variance + 0.01) * gamma + beta, 0).transpose(0, 3, 1, 2)
f = np.einsum("nchwij,cij->nchw", windows(c), w2[:, 0]).clip(0, 6) + c
y = 2 * f.mean((2, 3)) @ w3.T + 0.5 * b3
)",
                    {Storage::buffer, Storage::texture2d, Storage::texture3d});
}

TEST(OnnxNetworks, ACnnNeedsOneNodeALayerAndKeepsTheirNames) {
  const ComputeGraph graph = small_cnn().import({.dims = {{"height", {8, 8}}, {"width", {8, 8}}}}).graph;
  ASSERT_EQ(graph.program().nodes.size(), 5) << node_kinds(graph);
  EXPECT_EQ(graph.program().nodes[1].kind(), "conv2d+relu");
  EXPECT_EQ(graph.program().nodes[1].label, "a");
  EXPECT_EQ(graph.name(), "model.onnx:batch=1,height=8,width=8,dtype=f32,math=f32");
}

TEST(OnnxNetworks, AnImageIsTurnedAndNarrowedByOneNode) {
  const ComputeGraph graph =
      small_cnn().import({.dtype = DType::f16, .dims = {{"height", {8, 8}}, {"width", {8, 8}}}}).graph;
  EXPECT_EQ(graph.program().inputs[0].tensor.dtype, DType::f32);
  EXPECT_EQ(graph.program().nodes[0].kind(), "transpose+cast") << node_kinds(graph);
  EXPECT_EQ(graph.program().nodes[0].output.dtype, DType::f16);
}

TextModel small_encoder() {
  return {R"((int64[batch,length] ids, int64[batch,length] mask) => (float[batch,length,16] y)
            <int64 i0 = {0}, int64 i1 = {1}, int64[2] heads = {2, 8}, int64[3] merged = {0, 0, -1}, float one = {1},
             float two = {2}, float lowest = {-3.4e38}, float epsilon = {1e-12}, float root2 = {1.41421356}> {
            shape = Shape(ids)
            count = Gather(shape, i1)
            positions = Range(i0, count, i1)
            word = Gather(words, ids)
            place = Gather(places, positions)
            x = Add(word, place)
            mean = ReduceMean<axes = [-1]>(x)
            deviation = Sub(x, mean)
            square = Pow(deviation, two)
            variance = ReduceMean<axes = [-1]>(square)
            safe = Add(variance, epsilon)
            root = Sqrt(safe)
            unit = Div(deviation, root)
            normed = Mul(unit, gamma)
            product = MatMul(normed, w)
            projected = Add(b, product)
            split = Concat<axis = 0>(shape, heads)
            parts = Reshape(projected, split)
            q = Transpose<perm = [0,2,1,3]>(parts)
            k = Transpose<perm = [0,2,3,1]>(parts)
            scores = MatMul(q, k)
            row = Unsqueeze<axes = [1,2]>(mask)
            kept = Cast<to = 1>(row)
            hidden = Sub(one, kept)
            penalty = Mul(hidden, lowest)
            masked = Add(scores, penalty)
            attention = Softmax<axis = 3>(masked)
            mixed = MatMul(attention, q)
            back = Transpose<perm = [0,2,1,3]>(mixed)
            joined = Reshape(back, merged)
            scaled = Div(joined, root2)
            erf = Erf(scaled)
            gate = Add(erf, one)
            y = Mul(joined, gate)
          })",
          {{"words", random_weights({50, 16})},
           {"places", random_weights({128, 16})},
           {"gamma", random_weights({16})},
           {"w", random_weights({16, 16}, 0.4)},
           {"b", random_weights({16})}},
          11};
}

/// The first row has its last third masked, and any second row all of it.
Tensors tokens(int64_t batch, int64_t length) {
  HostTensor ids = HostTensor::zeros(DType::i32, {batch, length}), mask = ids;
  for (int64_t i = 0; i < ids.count(); ++i) {
    ids.set(i, static_cast<double>(i * 37 % 50));
    mask.set(i, i <= length * 2 / 3 ? 1 : 0);
  }
  return {{"ids", ids}, {"mask", mask}};
}

TEST(OnnxNetworks, AnEncoderMatchesAtEachLengthDespiteItsMask) {
  expect_like_numpy(small_encoder(), {{"batch", {1, 2}}, {"length", {1, 128}}},
                    {tokens(1, 128), tokens(2, 7), tokens(1, 64), tokens(1, 1), tokens(2, 128)}, R"(
x = words[ids] + places[:ids.shape[1]]
normed = (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True) * gamma
q = (normed @ w + b).reshape(*ids.shape, 2, 8).transpose(0, 2, 1, 3)
scores = q @ q.transpose(0, 1, 3, 2) + (1 - mask[:, None, None]) * -3.4e38
e = np.exp(scores - scores.max(-1, keepdims=True))
joined = (e / e.sum(-1, keepdims=True) @ q).transpose(0, 2, 1, 3).reshape(x.shape)
y = joined * (1 + np.vectorize(math.erf)(joined / 2 ** 0.5))
)");
}

TEST(OnnxNetworks, AnEncodersNormAndBiasAreRecognised) {
  const BuiltWorkload built = small_encoder().import({.dims = {{"length", {1, 128}}}});
  EXPECT_THAT(node_kinds(built.graph), HasSubstr("layer_norm+mul linear "));
  EXPECT_THAT(node_kinds(built.graph), Not(HasSubstr("sqrt")));
  const std::vector<float> ids = built.inputs.at("ids").floats();
  EXPECT_THAT(ids, ::testing::Each(::testing::AllOf(::testing::Ge(0), ::testing::Lt(50))));
  EXPECT_GT(std::set(ids.begin(), ids.end()).size(), 25);
  EXPECT_THAT(built.inputs.at("mask").floats(), ::testing::Each(1));
}

TEST(OnnxCommands, APlanForARangeServesEachSizeInIt) {
  const ScratchDir dir;
  const std::string model = dir.write("encoder.onnx", small_encoder().bytes()), plan = dir / "plan.json";
  const std::string profile = dir / "profile.json";
  write_file_atomically(profile, to_json_text(Profile{.device = test_device().info()}));
  const ChildResult tuned = run_archtune(
      {"tune", model, "--dim", "length=1:32", "--trials", "0", "--profile", profile, "-o", plan});
  ASSERT_EQ(tuned.exit_code, 0) << tuned;
  const ChildResult ran = run_archtune({"run", model, "--dim", "length=7", "--dim", "bacth=2", "--plan", plan,
                                        "--once", "--check", "--output-dir", dir.path()});
  ASSERT_EQ(ran.exit_code, 0) << ran;
  EXPECT_THAT(ran.out, HasSubstr("encoder.onnx:batch=1,length=7,dtype=f32,math=f32"));
  EXPECT_THAT(ran.out, HasSubstr("from the plan"));
  EXPECT_THAT(ran.err, HasSubstr("has no dimension 'bacth'"));
  EXPECT_EQ(load_npy(dir / "y.npy").shape, (Extents{1, 7, 16}));
}

TEST(OnnxCommands, RunNamesEachNodeAndRefusesAnUnsupportedModel) {
  const ScratchDir dir;
  const TextModel good{"(float[4,8] x) => (float[4,8] y) { weights = Softmax(x) y = Relu(weights) }"};
  const ChildResult ran = run_archtune({"run", dir.write("good.onnx", good.bytes())});
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("B/s +weights.* in buffer\n.* in all")) << ran;
  const TextModel bad{"(float[2,2] x) => (float y) { y = Det(x) }"};
  const ChildResult refused = run_archtune({"run", dir.write("bad.onnx", bad.bytes())});
  EXPECT_EQ(refused.exit_code, 2);
  EXPECT_THAT(refused.err, HasSubstr("\n  Det\n"));
}

onnx::Array random_bytes(const Extents& shape) {
  return onnx::Array::of_reals(onnx::Type::u8, shape, random_weights(shape, 128, 128).reals());
}

TEST(OnnxNetworks, MatMulNBitsMatchesWithAShortLastGroupAndZeroPoints) {
  const TextModel model{R"((float[m,80] x) => (float[m,6] y) {
                          a = com.microsoft.MatMulNBits<K = 80, N = 64, bits = 4, block_size = 32>(x, q1, s1, z1)
                          c = Add(a, b)
                          y = com.microsoft.MatMulNBits<K = 64, N = 6, bits = 4, block_size = 64>(c, q2, s2)
                        })",
                        {{"q1", random_bytes({64, 3, 16})},
                         {"s1", random_weights({192}, 0.1)},
                         {"z1", random_bytes({128})},
                         {"b", random_weights({64})},
                         {"q2", random_bytes({6, 1, 32})},
                         {"s2", random_weights({6}, 0.1)}}};
  EXPECT_EQ(node_kinds(model.import().graph), "linear_q4 linear_q4");
  expect_like_numpy(model, {{"m", {1, 9}}}, {random_x({9, 80}), random_x({1, 80})}, R"(
def nibbles(a): return np.stack([a & 15, a >> 4], -1).reshape(*a.shape[:-1], -1)
w1 = (nibbles(q1) - nibbles(z1.reshape(64, 2))[:, :3, None]) * s1.reshape(64, 3, 1)
y = (x @ w1.reshape(64, 96)[:, :80].T + b) @ ((nibbles(q2)[:, 0] - 8) * s2[:, None]).T
)");
}

TEST(OnnxNetworks, SquaresAndWeightsPastFp16StayRight) {
  const TextModel model{R"((float[3,8] x) => (float[3,4] y) <float gain = {900}, float epsilon = {1e-6}> {
                          big = Mul(x, gain)
                          square = Mul(big, big)
                          sum = ReduceSum<axes = [1]>(square)
                          root = Sqrt(sum)
                          unit = Div(big, root)
                          y = MatMul(unit, w)
                        })",
                        {{"w", random_weights({8, 4}, 1e6)}},
                        11};
  expect_like_numpy(model, {}, {random_x({3, 8})}, "y = x / np.linalg.norm(x, axis=1, keepdims=True) @ w");
}

TEST(OnnxNetworks, OpsThatOnnxsOwnCasesLackMatch) {
  const TextModel model{R"((float[2,4,8] x) => (float[2,4,8] y) {
                          a = com.microsoft.BiasGelu(x, u)
                          b = com.microsoft.FastGelu(x, v)
                          c = com.microsoft.SkipLayerNormalization<epsilon = 0.1>(a, b, u, v, w)
                          d = com.microsoft.QuickGelu(c)
                          e, mean, spread, sum = com.microsoft.SkipSimplifiedLayerNormalization(d, x, u, w)
                          f = RMSNormalization<axis = 1>(sum, v)
                          g = GroupNormalization<num_groups = 2>(e, scale, bias)
                          y = Add(f, g)
                        })",
                        {{"u", random_weights({8})},
                         {"v", random_weights({8})},
                         {"w", random_weights({8})},
                         {"scale", random_weights({4})},
                         {"bias", random_weights({4})}},
                        23};
  expect_like_numpy(model, {}, {random_x({2, 4, 8})}, R"(
def rms(x, axes, epsilon): return x / np.sqrt((x * x).mean(axes, keepdims=True) + epsilon)
def norm(x, epsilon): return rms(x - x.mean(-1, keepdims=True), -1, epsilon)
a = (x + u) / 2 * (1 + np.vectorize(math.erf)((x + u) / 2 ** 0.5))
b = (x + v) / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + v + 0.044715 * (x + v) ** 3)))
c = norm(a + b + w, 0.1) * u + v
total = c / (1 + np.exp(-1.702 * c)) + x + w
g = norm((rms(total, -1, 1e-12) * u).reshape(2, 2, 16), 1e-5).reshape(x.shape) * scale[:, None] + bias[:, None]
y = rms(total, (1, 2), 1e-5) * v + g
)");
}

TEST(OnnxNetworks, ShapeArithmeticOnANamedDimensionStaysOnTheHost) {
  const TextModel model{R"((float[n,6] x) => (float[a,b,c] y)
                          <int64[1] zero = {0}, int64[1] one = {1}, int64[1] two = {2}, int64[1] rest = {-1},
                           int64[1] end = {9223372036854775807}> {
                          shape = Shape(x)
                          n = Slice(shape, zero, one)
                          half = Div(n, two)
                          tail = Slice(x, half, end)
                          left = Sub(n, half)
                          wanted = Concat<axis = 0>(two, left, rest)
                          open = Equal(wanted, rest)
                          target = Where(open, one, wanted)
                          repeated = Expand(tail, target)
                          count = Cast<to = 1>(n)
                          y = Mul(repeated, count)
                        })"};
  EXPECT_EQ(model.import({.dims = {{"n", {1, 9}}}}).graph.program().nodes.size(), 1);
  expect_like_numpy(model, {{"n", {1, 9}}}, {random_x({9, 6}), random_x({1, 6}), random_x({4, 6})},
                    "y = np.stack([x[len(x) // 2:]] * 2) * len(x)");
}

TEST(OnnxNetworks, EinsumAndAGroupedTransposedConvolutionMatch) {
  const TextModel model{
      R"((float[2,4,5] x) => (float[3,2,11] y) {
                          up = ConvTranspose<group = 2, strides = [2], pads = [1,0], output_padding = [1]>(x, w)
                          y = Einsum<equation = "bct, dc, ed -> ebt">(up, u, v)
                        })",
      {{"w", random_weights({4, 3, 3})}, {"u", random_weights({7, 6})}, {"v", random_weights({3, 7})}}};
  expect_like_numpy(model, {}, {random_x({2, 4, 5})}, R"(
up = np.zeros((2, 6, 12))
for c, t in np.ndindex(4, 5): up[:, c // 2 * 3:c // 2 * 3 + 3, 2 * t:2 * t + 3] += x[:, c, t, None, None] * w[c]
y = np.einsum("bct,dc,ed->ebt", up[..., 1:], u, v)
)");
}

}  // namespace
}  // namespace archtune::testing
