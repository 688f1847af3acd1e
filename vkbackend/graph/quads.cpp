#include "vkbackend/graph/quads.h"

#include <algorithm>

#include "support/numbers.h"

namespace archtune {

Variant quads_space(const OpContext& context, const Size& count, double loads, double instructions) {
  const int64_t quads = context.at(count);
  const double bytes = std::max(context.program.bytes_moved(context.node, context.sizes),
                                (loads + 1) * quads * 4 * device_size_of(context.node.output.dtype));
  return {
      .name = "quads",
      .parameters = {{"threads", {256, 128, 64, 512, 1024}}, {"per_thread", {1, 2, 4}}},
      .estimate = [=, &context](Values values) -> std::optional<Estimate> {
        const int64_t threads = values[0];
        if (!context.can().fits_group({threads, 1, 1})) return std::nullopt;
        return Estimate{
            .main = {.groups = ceil_div(quads, threads * values[1]),
                     .group_threads = threads,
                     .registers = 16 + 8 * values[1] + std::min<int64_t>(4 * static_cast<int64_t>(loads), 32),
                     .instructions = quads * (8 + instructions + 8.0 * context.node.tail.size()),
                     .cache_bytes = bytes,
                     .round_trips = 1 + loads / 16},
            .sensible = values[1] == 1 || quads >= threads * values[1]};
      }};
}

Kernel quads_kernel(std::string shader, const Size& count, Values values) {
  Kernel kernel(std::move(shader), values[0], ceil_div(count, values[0] * values[1]));
  kernel.define("QUADS", count).define("PER_THREAD", values[1]);
  return kernel;
}

Variant quads_variant(const OpContext& context, QuadsShader shader) {
  const Size count = context.output_block().elements() / 4;
  Variant variant = quads_space(context, count, shader.loads, shader.instructions);
  variant.kernels = [&context, count, shader = std::move(shader)](Values values) {
    Kernel kernel = quads_kernel(shader.shader, count, values);
    kernel.define_text("QUAD", quad_type(context.node.result_dtype));
    if (shader.declare) shader.declare(kernel);
    return std::vector{kernel.write_output(context.program, context.node)};
  };
  return variant;
}

}  // namespace archtune
