// What the ops with constant weights share: taking in the nodes after them, and choosing their type.
#pragma once

#include "workloads/onnx/call.h"

namespace archtune::onnx {

/// y * scale + bias, for each output channel.
struct Affine {
  /// `bias` has one value, or one for each channel.
  Affine(int64_t channels, const Array* bias);

  std::vector<float> scale, bias;

  /// Takes in the batch norms, and the sums and products with constants, that alone read the call's result.
  /// That has `rank` axes and its channels along `axis`. Without `scales`, it takes only sums.
  void absorb_readers(Call& call, int axis, int rank, bool scales = true);
  /// Empty where all are zero.
  std::vector<float> nonzero_bias() const;
};

/// Whether `array` broadcasts to a tensor of `rank` axes with one value for each channel along `axis`.
bool is_per_channel(const Array* array, int64_t channels, int axis, int rank);

struct Weighted {
  Tensor x;
  HostTensor weights;
};
/// Scales each row of `weights`, and gives both the model's storage type; or f32 where weights would
/// overflow.
Weighted weigh(Builder& build, const Value& x, const Array& weights, const std::vector<float>& scale);

}  // namespace archtune::onnx
