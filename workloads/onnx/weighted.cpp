#include "workloads/onnx/weighted.h"

#include <algorithm>
#include <cmath>

namespace archtune::onnx {
namespace {

float channel_value(const Array& array, size_t channel) {
  return static_cast<float>(array.real(array.count() == 1 ? 0 : static_cast<int64_t>(channel)));
}

}  // namespace

bool is_per_channel(const Array* array, int64_t channels, int axis, int rank) {
  if (array == nullptr || std::ssize(array->shape()) > rank) return false;
  const int64_t own_axis = axis - rank + std::ssize(array->shape());
  return array->count() == 1 ||
         (array->count() == channels && own_axis >= 0 && array->shape()[own_axis] == channels);
}

Affine::Affine(int64_t channels, const Array* first_bias) : scale(channels, 1), bias(channels) {
  if (first_bias == nullptr) return;
  if (first_bias->count() != 1 && first_bias->count() != channels)
    throw InputError("It has {} biases for {} channels. Export the model again.", first_bias->count(),
                     channels);
  for (size_t channel = 0; channel < bias.size(); ++channel)
    bias[channel] = channel_value(*first_bias, channel);
}

void Affine::absorb_readers(Call& call, int axis, int rank, bool scales) {
  const auto channels = std::ssize(scale);
  const auto multiply = [&](const Array& by) {
    for (size_t channel = 0; channel < scale.size(); ++channel) {
      scale[channel] *= channel_value(by, channel);
      bias[channel] *= channel_value(by, channel);
    }
  };
  const auto add = [&](const Array& more) {
    for (size_t channel = 0; channel < bias.size(); ++channel) bias[channel] += channel_value(more, channel);
  };
  while (const auto reader = call.sole_reader()) {
    const auto is_vector = [&](size_t index) {
      return is_per_channel(reader->constant(index), channels, 0, 1);
    };
    const Array* operand = reader->constant(reader->constant(0) != nullptr ? 0 : 1);
    // Masks and infinities stay apart, where the result is widened for them.
    const bool foldable =
        is_per_channel(operand, channels, axis, rank) &&
        std::ranges::all_of(operand->reals(), [](double x) { return std::abs(x) <= 65504; });
    if (reader->op() == "BatchNormalization" && scales && axis == 1 &&
        std::ranges::all_of(std::array{1, 2, 3, 4}, is_vector)) {
      const auto [by, more] = batch_norm_affine(*reader);
      multiply(*by.constant());
      add(*more.constant());
    } else if (reader->op() == "Add" && foldable) {
      add(*operand);
    } else if (reader->op() == "Mul" && scales && foldable) {
      multiply(*operand);
    } else {
      return;
    }
    call.absorb(*reader);
  }
}

std::vector<float> Affine::nonzero_bias() const {
  return std::ranges::count(bias, 0.0F) == std::ssize(bias) ? std::vector<float>{} : bias;
}

Weighted weigh(Builder& build, const Value& x, const Array& weights, const std::vector<float>& scale) {
  if (!is_real(x.type())) throw Unsupported("integer operands");
  HostTensor scaled = weights.narrowed(DType::f32);
  const std::span<float> values = scaled.span<float>();
  const size_t row_length = values.size() / std::max<size_t>(scale.size(), 1);
  for (size_t row = 0; row < scale.size(); ++row) {
    if (scale[row] == 1) continue;
    for (float& value : values.subspan(row * row_length, row_length)) value *= scale[row];
  }
  if (build.storage_of(x.type()) == DType::f32 ||
      std::ranges::any_of(values, [](float value) { return std::abs(value) > 65504; })) {
    return {build.wide_tensor(x), std::move(scaled)};
  }
  return {ops::cast(build.graph, build.tensor(x), DType::f16), scaled.as(DType::f16)};
}

}  // namespace archtune::onnx
