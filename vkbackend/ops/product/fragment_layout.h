#pragma once

#include "vkbackend/device/fragment_order.h"
#include "vkbackend/ops/product/problem.h"

namespace archtune::product {

/// Weights in the lane order of this device's matrix units; see shaders/ops/product/fragments.glsl.
class FragmentLayout {
 public:
  /// Nothing where the device has no matrix units, or their lane order does not suit the layout.
  static std::optional<FragmentLayout> find(const Problem& problem);

  const FragmentOrder& order() const { return order_; }
  /// The k that a lane's loads cover at once, and the registers that they fill.
  int64_t step_k() const { return step_fragments_ * order_.columns; }
  int64_t step_registers() const { return 4 * step_loads_ + scale_words_; }
  WeightLayout as_weight_layout() const;

 private:
  FragmentLayout(const Problem& problem, FragmentOrder order);
  bool find_slots();
  int64_t step_count(int64_t columns) const;
  int64_t weight_bytes(int64_t columns) const {
    return step_count(columns) * step_loads_ * order_.lanes * 16;
  }
  void pack_dense(int64_t first, int64_t count, std::span<uint16_t> halves) const;
  void pack_nibbles(int64_t first, int64_t count, std::span<uint32_t> words) const;
  void pack_scales(int64_t first, int64_t count, std::span<uint16_t> halves) const;
  void define(Kernel& kernel, int64_t columns, int64_t start) const;

  Problem problem_;
  FragmentOrder order_;
  int64_t step_fragments_, step_loads_;
  /// For dense weights: which of a lane's words holds each pair of its elements.
  std::vector<int> pair_words_;
  /// For int4. Lane l uses the scales of slot (l / lanes_per_slot) % slots.
  int64_t scale_words_ = 0, step_groups_ = 1, lanes_per_slot_ = 1;
  /// The output columns, within a fragment, that the lanes of each slot hold; and which of them each element
  /// is.
  std::vector<std::vector<int>> slot_columns_;
  std::vector<int> element_columns_;
};

}  // namespace archtune::product
