// Peak throughput of each kind of arithmetic, on scalars and on vectors of four.
//
// Every thread runs eight independent chains of one operation, with no memory traffic, in enough groups
// that doubling them does not raise the rate. A GPU with scalar lanes gives the same figure both ways; one
// with vector or packed units is faster on vectors.
#include "probe/arithmetic.h"

#include <cmath>

#include "probe/catalog.h"

namespace archtune {
namespace {

constexpr int64_t kArithmeticValues = 8;
constexpr int64_t kArithmeticTurns = 64;

double add_one(double x) { return x + 1; }

double square_and_add_one(double x) {
  const auto bits = static_cast<uint32_t>(static_cast<int32_t>(x));
  return static_cast<int32_t>(bits * bits + 1);
}

double add_squares_of_bytes(double x) {
  const auto bits = static_cast<uint32_t>(static_cast<int32_t>(x));
  uint32_t sum = bits;
  for (int shift = 0; shift < 32; shift += 8)
    sum += static_cast<int8_t>(bits >> shift) * static_cast<int8_t>(bits >> shift);
  return static_cast<int32_t>(sum);
}

void measure_arithmetic(Experiment& experiment, const Arithmetic& kind, const std::string& name) {
  if (kind.feature != nullptr && !(experiment.can().*kind.feature)) {
    throw ProbeEnded(Status::unsupported, fmt::format("the device lacks {}", kind.feature_name));
  }
  std::vector<ShaderSpec> specs{kind.shader(false)};
  if (!kind.vector_type.empty()) specs.push_back(kind.shader(true));
  std::vector<Metric> rates;
  for (const Pipeline& pipeline : experiment.compile(specs)) {
    const bool vector = !rates.empty();
    rates.push_back(kind.peak_rate(experiment, pipeline, vector));
    if (specs.size() > 1) experiment.report(name + (vector ? ".vector" : ".scalar"), rates.back());
  }
  experiment.report(name, best_of(rates));
}

}  // namespace

const Arithmetic kFp32{"fp32", "float", "vec4", "fma(x, one, one)", add_one};

ShaderSpec Arithmetic::shader(bool vector, int64_t threads) const {
  const int64_t width = vector ? 4 : 1;
  ShaderSpec spec{.name = "probes/arithmetic.comp",
                  .defines = numbers_as_defines({{"WIDTH", width},
                                                 {"CHAINS", kArithmeticValues / width},
                                                 {"TURNS", kArithmeticTurns},
                                                 {"SCALE", scale}}),
                  .group = {threads, 1, 1}};
  spec.defines["TYPE"] = vector ? vector_type : scalar_type;
  spec.defines["NEXT"] = glsl;
  spec.defines[fmt::format("KIND_{}", name)] = "1";
  return spec;
}

Job Arithmetic::job(const BoundPipeline& kernel, bool vector, int64_t steps) const {
  Job job{.kernel = kernel, .steps = steps, .arguments = {1}};
  for (int64_t start = 0; start < kArithmeticValues; ++start) {
    auto x = static_cast<double>(start);
    for (int64_t turn = 0; turn < steps * kArithmeticTurns; ++turn) x = next(x);
    job.checksum += static_cast<uint32_t>(static_cast<int32_t>(x * scale)) * (vector ? 1 : 4);
  }
  return job;
}

Metric Arithmetic::peak_rate(Experiment& experiment, const Pipeline& pipeline, bool vector) const {
  // The most steps whose sums fp16 still holds exactly.
  constexpr int64_t kSteps = 31;
  return experiment.peak_rate(job(experiment.bind(pipeline), vector, kSteps),
                              operations * kThreads * kArithmeticValues * kArithmeticTurns * kSteps, "op/s");
}

std::vector<Probe> arithmetic_probes() {
  const std::array<Arithmetic, 6> kinds{{
      kFp32,
      {"fp16", "float16_t", "f16vec4", kFp32.glsl, add_one, 2, 1, &Capabilities::fp16, "shaderFloat16"},
      {"fp64", "double", "dvec4", kFp32.glsl, add_one, 2, 1, &Capabilities::fp64, "shaderFloat64"},
      // Not linear in x, since a compiler may merge integer operations that are.
      {"int32", "int", "ivec4", "x * x + one", square_and_add_one},
      {"int8_dot", "int", "", "packed_dot(x, x, 0) + x", add_squares_of_bytes, 8, 1, &Capabilities::int8_dot,
       "shaderIntegerDotProduct"},
      // It settles at 0.641, so that rounding does not decide the checksum.
      {"transcendental", "float", "vec4", "exp2(-x)", [](double x) { return std::exp2(-x); }, 1, 32},
  }};
  std::vector<Probe> probes;
  for (const Arithmetic& kind : kinds) {
    const std::string name = fmt::format("compute.{}", kind.name);
    probes.push_back(
        {.name = name,
         .summary = fmt::format("Peak {} throughput", kind.name),
         .metrics = {name},
         .run = [kind, name](Experiment& experiment) { measure_arithmetic(experiment, kind, name); },
         .quick = kind.name == "fp32" || kind.name == "fp16"});
    if (!kind.vector_type.empty()) probes.back().metrics = {name, name + ".scalar", name + ".vector"};
  }
  return probes;
}

}  // namespace archtune
