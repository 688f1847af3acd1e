// Made-up files with round figures.
#pragma once

#include <fmt/core.h>

#include "reports/compare.h"
#include "support/numbers.h"
#include "tests/harness/child.h"

namespace archtune::testing {

using reports::Format;
using ::testing::HasSubstr;
using ::testing::Not;

inline const std::string kHostileName = R"(<script>alert(1)</script> | =1+1 "x")";

inline Metric measured(double value, std::string unit, double noise = 0.005) {
  return {.value = value,
          .unit = std::move(unit),
          .interval = Interval{value * (1 - noise), value * (1 + noise)}};
}

inline void scale(Metric& metric, double factor) {
  metric.value *= factor;
  if (metric.interval) metric.interval = {metric.interval->low * factor, metric.interval->high * factor};
}

inline Profile sample_profile(const std::string& name = "Sample GPU", double speed = 1) {
  Profile profile{{name, 1, 2, "driver 1.0", "discrete"},
                  {{"core.count", measured(40, "count", 0)},
                   {"core.resident_threads", measured(1024, "count", 0)},
                   {"warp.size", measured(32, "count", 0)},
                   {"registers.per_thread", measured(255, "count", 0)},
                   {"registers.per_core", measured(65536, "count", 0)},
                   {"registers.pooled", measured(1, "bool", 0)},
                   {"query.sm_count", {.value = 40, .unit = "count", .source = Source::opencl}},
                   {"query.memory_size", {.value = 85'520'809'985, .unit = "B", .source = Source::vulkan}},
                   {"buffer.read_bandwidth", measured(5e11 * speed, "B/s")},
                   {"texture2d.read_bandwidth", measured(7.5e11 * speed, "B/s")},
                   {"buffer.latency", measured(3e-7 / speed, "s")},
                   {"buffer.cache.levels", measured(2, "count", 0)},
                   {"buffer.cache.l1.size", measured(64 * kKiB, "B", 0.1)},
                   {"buffer.cache.l1.latency", measured(3e-8 / speed, "s")},
                   {"buffer.cache.l1.bandwidth", measured(5e12 * speed, "B/s")},
                   {"buffer.cache.l2.size", measured(4 * kMiB, "B", 0.1)},
                   {"buffer.cache.l2.latency", measured(1.2e-7 / speed, "s")},
                   {"buffer.cache.l2.bandwidth", measured(1.5e12 * speed, "B/s")},
                   {"compute.fp32", measured(1e13 * speed, "op/s")},
                   {"compute.matrix_fp16", measured(8e13 * speed, "op/s")},
                   {"compute.fp64", Metric::missing(Status::unsupported, "the device lacks shaderFloat64")},
                   {"dispatch.latency", measured(2e-6 / speed, "s")}}};
  for (const char* step : {"buffer.cache.l1.size", "buffer.cache.l2.size"})
    profile.metrics[step].curve = "buffer.latency_by_size";
  Curve& latency = profile.curves["buffer.latency_by_size"] = {"working set", "B", "latency", "s"};
  for (int64_t size = kKiB; size <= 64 * kMiB; size *= 2) {
    latency.points.push_back({static_cast<double>(size), (size <= 64 * kKiB  ? 3e-8
                                                          : size <= 4 * kMiB ? 1.2e-7
                                                                             : 3e-7) /
                                                             speed});
  }
  for (const auto& [storage, wide, square] :
       {std::tuple{"buffer", 5e11, 2.5e11}, {"texture2d", 5e11, 7.5e11}}) {
    profile.curves[fmt::format("{}.read_bandwidth_by_shape", storage)] = {
        "group width",
        "count",
        "bandwidth",
        "B/s",
        {{64, wide * speed, "64x1x1"}, {8, square * speed, "8x8x1"}}};
  }
  return profile;
}

inline const std::string kSampleWorkload =
    "linear_q4:m=1,n=14336,k=4096,group=32,bias=0,zeros=0,dtype=f32,math=f32";

/// One node that moves 40 MB in 100 us: 80% of the sample profile's bandwidth.
inline Plan sample_plan(const std::string& name = "Sample GPU") {
  const GraphChoice choice{
      {}, {{"linear", {Storage::texture2d, {{14336, {"gemv", {{"rows", 4}}}, 1e-4, 2.5e-4, 1.2e8, 4e7}}}}}};
  return {sample_profile(name).device, {{kSampleWorkload, {choice, 1e-4, 2.5e-4, 30, 900, 2}}}};
}

inline Results sample_results(const std::string& name = "Sample GPU") {
  return {sample_profile(name).device,
          {{kSampleWorkload,
            {measured(1e-4, "s"),
             "linear_q4:m=1",
             "plan",
             sample_plan().workloads[kSampleWorkload].choice,
             3e-7,
             "gpu",
             "rotated",
             {{"y", "linear", 1e-4, 1.2e8, 4e7}}}}}};
}

/// Each as the loader gives it after a trip through a file.
template <typename... Files>
std::vector<reports::Input> inputs_of(const Files&... files) {
  const ScratchDir dir;
  int number = 0;
  (dir.write(fmt::format("run{}.json", ++number), to_json_text(files)), ...);
  return reports::load_inputs({dir.path()});
}

/// With each run of white space as one space, so that a match does not depend on the layout.
inline std::string squeezed(const std::string& text) {
  std::string out;
  for (const char letter : text) {
    if (letter != ' ' && letter != '\n')
      out += letter;
    else if (!out.ends_with(' '))
      out += ' ';
  }
  return out;
}

}  // namespace archtune::testing
