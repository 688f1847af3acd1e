// The ops that can be named as workloads, and the graph that each stands for.
#include <algorithm>
#include <cmath>
#include <random>

#include "support/error.h"
#include "support/numbers.h"
#include "support/parallel.h"
#include "vkbackend/graph/placement.h"
#include "workloads/spelling.h"

namespace archtune {
namespace {

constexpr int64_t kMaxQ4Weights = int64_t{1} << 34;

/// Makes a workload's tensors, from `--input` files where there are any and else at random.
class GraphMaker {
 public:
  GraphMaker(const Device& device, const WorkloadOptions& options)
      : built{ComputeGraph(device)}, options_(options) {}

  BuiltWorkload built;
  ComputeGraph& graph() { return built.graph; }

  Size size(const std::string& name, SizeRange range, std::optional<int64_t> given) {
    if (range.min == range.max) return range.min;
    SymInt symint = graph().add_symint(name, range);
    const auto dim = options_.dims.find(name);
    const int64_t value = dim != options_.dims.end() ? dim->second.max : given.value_or(range.max);
    if (value < range.min || value > range.max)
      throw InputError("{} is {}. Keep it from {} to {}.", name, value, range.min, range.max);
    graph().set_symint(symint, value);
    return symint;
  }

  /// Before weights are drawn, which would take the host long and much memory.
  void reserve(int64_t bytes) {
    const int64_t room = graph().device().capabilities().memory_bytes;
    reserved_ += bytes;
    if (reserved_ <= room) return;
    throw InputError("it needs at least {}, and the device has {}. Use smaller sizes.",
                     format_quantity(reserved_, "B"), format_quantity(room, "B"));
  }

  /// Inputs are drawn last, once every tensor is known to fit.
  void finish(const Tensor& y) {
    graph().add_output("y", y);
    const Program& program = graph().program();
    place_blocks(program, graph().device().capabilities(), {});
    for (const auto* tensors : {&program.inputs, &program.outputs}) {
      for (const NamedTensor& each : *tensors) reserve(program.blocks[each.tensor.block].max_bytes());
    }
    for (const auto& [name, tensor] : program.inputs)
      built.inputs[name] = values(name, tensor.dtype, extents_at(tensor.shape, graph().sizes()));
  }

  HostTensor values(const std::string& name, DType dtype, const Extents& shape) {
    const auto given = options_.inputs.find(name);
    if (given == options_.inputs.end()) return HostTensor::random(dtype, shape, ++seed_);
    if (given->second.shape != shape) {
      throw InputError("--input {} has the shape {}. Give it {}, or change the sizes.", name,
                       shape_text(given->second.shape), shape_text(shape));
    }
    return given->second.as(dtype);
  }

  Q4Weights q4(int64_t n, int64_t k, int64_t group, bool zero_points) {
    if (options_.inputs.contains("weight"))
      return Q4Weights::quantize(values("weight", DType::f32, {n, k}), group, zero_points);
    Q4Weights weights{.n = n, .k = k, .group = group};
    const int64_t groups = weights.groups_per_row();
    weights.nibbles.resize(n * groups * group / 2);
    weights.scales.resize(n * groups);
    weights.zero_points.resize(zero_points ? n * groups : 0);
    // Scales of either sign, of the size that keeps a product's outputs as large as its inputs.
    const auto scale = static_cast<float>(1 / (4 * std::sqrt(k)));
    constexpr int64_t kChunks = 64;
    parallel_for(kChunks, [&, seed = ++seed_](size_t chunk) {
      std::mt19937_64 random(seed * kChunks + chunk);
      for (int64_t index = n * groups * chunk / kChunks; index < n * groups * int64_t(chunk + 1) / kChunks;
           ++index) {
        std::generate_n(reinterpret_cast<uint64_t*>(&weights.nibbles[index * group / 2]), group / 16,
                        std::ref(random));
        const uint64_t bits = random();
        weights.scales[index] = float_from_half(
            half_from_float(scale * (512 + (bits & 1023)) / (bits >> 63 != 0 ? 1024 : -1024)));
        if (zero_points) weights.zero_points[index] = bits >> 16 & 15;
      }
    });
    return weights;
  }

