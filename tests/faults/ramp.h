// A small kernel with a known answer, for faults to strike.
#pragma once

#include <algorithm>
#include <cstring>

#include "tests/harness/layer.h"
#include "vkbackend/device/staging.h"

namespace archtune::testing {

/// Writes `index + steps` to each float, by `steps` additions.
class Ramp {
 public:
  static constexpr int64_t kCount = 4096;

  static ShaderSpec spec(int64_t group = 64) {
    return {.name = "ramp",
            .source = R"(#version 450
              #include "common/group.glsl"
              layout(binding = 0) writeonly buffer Ramp { float values[]; };
              layout(push_constant) uniform Push { int steps; };
              void main() {
                float value = float(thread_index());
                for (int i = 0; i < steps; ++i) value += 1.0;
                values[thread_index()] = value;
              })",
            .group = {group, 1, 1},
            .bindings = {BindingKind::storage_buffer},
            .push_bytes = 4};
  }

  explicit Ramp(const Device& device, int64_t group = 64)
      : device_(device),
        group_(group),
        out_(device, kCount * 4),
        bound_(Pipeline(device, spec(group)), {out_}) {}

  void record(Commands& commands, int32_t steps = 3) const {
    commands.dispatch_linear(bound_, kCount / group_, bytes_of(steps));
  }

  bool runs_right() const {
    run_once(device_, [&](Commands& commands) { record(commands, 3); });
    std::vector<float> values(kCount);
    std::memcpy(values.data(), download(device_, out_).data(), kCount * 4);
    float expected = 3;
    return std::ranges::all_of(values, [&](float value) { return value == expected++; });
  }

 private:
  Device device_;
  int64_t group_;
  Buffer out_;
  BoundPipeline bound_;
};

}  // namespace archtune::testing
