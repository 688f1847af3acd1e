// The best number of 32-bit words to read in one access.
//
// The streaming read runs with elements of 1, 2 and 4 words; textures have no sure two-word format. Expect
// the bandwidth to rise with the width and level off. The widest wins unless a narrower one is clearly
// faster.
#include "probe/catalog.h"
#include "probe/stream.h"

namespace archtune {
namespace {

void measure_vector_width(Experiment& experiment, const SurfaceKind& storage) {
  const Box group = storage.dimensions == 1 ? Box{128, 1, 1} : Box{16, 8, 1};
  std::vector<SurfaceKind> kinds;
  std::vector<ShaderSpec> specs;
  for (const int64_t words : {1, 2, 4}) {
    if (words == 2 && storage.dimensions > 1) continue;
    kinds.push_back({storage.storage, storage.dimensions, words});
    specs.insert(specs.end(), {Stream::filler(kinds.back()), Stream::shader(kinds.back(), group, false)});
  }
  const std::vector<Pipeline> pipelines = experiment.compile(specs);

  const std::string curve = storage.name("read_bandwidth_by_width");
  auto& points = experiment.curve(curve, {"words an access", "count", "bandwidth", "B/s"});
  CurvePoint best;
  for (size_t index = 0; index < kinds.size(); ++index) {
    Stream stream(experiment, kinds[index], Stream::largest(experiment, kinds[index]), pipelines[2 * index]);
    const JobSource reads = stream.jobs(pipelines[2 * index + 1], group, false);
    stream.size_window(reads);
    const double rate = stream.window_bytes() / experiment.time(std::span(&reads, 1)).front().seconds;
    points.push_back({static_cast<double>(kinds[index].words), rate});
    if (rate * kLeastRise > best.y) best = {points.back().x, std::max(rate, best.y)};
  }
  experiment.report(storage.name("vector_width"), exactly(best.x, "count", curve));
}

}  // namespace

Probe vector_width_probe(const SurfaceKind& kind) {
  return {.name = kind.name("vector_width"),
          .summary = "The best number of words to read at once",
          .metrics = {kind.name("vector_width")},
          .run = [kind](Experiment& experiment) { measure_vector_width(experiment, kind); },
          .weight = 2};
}

}  // namespace archtune
