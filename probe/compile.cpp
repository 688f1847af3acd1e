// The time from GLSL to a pipeline that has run once, with no cache to help.
//
// A kernel of 512 multiply-adds is compiled with a constant that differs each time, so that neither
// archtune's cache nor the driver's has seen it. It runs once, since some drivers finish compiling only then.
#include <random>

#include "probe/arithmetic.h"
#include "probe/catalog.h"

namespace archtune {
namespace {

void measure_compile_time(Experiment& experiment) {
  std::random_device entropy;
  std::vector<double> seconds;
  while (std::ssize(seconds) < experiment.repeats_or(5)) {
    ShaderSpec spec = kFp32.shader(false);
    spec.defines["SALT"] = fmt::format("{}u", entropy() | 2U);
    const Stopwatch watch;
    experiment.run(kFp32.job(experiment.kernel(spec), false, 1));
    seconds.push_back(watch.seconds());
  }
  experiment.report("pipeline.compile_time", host_bound(summary_of(seconds, "s"), 0.04));
}

}  // namespace

Probe compile_probe() {
  return {.name = "compile",
          .summary = "The time to compile a pipeline",
          .metrics = {"pipeline.compile_time"},
          .run = measure_compile_time};
}

}  // namespace archtune
