#include "vkbackend/graph/transpose.h"

#include "support/numbers.h"
#include "vkbackend/graph/op.h"

namespace archtune {
namespace {

/// Groups take tiles down a band of this many before they move across. Any band is cut to the plane.
constexpr int64_t kAllTheWayDown = 1 << 20;

/// A thread turns a square of 4 by 4 elements. Squares lie `across` along the input's packed axis and `down`
/// along the output's, and the other axes make planes.
struct Squares {
  explicit Squares(const OpContext& context)
      : x(context.node.inputs[0]),
        y(context.node.output),
        from(*x.packed_axis()),
        to(context.output_block().packed_axis) {
    for (int axis = 0; axis < x.rank(); ++axis)
      planes.push_back(axis == from || axis == to ? 1 : x.shape[axis]);
  }
  Size groups(int64_t width, int64_t height) const {
    return product_of(planes) * ceil_div(x.shape[from], 4 * width) * ceil_div(x.shape[to], 4 * height);
  }

  const Tensor &x, &y;
  int from, to;
  Shape planes;
};

Variant squares_variant(const OpContext& context, bool staged) {
  const Squares squares(context);
  const int64_t across = ceil_div(context.at(squares.x.shape[squares.from]), 4);
  const int64_t down = ceil_div(context.at(squares.x.shape[squares.to]), 4);
  const int64_t planes = context.at(product_of(squares.planes));
  const double bytes = context.program.bytes_moved(context.node, context.sizes);
  const auto estimate = [=, &context](Values values) -> std::optional<Estimate> {
    const int64_t threads = values[0];
    const int64_t width = values[1];
    const int64_t height = threads / width;
    const int64_t shared = staged ? 2 * width * (height + 1) * 16 : 0;
    if (!context.can().fits_group({threads, 1, 1}) || shared > context.can().max_shared_bytes)
      return std::nullopt;
    const int64_t groups = planes * ceil_div(across, width) * ceil_div(down, height);
    const bool filled = 2 * groups * threads <= 3 * planes * across * down;
    const bool coalesced = width >= std::min<int64_t>(across, 4) && height >= std::min<int64_t>(down, 4);
    const bool distinct =
        values[2] == 1 || (width < across && (values[2] < ceil_div(down, height) ||
                                              (values[2] == kAllTheWayDown && height < down)));
    return Estimate{
        .main = {.groups = groups,
                 .group_threads = threads,
                 .patch_width = width,
                 .shared_bytes = shared,
                 .instructions =
                     groups * threads * (60 + (staged ? 30 : 0) + 32.0 * context.node.tail.size()),
                 .cache_bytes = bytes,
                 .shared_traffic_bytes = staged ? 128.0 * groups * threads : 0,
                 .barriers = staged ? 3.0 : 0},
        .sensible = distinct && coalesced && (filled || (threads == 64 && !staged && width < 2 * across)) &&
                    (!staged || height >= 8)};
  };
  const auto kernels = [squares, staged, &context](Values values) {
    const auto& [x, y, from, to, plane_sizes] = squares;
    Kernel kernel("ops/transpose.comp", values[0], squares.groups(values[1], values[0] / values[1]));
    kernel.define("WIDTH", values[1])
        .define("BAND", values[2])
        .define("STAGED", staged ? 1 : 0)
        .define("ACROSS", x.shape[from])
        .define("DOWN", x.shape[to])
        .define("X_STRIDE", x.strides[to])
        .define("Y_STRIDE", y.strides[from])
        .define_text("QUAD", quad_type(x.dtype))
        .read("x", x)
        .address_function("x_plane", plane_sizes, x.strides, x.offset)
        .address_function("y_plane", plane_sizes, y.strides, y.offset);
    return std::vector{kernel.write_output(context.program, context.node)};
  };
  return {.name = staged ? "staged" : "squares",
          .parameters = {{"threads", {256, 128, 64, 512}},
                         {"width", {16, 8, 32, 4, 64, 2, 1}},
                         {"band", {1, 8, 32, kAllTheWayDown}}},
          .estimate = estimate,
          .kernels = kernels};
}

class TransposeOp : public Op {
 public:
  std::string name() const override { return "transpose"; }
  std::vector<Variant> variants(const OpContext& context) const override {
    return {squares_variant(context, true), squares_variant(context, false)};
  }
};

}  // namespace

Node transpose_node(const Tensor& x, const Tensor& output) {
  return {.op = std::make_shared<const TransposeOp>(), .inputs = {x}, .output = output};
}

}  // namespace archtune
