// Times op workloads through an installed ggml's Vulkan backend, as `archtune run` times them: wall time
// over dependent repetitions, with weights and large inputs rotated. Prints "SECONDS WORKLOAD" lines.
#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpp.h>
#include <ggml-vulkan.h>
#include <ggml.h>

#include <algorithm>
#include <cmath>

#include "support/error.h"
#include "support/numbers.h"
#include "vkbackend/device/timing.h"
#include "workloads/spelling.h"

namespace archtune::bench {
namespace {

constexpr size_t kMaxGraphNodes = 16384;

ggml_context_ptr make_context() {
  return ggml_context_ptr(
      ggml_init({kMaxGraphNodes * ggml_tensor_overhead() + ggml_graph_overhead_custom(kMaxGraphNodes, false),
                 nullptr, true}));
}

struct Operand {
  ggml_type type;
  /// In ggml's order, the fastest axis first.
  Extents shape;
  bool is_weight = false;

  int64_t bytes() const { return ggml_row_size(type, element_count(shape)); }
  bool rotates() const { return is_weight || bytes() > kLargeInputBytes; }
};

using Operands = std::vector<ggml_tensor*>;

struct Case {
  std::vector<Operand> operands;
  std::function<ggml_tensor*(ggml_context*, const Operands&)> apply;
  /// Its result is the first operand of the next repetition.
  bool chains = false;
};

ggml_type tensor_type(Spelling& keys) { return keys.dtype() == DType::f16 ? GGML_TYPE_F16 : GGML_TYPE_F32; }
ggml_type weight_type(Spelling& keys) {
  return keys.math() == ops::Math::f16 ? GGML_TYPE_F16 : GGML_TYPE_F32;
}

Case linear_case(Spelling& keys) {
  const int64_t k = keys.number("k");
  const Operand x{tensor_type(keys), {k, keys.number("m")}};
  return {{x, {keys.op() == "linear_q4" ? GGML_TYPE_Q4_0 : weight_type(keys), {k, keys.number("n")}, true}},
          [](ggml_context* context, const Operands& in) {
            ggml_tensor* y = ggml_mul_mat(context, in[1], in[0]);
            ggml_mul_mat_set_prec(y, GGML_PREC_F32);
            return y;
          }};
}

Case conv_case(Spelling& keys) {
  const int64_t size = keys.number("size");
  const int64_t cin = keys.number("cin");
  const int kernel = keys.number("kernel");
  const int stride = keys.number("stride", 1);
  const Operand x{tensor_type(keys), {size, size, cin, keys.number("batch", 1)}};
  return {{x, {weight_type(keys), {kernel, kernel, cin, keys.number("cout")}, true}},
          [=](ggml_context* context, const Operands& in) {
            return ggml_conv_2d_direct(context, in[1], in[0], stride, stride, kernel / 2, kernel / 2, 1, 1);
          }};
}

Case ffn_case(Spelling& keys) {
  const int64_t dim = keys.number("dim");
  const int64_t hidden = keys.number("hidden");
  Case ffn{.operands = {{tensor_type(keys), {dim, keys.number("m")}}}, .chains = true};
  for (int64_t layer = keys.number("layers", 1); layer > 0; --layer) {
    for (const Extents& shape : {Extents{dim, hidden}, {dim, hidden}, {hidden, dim}})
      ffn.operands.push_back({GGML_TYPE_Q4_0, shape, true});
  }
  ffn.apply = [](ggml_context* context, const Operands& in) {
    ggml_tensor* x = in[0];
    for (size_t i = 1; i < in.size(); i += 3) {
      ggml_tensor* normed = ggml_rms_norm(context, x, 1e-5F);
      ggml_tensor* gated = ggml_swiglu_split(context, ggml_mul_mat(context, in[i], normed),
                                             ggml_mul_mat(context, in[i + 1], normed));
      x = ggml_add(context, ggml_mul_mat(context, in[i + 2], gated), x);
    }
    return x;
  };
  return ffn;
}

Case case_of(Spelling& keys) {
  const std::string& op = keys.op();
  if (op.starts_with("linear")) return linear_case(keys);
  if (op == "conv2d") return conv_case(keys);
  if (op == "ffn_q4") return ffn_case(keys);
  const std::map<std::string, decltype(Case::apply)> shaped{
      {"add", [](ggml_context* c, const Operands& in) { return ggml_add(c, in[0], in[1]); }},
      {"silu", [](ggml_context* c, const Operands& in) { return ggml_silu(c, in[0]); }},
      {"softmax", [](ggml_context* c, const Operands& in) { return ggml_soft_max(c, in[0]); }},
      {"rms_norm", [](ggml_context* c, const Operands& in) { return ggml_rms_norm(c, in[0], 1e-5F); }},
      {"layer_norm", [](ggml_context* c, const Operands& in) { return ggml_norm(c, in[0], 1e-5F); }},
      {"transpose",
       [](ggml_context* c, const Operands& in) { return ggml_cont(c, ggml_transpose(c, in[0])); }}};
  if (!shaped.contains(op)) keys.fail("this program has no ggml form of that op. Leave it out.");
  Operand x{tensor_type(keys), keys.extents("shape")};
  std::ranges::reverse(x.shape);
  return {std::vector(op == "add" ? 2 : 1, x), shaped.at(op)};
}

/// One stretch of random values, repeated: quantizing gigabytes would take longer than all the timing.
void fill_tensor(ggml_tensor* tensor, const Operand& operand) {
  const int64_t count = std::min<int64_t>(ggml_nelements(tensor), 1 << 20);
  std::vector<float> values = HostTensor::random(DType::f32, {count}, 1).floats();
  for (float& value : values) value *= operand.is_weight ? 2 / std::sqrt(operand.shape[0]) : 1;
  std::vector<char> bytes(ggml_nbytes(tensor));
  const size_t made = ggml_quantize_chunk(operand.type, values.data(), bytes.data(), 0, 1, count, nullptr);
  for (size_t at = made; at < bytes.size(); at += made)
    std::copy_n(bytes.data(), std::min(made, bytes.size() - at), &bytes[at]);
  ggml_backend_tensor_set(tensor, bytes.data(), 0, bytes.size());
}

/// `gauge` is the same GPU, opened by archtune so that both sides wait for its clock alike.
double time_repetitions(ggml_backend_t backend, const Device& gauge, const Case& work,
                        const std::vector<Operands>& copies, int64_t repetitions) {
  const ggml_context_ptr context = make_context();
  ggml_cgraph* graph = ggml_new_graph_custom(context.get(), kMaxGraphNodes, false);
  ggml_backend_buffer_ptr output;
  ggml_tensor* y = nullptr;
  for (int64_t repetition = 0; repetition < repetitions; ++repetition) {
    Operands operands = copies[repetition % copies.size()];
    if (work.chains && y != nullptr) operands[0] = y;
    y = work.apply(context.get(), operands);
    if (!work.chains) {
      // Writing the same memory is what makes ggml order one repetition after another.
      if (!output) output.reset(ggml_backend_alloc_buffer(backend, ggml_nbytes(y)));
      ggml_backend_tensor_alloc(output.get(), y, ggml_backend_buffer_get_base(output.get()));
    }
    ggml_build_forward_expand(graph, y);
  }
  const ggml_gallocr_ptr allocator(ggml_gallocr_new(ggml_backend_get_default_buffer_type(backend)));
  if (!ggml_gallocr_alloc_graph(allocator.get(), graph))
    throw DeviceError("ggml ran out of memory. Use smaller sizes.");
  const auto compute = [&] {
    if (ggml_backend_graph_compute(backend, graph) != GGML_STATUS_SUCCESS)
      throw DeviceError("ggml failed to compute.");
  };
  // The first run compiles.
  compute();
  raise_clock(gauge, compute);
  constexpr int kWarmUps = 2, kSamples = 7;
  std::vector<double> samples;
  for (int run = 0; run < kWarmUps + kSamples; ++run) {
    const Stopwatch watch;
    compute();
    if (run >= kWarmUps) samples.push_back(watch.seconds() / repetitions);
  }
  return median(samples);
}

double time_case(ggml_backend_t backend, const Device& gauge, const Case& work) {
  int64_t rotated = 0;
  for (const Operand& operand : work.operands) rotated += operand.rotates() ? operand.bytes() : 0;
  std::vector<Operands> copies(rotation_copies(gauge.capabilities(), rotated));

  const ggml_context_ptr context = make_context();
  for (Operands& copy : copies) {
    for (const Operand& operand : work.operands) {
      const bool own = operand.rotates() || &copy == copies.data();
      copy.push_back(
          own ? ggml_new_tensor(context.get(), operand.type, operand.shape.size(), operand.shape.data())
              : copies[0][copy.size()]);
    }
  }
  const ggml_backend_buffer_ptr memory(ggml_backend_alloc_ctx_tensors(context.get(), backend));
  if (!memory) throw DeviceError("ggml ran out of memory. Use smaller sizes.");
  for (size_t i = 0; i < work.operands.size(); ++i) {
    fill_tensor(copies[0][i], work.operands[i]);
    for (const Operands& copy : copies) ggml_backend_tensor_copy(copies[0][i], copy[i]);
  }
  // As long a sample as `archtune run` takes, in whole turns of the copies.
  const double estimate = time_repetitions(backend, gauge, work, copies, work.chains ? 1 : 8);
  const int64_t most = kMaxGraphNodes / 4 / work.operands.size();
  return time_repetitions(
      backend, gauge, work, copies,
      round_up(std::clamp<int64_t>(std::ceil(0.01 / estimate), 1, most), std::ssize(copies)));
}

}  // namespace
}  // namespace archtune::bench

int main(int argc, char** argv) {
  using namespace archtune;
  try {
    const ggml_backend_ptr backend(ggml_backend_vk_init(0));
    const Device gauge = Device::open({});
    const WorkloadOptions options;
    for (const std::string& workload : expand_workload_lists({argv + 1, argv + argc})) {
      Spelling keys(workload, options);
      fmt::print("{:.6g} {}\n", bench::time_case(backend.get(), gauge, bench::case_of(keys)), workload);
      std::fflush(stdout);
    }
  } catch (const std::exception& error) {
    fmt::print(stderr, "ggml_bench: {}\n", error.what());
    return 2;
  }
}
