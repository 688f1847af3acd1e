// Probes a GPU, chooses kernels for an int4 product from the profile, and runs it at several sizes.
#include <archtune.h>

#include <cstdio>

int main() try {
  using namespace archtune;
  constexpr int64_t kInputs = 256, kOutputs = 128;

  const Device device = Device::open();
  const GPUInfo info(device);
  const Profile profile =
      info.stored_profile() ? *info.stored_profile() : info.probe({.quick = true, .budget_seconds = 5});

  const Q4Weights weights = Q4Weights::quantize(HostTensor::random(DType::f32, {kOutputs, kInputs}, 1));
  ComputeGraph graph(device);
  const SymInt rows = graph.add_symint("rows", {.min = 1, .max = 16});
  const Tensor x = graph.add_input("x", DType::f32, {rows, kInputs});
  graph.add_output("y", ops::linear_q4(graph, x, weights));

  // `search` would time the candidates instead, and `load_plan` would read a plan that was shipped.
  graph.prepare(Tuner(device, profile).predict(graph));

  for (const int64_t count : {1, 7, 16}) {
    const HostTensor input = HostTensor::random(DType::f32, {count, kInputs}, count);
    graph.set_input("x", input);  // This sets `rows` too.
    graph.execute();
    const HostTensor y = graph.output("y");

    ErrorMeter meter;
    for (int64_t i = 0; i < y.count(); ++i) {
      double sum = 0;
      for (int64_t k = 0; k < kInputs; ++k)
        sum += input.at(i / kOutputs * kInputs + k) * weights.at(i % kOutputs, k);
      meter.add(y.at(i), sum);
    }
    std::printf("y is %s, with error %.1e\n", shape_text(y.shape).c_str(), meter.error());
    if (meter.error() > 1e-5) return 1;
  }
} catch (const archtune::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
