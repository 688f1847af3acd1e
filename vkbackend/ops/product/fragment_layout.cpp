#include "vkbackend/ops/product/fragment_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "support/numbers.h"
#include "support/parallel.h"

namespace archtune::product {
namespace {

template <typename T>
std::span<T> part_as(std::span<std::byte> bytes, int64_t index, int64_t size) {
  return {reinterpret_cast<T*>(bytes.data() + index * size), size / sizeof(T)};
}

/// Pairs lie by k and then by column, as matrix units take them in registers. In the order in which the
/// driver numbers them, each loaded word might have to move to another register first.
std::vector<int> words_of_pairs(const FragmentOrder& order) {
  const auto place = [&](int pair) { return std::pair(order.column(0, 2 * pair), order.row(0, 2 * pair)); };
  std::vector<int> pairs(order.elements_per_lane / 2);
  std::iota(pairs.begin(), pairs.end(), 0);
  std::ranges::stable_sort(pairs, {}, place);
  std::vector<int> words(pairs.size());
  for (int word = 0; word < std::ssize(pairs); ++word) words[pairs[word]] = word;
  return words;
}

/// A table of up to 16 values under 16, as a shader's constant.
uint64_t as_nibbles(std::span<const int> values) {
  uint64_t nibbles = 0;
  for (size_t index = 0; index < values.size(); ++index) nibbles |= uint64_t(values[index]) << (4 * index);
  return nibbles;
}

}  // namespace

// The weights are the A operand, so a fragment's rows are the output's columns and its columns run along k.
FragmentLayout::FragmentLayout(const Problem& problem, FragmentOrder order)
    : problem_(problem),
      order_(std::move(order)),
      step_fragments_(problem.op.quantized ? 4 : 1),
      step_loads_(order_.elements_per_lane / 8),
      pair_words_(words_of_pairs(order_)) {}

std::optional<FragmentLayout> FragmentLayout::find(const Problem& problem) {
  if (problem.weight_type == WeightType::tensor || !problem.allows_fp16()) return std::nullopt;
  const auto& order = fragment_order(problem.context.device);
  // A lane takes whole words of nibbles, and a fragment stays inside a group and a part.
  if (!order || (order->elements_per_lane != 8 && order->elements_per_lane != 16) ||
      order->columns % 8 != 0 || 32 % order->columns != 0 || order->rows % 4 != 0 || 32 % order->rows != 0) {
    return std::nullopt;
  }
  FragmentLayout layout(problem, *order);
  return !problem.op.quantized || layout.find_slots() ? std::optional(layout) : std::nullopt;
}

bool FragmentLayout::find_slots() {
  const auto columns_of = [&](int lane) {
    std::set<int> held;
    for (int element = 0; element < order_.elements_per_lane; ++element)
      held.insert(order_.row(lane, element));
    return std::vector<int>(held.begin(), held.end());
  };
  while (lanes_per_slot_ < order_.lanes && columns_of(lanes_per_slot_) == columns_of(0)) ++lanes_per_slot_;
  for (int lane = 0; lane < order_.lanes && (lane == 0 || columns_of(lane) != columns_of(0));
       lane += lanes_per_slot_) {
    slot_columns_.push_back(columns_of(lane));
  }
  const std::vector<int>& first = slot_columns_.front();
  for (int element = 0; element < order_.elements_per_lane; ++element) {
    element_columns_.push_back(std::ranges::find(first, order_.row(0, element)) - first.begin());
  }
  for (int lane = 0; lane < order_.lanes; ++lane) {
    const std::vector<int>& held = slot_columns_[lane / lanes_per_slot_ % slot_columns_.size()];
    for (int element = 0; element < order_.elements_per_lane; ++element) {
      if (held.size() != first.size() || held[element_columns_[element]] != order_.row(lane, element))
        return false;
    }
  }
  const Q4Weights& q4 = *problem_.op.quantized;
  step_groups_ = ceil_div(step_k(), q4.group);
  scale_words_ = ceil_div(step_groups_ * std::ssize(first) * (q4.zero_points.empty() ? 1 : 2), 2);
  return true;
}

int64_t FragmentLayout::step_count(int64_t columns) const {
  return ceil_div(columns, order_.rows) * ceil_div(problem_.k.max(), step_k());
}

void FragmentLayout::pack_dense(int64_t first, int64_t count, std::span<uint16_t> halves) const {
  const int64_t steps = step_count(1);
  const int64_t length = steps * step_k();
  std::vector<float> rows(order_.rows * length);
  for (int64_t row = 0; row < count; ++row)
    problem_.dense_row(first + row, std::span(rows).subspan(row * length, length));
  for (int lane = 0; lane < order_.lanes; ++lane) {
    for (int element = 0; element < order_.elements_per_lane; ++element) {
      const float* source = &rows[order_.row(lane, element) * length + order_.column(lane, element)];
      const int half = 2 * pair_words_[element / 2] + element % 2;
      uint16_t* target = &halves[(half / 8 * order_.lanes + lane) * 8 + half % 8];
      for (int64_t step = 0; step < steps; ++step) {
        target[step * step_loads_ * order_.lanes * 8] = half_from_float(source[step * step_k()]);
      }
    }
  }
}

void FragmentLayout::pack_nibbles(int64_t first, int64_t count, std::span<uint32_t> words) const {
  const Q4Weights& q4 = *problem_.op.quantized;
  const int64_t row_bytes = q4.groups_per_row() * q4.group / 2;
  const int64_t step_bytes = step_k() / 2;
  const int64_t step_words = step_loads_ * order_.lanes * 4;
  for (int lane = 0; lane < order_.lanes; ++lane) {
    for (int index = 0; index < step_fragments_ * order_.elements_per_lane; ++index) {
      const int element = index % order_.elements_per_lane;
      if (order_.row(lane, element) >= count) continue;
      const auto [product, source] = problem_.source(first + order_.row(lane, element));
      const uint8_t* row = &product->quantized->nibbles[source * row_bytes];
      const int k = index / order_.elements_per_lane * order_.columns + order_.column(lane, element);
      uint32_t* word = &words[(index / 32 * order_.lanes + lane) * 4 + index / 8 % 4];
      // The two of a pair lie 16 bits apart.
      const int shift = element % 8 / 2 * 4 + element % 2 * 16;
      for (int64_t byte = k / 2, end = std::min(row_bytes, step_count(1) * step_bytes); byte < end;
           byte += step_bytes, word += step_words) {
        *word |= (row[byte] >> (k % 2 * 4) & 15U) << shift;
      }
    }
  }
}

void FragmentLayout::pack_scales(int64_t first, int64_t count, std::span<uint16_t> halves) const {
  const Q4Weights& q4 = *problem_.op.quantized;
  const int64_t groups = q4.groups_per_row();
  uint16_t* slot = halves.data();
  for (int64_t step = 0, steps = step_count(1); step < steps; ++step) {
    const int64_t first_group = step * step_k() / q4.group;
    for (const std::vector<int>& columns : slot_columns_) {
      for (int64_t group = 0; group < std::min(step_groups_, groups - first_group); ++group) {
        for (int64_t held = 0; held < std::ssize(columns) && columns[held] < count; ++held) {
          const auto [product, row] = problem_.source(first + columns[held]);
          const Q4Weights& own = *product->quantized;
          const int64_t source = row * groups + first_group + group;
          slot[group * columns.size() + held] = half_from_float(own.scales[source]);
          if (!q4.zero_points.empty())
            slot[(step_groups_ + group) * columns.size() + held] = half_from_float(own.zero_points[source]);
        }
      }
      slot += 2 * scale_words_;
    }
  }
}

void FragmentLayout::define(Kernel& kernel, int64_t columns, int64_t start) const {
  kernel.define("FRAGMENT_N", order_.rows).define("FRAGMENT_K", order_.columns).define("LANES", order_.lanes);
  kernel.define("LANE_ELEMENTS", order_.elements_per_lane).define("STEP_FRAGMENTS", step_fragments_);
  kernel.define("STEP_LOADS", step_loads_).define("WEIGHTS_START", start);
  if (!problem_.op.quantized) {
    kernel.define_text("PAIR_WORDS", fmt::format("{:#x}u", as_nibbles(pair_words_)));
    return;
  }
  const int64_t lane_columns = std::ssize(slot_columns_.front());
  kernel.define("SCALES_START", start + weight_bytes(columns)).define("SCALE_WORDS", scale_words_);
  kernel.define("SLOTS", slot_columns_.size())
      .define("LANES_PER_SLOT", lanes_per_slot_)
      .define("LANE_COLUMNS", lane_columns);
  if (!problem_.op.quantized->zero_points.empty()) kernel.define("SLOT_ZEROS", step_groups_ * lane_columns);
  const uint64_t nibbles = as_nibbles(element_columns_);
  kernel.define_text("ELEMENT_COLUMNS_LOW", fmt::format("{:#x}u", nibbles & 0xffffffff));
  kernel.define_text("ELEMENT_COLUMNS_HIGH", fmt::format("{:#x}u", nibbles >> 32));
}

WeightLayout FragmentLayout::as_weight_layout() const {
  const int64_t step_scale_bytes = std::ssize(slot_columns_) * scale_words_ * 4;
  const auto self = std::make_shared<const FragmentLayout>(*this);
  return {
      .name = "fragments",
      .bytes =
          [=](int64_t columns) {
            return round_up(self->weight_bytes(columns) + self->step_count(columns) * step_scale_bytes, 16);
          },
      .pack =
          [=](int64_t first, int64_t columns, std::span<std::byte> bytes) {
            const int64_t height = self->order_.rows;
            parallel_for(ceil_div(columns, height), [&](size_t fragment) {
              const int64_t begin = static_cast<int64_t>(fragment) * height;
              const int64_t count = std::min(height, columns - begin);
              if (self->problem_.op.dense) {
                return self->pack_dense(first + begin, count,
                                        part_as<uint16_t>(bytes, fragment, self->weight_bytes(1)));
              }
              self->pack_nibbles(first + begin, count,
                                 part_as<uint32_t>(bytes, fragment, self->weight_bytes(1)));
              const auto scales = bytes.subspan(self->weight_bytes(columns));
              self->pack_scales(first + begin, count,
                                part_as<uint16_t>(scales, fragment, self->step_count(1) * step_scale_bytes));
            });
          },
      .define = [=](Kernel& kernel, int64_t columns,
                    int64_t start) { self->define(kernel, columns, start); }};
}

}  // namespace archtune::product
