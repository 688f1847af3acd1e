#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "formats/host_tensor.h"

namespace archtune {

/// An n by k matrix of int4 values. Each run of `group` values in a row shares a scale and a zero point:
/// weight = (value - zero point) * scale. A row's last group may be short.
struct Q4Weights {
  int64_t n = 0, k = 0;
  /// 32, 64, 128 or 256.
  int64_t group = 32;
  /// n rows of whole groups. Byte j of a row holds value 2j in its low nibble and 2j+1 in its high one.
  std::vector<uint8_t> nibbles;
  /// One for each group of each row.
  std::vector<float> scales;
  /// Like `scales`, from 0 to 15; or empty for 8 everywhere.
  std::vector<uint8_t> zero_points;

  /// As ggml's Q4_0 does it: a group's value of largest magnitude maps to -8, and scales round to fp16.
  /// With `zero_points`, a group's whole range is spread over 0 to 15 instead.
  static Q4Weights quantize(const HostTensor& weights, int64_t group = 32, bool zero_points = false);
  /// Losslessly, from ggml's 18-byte blocks.
  static Q4Weights from_q4_0(std::span<const std::byte> blocks, int64_t n, int64_t k);

  int64_t groups_per_row() const { return (k + group - 1) / group; }
  int value(int64_t row, int64_t column) const {
    return nibbles[(row * groups_per_row() * group + column) / 2] >> (column % 2 * 4) & 15;
  }
  double at(int64_t row, int64_t column) const {
    const int64_t index = row * groups_per_row() + column / group;
    return (value(row, column) - (zero_points.empty() ? 8 : zero_points[index])) * double{scales[index]};
  }
  /// Throws InputError for sizes that weights cannot have.
  static void check_sizes(int64_t n, int64_t k, int64_t group);
  /// Throws InputError if the fields do not agree.
  void validate() const;
};

}  // namespace archtune
