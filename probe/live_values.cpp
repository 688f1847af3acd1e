#include "probe/live_values.h"

#include <algorithm>
#include <cstring>

namespace archtune {
namespace {

constexpr uint32_t kLiveFactor = 0x2C1B3C6D;

// The loop's own instructions must not weigh more on few values than on many.
int64_t live_turns(int64_t count) { return ceil_div(128, count); }

}  // namespace

int64_t LiveValues::operations_per_step() const { return count * live_turns(count); }

ShaderSpec LiveValues::shader(bool census) const {
  ShaderSpec spec{.name = "probes/live_values.comp",
                  .defines = numbers_as_defines({{"LIVE", count}, {"TURNS", live_turns(count)}}),
                  .group = {threads, 1, 1},
                  .statistics = true};
  if (census) {
    spec.defines["CENSUS"] = "1";
    spec.bindings = {BindingKind::storage_buffer};
  }
  return spec;
}

Job LiveValues::job(const BoundPipeline& kernel, int64_t steps) const {
  std::vector<uint32_t> values(count, 1);
  for (size_t index = 1; index < values.size(); ++index) values[index] = values[index - 1] * kLiveFactor + 1;
  uint32_t last = values.back();
  for (int64_t turn = 0; turn < steps * live_turns(count); ++turn) {
    for (uint32_t& value : values) last = value = value * kLiveFactor + last;
  }
  return {.kernel = kernel, .steps = steps, .checksum = last, .arguments = {kLiveFactor}};
}

std::optional<int64_t> LiveValues::groups_at_once(Experiment& experiment, const Pipeline& census) const {
  const Buffer counters(experiment.device(), 2 * sizeof(uint32_t));
  upload(experiment.device(), counters, std::span<const std::byte>());
  const BoundPipeline kernel = experiment.bind(census, {counters});
  // Each group stays long enough for all the others that fit to start.
  Job crowd = job(kernel, experiment.size_for([&](int64_t steps) { return job(kernel, steps); }, kMaxSteps,
                                              experiment.job_seconds()));
  for (crowd.groups[0] = 16; crowd.groups[0] <= experiment.can().max_group_count[0];) {
    experiment.run(crowd);
    uint32_t peak = 0;
    std::memcpy(&peak, download(experiment.device(), counters.slice(sizeof peak, sizeof peak)).data(),
                sizeof peak);
    if (peak <= crowd.groups[0] / 2) return peak;
    crowd.groups[0] = 4 * peak;
  }
  return std::nullopt;
}

}  // namespace archtune
