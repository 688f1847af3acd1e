// Read and write bandwidth of memory, by workgroup shape.
//
// Threads stream once through a surface far larger than the last cache, 16 bytes an access. A shape whose
// warps touch whole cache lines reaches the memory's limit, and one that cuts across lines falls short.
// Expect buffers to favour wide shapes and textures square ones.
#include <algorithm>

#include "probe/catalog.h"
#include "probe/stream.h"

namespace archtune {
namespace {

std::vector<Box> group_shapes(const Experiment& experiment, const SurfaceKind& kind) {
  std::vector<Box> shapes{{8, 8, 1}, {64, 1, 1}, {16, 4, 1}, {1, 64, 1}, {32, 8, 1}, {4, 64, 1}, {8, 32, 1}};
  if (!experiment.quick()) shapes.insert(shapes.end(), {{32, 2, 1}, {4, 16, 1}, {2, 32, 1}, {16, 16, 1}});
  if (kind.dimensions < 3) shapes.push_back({256, 1, 1});
  if (kind.dimensions == 3) shapes.insert(shapes.end(), {{4, 4, 4}, {16, 1, 4}, {4, 16, 4}, {8, 8, 4}});
  std::erase_if(shapes, [&](const Box& shape) { return !experiment.can().fits_group(shape); });
  std::ranges::sort(shapes, {}, [](const Box& shape) { return std::pair(volume_of(shape), shape); });
  return shapes;
}

void measure_bandwidth(Experiment& experiment, const SurfaceKind& kind) {
  const std::vector<Box> shapes = group_shapes(experiment, kind);
  std::vector<ShaderSpec> specs;
  for (const bool writes : {false, true}) {
    for (const Box& shape : shapes) specs.push_back(Stream::shader(kind, shape, writes));
  }
  specs.push_back(Stream::filler(kind));
  const std::vector<Pipeline> pipelines = experiment.compile(specs);
  const Box extent = Stream::largest(experiment, kind);
  // Textures share the last cache with buffers.
  if (const auto levels = experiment.known("buffer.cache.levels")) {
    const double last_cache = experiment.known(fmt::format("buffer.cache.l{}.size", *levels)).value_or(0);
    if (volume_of(extent) * kElementBytes < 2 * last_cache) {
      throw ProbeEnded(Status::inconclusive, "the largest surface allowed hardly outgrows the last cache");
    }
  }
  Stream stream(experiment, kind, extent, pipelines.back());

  auto pipeline = pipelines.begin();
  for (const bool writes : {false, true}) {
    std::vector<JobSource> jobs;
    jobs.reserve(shapes.size());
    for (const Box& shape : shapes) jobs.push_back(stream.jobs(*pipeline++, shape, writes));
    stream.size_window(jobs.back());
    const std::vector<Timing> timings = experiment.time(jobs);

    const std::string name = kind.name(writes ? "write_bandwidth" : "read_bandwidth");
    auto& points = experiment.curve(name + "_by_shape", {"workgroup width", "count", "bandwidth", "B/s"});
    std::vector<Metric> rates;
    for (size_t index = 0; index < shapes.size(); ++index) {
      const auto& [x, y, z] = shapes[index];
      rates.push_back(rate_of(stream.window_bytes(), timings[index], "B/s"));
      rates.back().curve = name + "_by_shape";
      points.push_back({static_cast<double>(x), rates.back().value, fmt::format("{}x{}x{}", x, y, z)});
    }
    experiment.report(name, best_of(rates));
  }
}

}  // namespace

Probe bandwidth_probe(const SurfaceKind& kind) {
  return {.name = kind.name("bandwidth"),
          .summary = "Read and write bandwidth of memory, by workgroup shape",
          .metrics = {kind.name("read_bandwidth"), kind.name("write_bandwidth")},
          .run = [kind](Experiment& experiment) { measure_bandwidth(experiment, kind); },
          .quick = true,
          .weight = 6};
}

}  // namespace archtune
