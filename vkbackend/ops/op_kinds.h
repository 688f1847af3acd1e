// What each kind of node computes, for code that looks inside a Program. Products are in product.h.
// "transpose", "reshape" and "copy_offset" have no fields: their output is their one input, row-major.
#pragma once

#include "vkbackend/graph/op.h"
#include "vkbackend/ops/ops.h"

namespace archtune {

/// Rescales each row along `axis` by figures of that row.
struct RowOp : Op {
  enum class Kind { softmax, log_softmax, layer_norm, rms_norm };
  Kind kind = Kind::softmax;
  int axis = 0;
  double epsilon = 0;

  std::string name() const override;
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
  int own_bindings() const override { return 1; }
  double operations(const Node& node, SymValues sizes) const override;
};

/// The output has size 1 along `axes`.
struct ReduceOp : Op {
  enum class Kind { sum, mean, max, min, product, argmax, argmin };
  Kind kind = Kind::sum;
  std::vector<int> axes;
  /// For argmax and argmin: the last of equal values wins.
  bool last = false;

  std::string name() const override;
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
  int own_bindings() const override { return 1; }
  double operations(const Node& node, SymValues sizes) const override;
};

struct PoolOp : Op {
  bool average = false, count_padding = false;
  ops::Window window;

  std::string name() const override { return average ? "average_pool" : "max_pool"; }
  double reads_per_output() const override { return window.size[0] * window.size[1]; }
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
  double operations(const Node& node, SymValues sizes) const override;
};

struct GroupedConvOp : Op {
  /// [cout, cin / groups, height, width].
  HostTensor weights;
  /// Empty, or one for each output channel.
  std::vector<float> bias;
  int64_t groups = 1;
  ops::Window window;

  std::string name() const override;
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
  int own_bindings() const override { return 1; }
  int64_t constant_bytes() const override;
  double operations(const Node& node, SymValues sizes) const override;
};

struct ConcatOp : Op {
  int axis = 0;

  std::string name() const override { return "concat"; }
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
};

struct PadOp : Op {
  /// Never negative.
  Shape before;
  ops::PadMode mode = ops::PadMode::constant;
  double value = 0;

  std::string name() const override { return "pad"; }
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
};

/// The inputs are the data and the indices.
struct GatherOp : Op {
  int axis = 0;
  bool elements = false;

  std::string name() const override { return elements ? "gather_elements" : "gather"; }
  double reads_per_output() const override { return 1; }
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
};

struct ResizeOp : Op {
  struct Axis {
    int index = 0;
    /// The scale is new_size / old_size, a fraction that keeps the shader's coordinates exact.
    Size new_size, old_size;
  };
  /// One or two.
  std::vector<Axis> axes;
  ops::ResizeOptions options;

  std::string name() const override { return "resize"; }
  double reads_per_output() const override;
  std::string attributes() const override;
  std::vector<Variant> variants(const OpContext& context) const override;
};

}  // namespace archtune
