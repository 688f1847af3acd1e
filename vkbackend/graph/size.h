#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "formats/host_tensor.h"

namespace archtune {

/// The current value of each SymInt of a graph, by id.
using SymValues = std::span<const int64_t>;

struct SizeRange {
  int64_t min = 0, max = 0;
};

/// An integer that may depend on SymInts. It is kept in one normal form, so equal formulas compare equal.
/// Arithmetic throws InputError where it could overflow.
class Size {
 public:
  Size() = default;
  template <std::integral T>
  Size(T constant) : range_{static_cast<int64_t>(constant), static_cast<int64_t>(constant)} {}
  static Size symbol(int id, SizeRange range);

  bool is_constant() const { return formula_ == nullptr; }
  /// Bounds over every value of the SymInts; the value itself for a constant.
  int64_t min() const { return range_.min; }
  int64_t max() const { return range_.max; }
  int64_t at(SymValues values) const;

  /// True only where that is so for every value.
  bool divisible_by(int64_t divisor) const;
  /// The id, if this is just one SymInt.
  std::optional<int> as_symbol() const;
  void add_symbols_to(std::set<int>& ids) const;
  /// As a GLSL expression in which SymInt N is `sizeN`.
  std::string text() const;

  friend bool operator==(const Size& a, const Size& b);
  friend Size operator+(const Size& a, const Size& b);
  friend Size operator-(const Size& a, const Size& b);
  friend Size operator*(const Size& a, const Size& b);
  /// Rounds down. The divisor is never negative; where it is 0, so is the result.
  friend Size operator/(const Size& a, const Size& b);
  friend Size smaller(const Size& a, const Size& b);
  friend Size larger(const Size& a, const Size& b);

  struct Formula;

 private:
  std::shared_ptr<const Formula> formula_;
  SizeRange range_;
};

Size smaller(const Size& a, const Size& b);
Size larger(const Size& a, const Size& b);
inline Size ceil_div(const Size& value, const Size& divisor) { return (value + divisor - 1) / divisor; }
inline Size round_up(const Size& value, const Size& multiple) { return ceil_div(value, multiple) * multiple; }

using Shape = std::vector<Size>;

Size product_of(std::span<const Size> sizes);
Extents extents_at(const Shape& shape, SymValues values);
inline Shape shape_from(const Extents& extents) { return {extents.begin(), extents.end()}; }
/// "size0x4096".
std::string describe(const Shape& shape);

}  // namespace archtune