 private:
  const WorkloadOptions& options_;
  int64_t reserved_ = 0;
  uint64_t seed_ = 0;
};

int64_t weight_bytes(ops::Math math) { return math == ops::Math::f16 ? 2 : 4; }

/// Adds the op to a graph, and returns its output.
using OpBuilder = std::function<Tensor(GraphMaker&)>;

OpBuilder linear_workload(Spelling& keys) {
  const bool quantized = keys.op() == "linear_q4";
  const auto given_m = keys.given_size("x", 0);
  const SizeRange m = keys.range("m", given_m);
  const int64_t n = keys.number("n", keys.given_size("weight", 0));
  const auto x_k = keys.given_size("x", 1), weight_k = keys.given_size("weight", 1);
  if (x_k && weight_k && x_k != weight_k) {
    keys.fail(fmt::format(
        "the rows of x have {} values, and those of weight {}. Give x as m by k, and weight as n by k.", *x_k,
        *weight_k));
  }
  const int64_t k = keys.number("k", weight_k ? weight_k : x_k);
  const int64_t group = quantized ? keys.number("group", 32) : 0;
  const bool zero_points = quantized && keys.number("zero_points", 0, 0) != 0;
  const bool bias = keys.number("bias", keys.given_size("bias", 0) ? 1 : 0, 0) != 0;
  const DType dtype = keys.dtype();
  const ops::Math math = keys.math();
  if (!bias && keys.options().inputs.contains("bias"))
    keys.fail("bias=0 leaves --input bias unused. Drop one.");
  if (quantized) Q4Weights::check_sizes(n, k, group);
  keys.check_elements("x", {m.max, k});
  keys.check_elements("y", {m.max, n});
  keys.check_elements("weight", {n, k}, quantized ? kMaxQ4Weights : kMaxElements);
  return [=](GraphMaker& make) {
    make.reserve(quantized ? n * k / 2 : n * k * weight_bytes(math));
    const Tensor x = make.graph().add_input("x", dtype, {make.size("m", m, given_m), k});
    const ops::LinearOptions options{
        bias ? make.values("bias", DType::f32, {n}).floats() : std::vector<float>(), math};
    return quantized ? ops::linear_q4(make.graph(), x, make.q4(n, k, group, zero_points), options)
                     : ops::linear(make.graph(), x, make.values("weight", dtype, {n, k}), options);
  };
}

OpBuilder matmul_workload(Spelling& keys) {
  const int64_t batch = keys.number("batch", 1);
  const int64_t m = keys.number("m");
  const int64_t n = keys.number("n");
  const int64_t k = keys.number("k");
  const DType dtype = keys.dtype();
  const ops::Math math = keys.math();
  for (const Extents& shape : {Extents{batch, m, k}, {batch, k, n}, {batch, m, n}})
    keys.check_elements("a tensor", shape);
  return [=](GraphMaker& make) {
    const Tensor x = make.graph().add_input("x", dtype, {batch, m, k});
    return ops::matmul(make.graph(), x, make.graph().add_input("other", dtype, {batch, k, n}), math);
  };
}

OpBuilder conv_workload(Spelling& keys) {
  const auto given_batch = keys.given_size("x", 0);
  const SizeRange batch = keys.range("batch", given_batch.value_or(1));
  const int64_t size = keys.number("size", keys.given_size("x", 2));
  const int64_t cin = keys.number("cin", keys.given_size("x", 1));
  const int64_t cout = keys.number("cout", keys.given_size("weight", 0));
  const int64_t kernel = keys.number("kernel", keys.given_size("weight", 2));
  const int64_t stride = keys.number("stride", 1);
  const int64_t groups = keys.number("groups", 1);
  const DType dtype = keys.dtype();
  const ops::Math math = keys.math();
  if (cin % groups != 0 || cout % groups != 0)
    keys.fail("groups does not divide the channels. Make cin and cout multiples of it.");
  keys.check_elements("x", {batch.max, cin, size, size});
  keys.check_elements("y", {batch.max, cout, size / stride, size / stride});
  keys.check_elements("weight", {cout, cin / groups, kernel, kernel});
  return [=](GraphMaker& make) {
    make.reserve(cout * (cin / groups) * kernel * kernel * weight_bytes(math));
    const Tensor x = make.graph().add_input(
        "x", dtype, {make.size("batch", batch, given_batch), cin, size, size}, {.packed_axis = 1});
    const std::array<int64_t, 2> pad{kernel / 2, kernel / 2};
    return ops::conv2d(
        make.graph(), x, make.values("weight", dtype, {cout, cin / groups, kernel, kernel}),
        {.stride = {stride, stride}, .pad_before = pad, .pad_after = pad, .groups = groups, .math = math});
  };
}

OpBuilder ffn_workload(Spelling& keys) {
  const auto given_m = keys.given_size("x", 0);
  const SizeRange m = keys.range("m", given_m);
  const int64_t dim = keys.number("dim");
  const int64_t hidden = keys.number("hidden");
  const int64_t layers = keys.number("layers", 1);
  const int64_t group = keys.number("group", 32);
  const DType dtype = keys.dtype();
  const ops::Math math = keys.math();
  Q4Weights::check_sizes(hidden, dim, group);
  if (layers > 1024) keys.fail("that is too many layers. Use up to 1024.");
  keys.check_elements("a tensor", {m.max, std::max(dim, hidden)});
  keys.check_elements("the weights", {layers, 3, dim, hidden}, kMaxQ4Weights);
  return [=](GraphMaker& make) {
    make.reserve(layers * 3 * dim * hidden / 2);
    ComputeGraph& graph = make.graph();
    const auto project = [&](const Tensor& from, int64_t n, int64_t k) {
      return ops::linear_q4(graph, from, make.q4(n, k, group, false), {.math = math});
    };
    Tensor x = make.graph().add_input("x", dtype, {make.size("m", m, given_m), dim});
    for (int64_t layer = 0; layer < layers; ++layer) {
      const Tensor normed = ops::rms_norm(graph, x);
      const Tensor gate = ops::silu(graph, project(normed, hidden, dim));
      const Tensor gated = ops::mul(graph, gate, project(normed, hidden, dim));
      x = ops::add(graph, project(gated, dim, hidden), x);
    }
    return x;
  };
}

Extents shape_key(Spelling& keys) {
  const auto given = keys.options().inputs.find("x");
  Extents shape = keys.extents(
      "shape", given == keys.options().inputs.end() ? std::nullopt : std::optional(given->second.shape));
  keys.check_elements("x", shape);
  return shape;
}

OpBuilder copy_offset_workload(Spelling& keys) {
  const Extents shape = shape_key(keys);
  const Extents box = keys.extents("box", shape);
  const Extents from = keys.extents("from", Extents(shape.size()), 0);
  const Extents to = keys.extents("to", Extents(shape.size()), 0);
  const DType dtype = keys.dtype();
  return [=](GraphMaker& make) {
    const Tensor x = make.graph().add_input("x", dtype, shape_from(shape));
    Tensor y = make.graph().add_state(dtype, shape);
    ops::copy_offset(make.graph(), x, y, shape_from(box), shape_from(from), shape_from(to));
    return y;
  };
}

/// For ops of one shape.
template <Tensor (*kApply)(GraphMaker&, const Tensor&)>
OpBuilder shaped_workload(Spelling& keys) {
  const Extents shape = shape_key(keys);
  const DType dtype = keys.dtype();
  return
      [=](GraphMaker& make) { return kApply(make, make.graph().add_input("x", dtype, shape_from(shape))); };
}

Tensor apply_add(GraphMaker& make, const Tensor& x) {
  return ops::add(make.graph(), x, make.graph().add_input("other", x.dtype, x.shape));
}
Tensor apply_silu(GraphMaker& make, const Tensor& x) { return ops::silu(make.graph(), x); }
Tensor apply_softmax(GraphMaker& make, const Tensor& x) { return ops::softmax(make.graph(), x); }
Tensor apply_rms_norm(GraphMaker& make, const Tensor& x) { return ops::rms_norm(make.graph(), x); }
Tensor apply_layer_norm(GraphMaker& make, const Tensor& x) { return ops::layer_norm(make.graph(), x); }
Tensor apply_transpose(GraphMaker& make, const Tensor& x) {
  return ops::copy(make.graph(), ops::transpose(x));
}

struct OpEntry {
  std::string_view name, keys, tensors;
  OpBuilder (*parse)(Spelling&);
};

constexpr std::array<OpEntry, 12> kOpEntries{{
    {"linear_q4", "m,n,k[,group=32,zero_points=0,bias=0,math]", "x, weight, bias", linear_workload},
    {"linear", "m,n,k[,bias=0,math]", "x, weight, bias", linear_workload},
    {"matmul", "m,n,k[,batch=1,math]", "x, other", matmul_workload},
    {"conv2d", "size,cin,cout,kernel[,batch=1,stride=1,groups=1,math]", "x, weight", conv_workload},
    {"ffn_q4", "m,dim,hidden[,layers=1,group=32,math]", "x", ffn_workload},
    {"add", "shape", "x, other", shaped_workload<apply_add>},
    {"silu", "shape", "x", shaped_workload<apply_silu>},
    {"softmax", "shape", "x", shaped_workload<apply_softmax>},
    {"rms_norm", "shape", "x", shaped_workload<apply_rms_norm>},
    {"layer_norm", "shape", "x", shaped_workload<apply_layer_norm>},
    {"transpose", "shape", "x", shaped_workload<apply_transpose>},
    {"copy_offset", "shape[,box,from,to]", "x", copy_offset_workload},
}};

}  // namespace

std::string op_spellings() {
  std::string text;
  for (const OpEntry& entry : kOpEntries)
    text += fmt::format("  {:<12} {}  ({})\n", entry.name, entry.keys, entry.tensors);
  return text;
}

Workload parse_op_workload(const std::string& text, const WorkloadOptions& options) {
  Spelling keys(text, options);
  const auto* entry = std::ranges::find(kOpEntries, keys.op(), &OpEntry::name);
  if (entry == kOpEntries.end()) {
    keys.fail(fmt::format(
        "'{}' is not an op, an .onnx model or a .json kernel. The ops, with their keys and inputs:\n{}",
        keys.op(), op_spellings()));
  }
  // A misspelt name must not pass for a result on the user's data.
  for (const auto& [input, data] : options.inputs) {
    if (fmt::format(" {},", entry->tensors).find(" " + input + ",") == std::string::npos)
      keys.fail(fmt::format("it has no tensor named '{}'. Use {}.", input, entry->tensors));
  }
  const OpBuilder builder = entry->parse(keys);
  const std::string name = keys.finish();
  return {text, name, [&options, builder, text, name](const Device& device) {
            GraphMaker make(device, options);
            try {
              make.finish(builder(make));
            } catch (const InputError& error) {
              throw InputError("{}: {}", text, error.what());
            }
            make.graph().set_identity(name);
            return std::move(make.built);
          }};
}

}  // namespace archtune
