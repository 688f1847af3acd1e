// Peak throughput of each kind of matrix unit.
//
// Every subgroup multiplies each matrix that it takes from shared memory into eight independent sums.
// Each shape that the driver lists is tried and the best counts.  Expect the hardware's own shape to win.
#include "probe/catalog.h"
#include "vkbackend/device/fragment_order.h"

namespace archtune {
namespace {

constexpr int64_t kMatrixChains = 8;
constexpr int64_t kMatrixTurns = 2;
// Sums are multiples of k, and fp16 holds 2,048 of those exactly.
constexpr int64_t kMatrixSteps = 512;

constexpr int64_t kMatrixRowBytes = 80;

struct MatrixKind {
  std::string metric;
  MatrixType operand, sum;
  std::string operand_glsl, sum_glsl;
};

const std::vector<MatrixKind>& matrix_kinds() {
  static const std::vector<MatrixKind> kinds{
      {"compute.matrix_fp16", MatrixType::f16, MatrixType::f32, "float16_t", "float"},
      {"compute.matrix_fp16_sum16", MatrixType::f16, MatrixType::f16, "float16_t", "float16_t"},
      {"compute.matrix_int8", MatrixType::s8, MatrixType::s32, "int8_t", "int"}};
  return kinds;
}

Metric matrix_rate(Experiment& experiment, const Pipeline& pipeline, const MatrixShape& shape,
                   int64_t subgroups) {
  Job job{.kernel = experiment.bind(pipeline),
          .arguments = {0, shape.operand == MatrixType::f16 ? 0x3C003C00 : 0x01010101}};
  const auto with_steps = [&](int64_t steps) {
    job.steps = steps;
    job.checksum = shape.k * kMatrixChains * kMatrixTurns * steps;
    return job;
  };
  // Fewer steps where the units are only emulated.
  const int64_t steps = experiment.size_for(with_steps, kMatrixSteps, 1e-3);
  return experiment.peak_rate(
      with_steps(steps), 2.0 * shape.m * shape.n * shape.k * subgroups * kMatrixChains * kMatrixTurns * steps,
      "op/s");
}

void measure_matrix_units(Experiment& experiment) {
  const Capabilities& can = experiment.can();
  if (can.matrix_needs_newer_build) {
    throw ProbeEnded(Status::unsupported,
                     "this build's glslang or Vulkan headers are too old for matrix units");
  }
  if (can.matrix_shapes.empty())
    throw ProbeEnded(Status::unsupported, "the device lacks VK_KHR_cooperative_matrix");
  const int64_t threads = experiment.group_threads(std::max<int64_t>(4 * can.subgroup_size, 128));
  std::vector<ShaderSpec> specs;
  std::vector<std::pair<std::string, MatrixShape>> cases;
  for (const MatrixKind& kind : matrix_kinds()) {
    for (const MatrixShape& shape : can.matrix_shapes) {
      if (shape.operand != kind.operand ||
          shape.k * (kind.operand == MatrixType::f16 ? 2 : 1) > kMatrixRowBytes ||
          shape.accumulator != kind.sum)
        continue;
      auto defines = numbers_as_defines({{"M", shape.m},
                                         {"N", shape.n},
                                         {"K", shape.k},
                                         {"CHAINS", kMatrixChains},
                                         {"TURNS", kMatrixTurns}});
      defines.insert({{"OPERAND", kind.operand_glsl}, {"SUM", kind.sum_glsl}});
      specs.push_back({.name = "probes/matrix.comp",
                       .defines = defines,
                       .group = {threads, 1, 1},
                       .full_subgroups = true});
      cases.emplace_back(kind.metric, shape);
    }
  }
  const std::vector<Pipeline> pipelines = experiment.compile(specs);
  // The clock dips as this much current is first drawn.
  for (const Stopwatch watch; !cases.empty() && watch.seconds() < 0.15;) {
    matrix_rate(experiment, pipelines[0], cases[0].second, threads / can.subgroup_size);
  }
  for (const MatrixKind& kind : matrix_kinds()) {
    std::vector<Metric> rates{
        Metric::missing(Status::unsupported, "the device lists no matrix shape of these types")};
    Curve by_shape{"multiply-adds a product", "count", "throughput", "op/s"};
    for (size_t index = 0; index < cases.size(); ++index) {
      const auto& [metric, shape] = cases[index];
      if (metric != kind.metric) continue;
      Metric& rate =
          rates.emplace_back(matrix_rate(experiment, pipelines[index], shape, threads / can.subgroup_size));
      if (rate.status != Status::ok) continue;
      rate.curve = metric + "_by_shape";
      by_shape.points.push_back({1.0 * shape.m * shape.n * shape.k, rate.value,
                                 fmt::format("{}x{}x{}", shape.m, shape.n, shape.k)});
    }
    experiment.curve(kind.metric + "_by_shape", by_shape);
    experiment.report(kind.metric, best_of(std::span(rates).subspan(rates.size() > 1 ? 1 : 0)));
  }
  // Choosing kernels asks for the lane order, and would otherwise wait for this shader to compile.
  fragment_order(experiment.device());
}

}  // namespace

Probe matrix_probe() {
  Probe probe{.name = "compute.matrix",
              .summary = "Peak throughput of each kind of matrix unit",
              .run = measure_matrix_units,
              .quick = true,
              .weight = 3};
  for (const MatrixKind& kind : matrix_kinds()) probe.metrics.push_back(kind.metric);
  return probe;
}

}  // namespace archtune
