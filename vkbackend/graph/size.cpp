#include "vkbackend/graph/size.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "support/error.h"

namespace archtune {
namespace {

constexpr size_t kMaxFormulaText = 1 << 14;

/// A factor that polynomial arithmetic cannot open up.
struct Atom {
  enum class Kind { symbol, quotient, smaller, larger } kind;
  int id = 0;
  Size a, b;
  SizeRange range;
  std::string text;
};

using AtomPointer = std::shared_ptr<const Atom>;
/// Sorted by text; empty for the constant term.
using Monomial = std::vector<AtomPointer>;

bool atom_before(const AtomPointer& a, const AtomPointer& b) { return a->text < b->text; }

struct MonomialOrder {
  bool operator()(const Monomial& a, const Monomial& b) const {
    return std::ranges::lexicographical_compare(a, b, atom_before);
  }
};

using Polynomial = std::map<Monomial, int64_t, MonomialOrder>;

void check_magnitude(double estimate) {
  if (std::abs(estimate) > 0x1p62)
    throw InputError("A size is too large to compute. Use smaller dimensions.");
}

int64_t checked_sum(int64_t a, int64_t b) {
  check_magnitude(static_cast<double>(a) + static_cast<double>(b));
  return a + b;
}

int64_t checked_product(int64_t a, int64_t b) {
  check_magnitude(static_cast<double>(a) * static_cast<double>(b));
  return a * b;
}

int64_t floor_quotient(int64_t a, int64_t b) { return b == 0 ? 0 : a / b - (a % b < 0 ? 1 : 0); }

template <typename Operation>
SizeRange corner_range(SizeRange a, SizeRange b, Operation operation) {
  const auto [low, high] = std::minmax(
      {operation(a.min, b.min), operation(a.min, b.max), operation(a.max, b.min), operation(a.max, b.max)});
  return {low, high};
}

int64_t atom_value(const Atom& atom, SymValues values) {
  switch (atom.kind) {
    case Atom::Kind::symbol:
      return values[atom.id];
    case Atom::Kind::quotient:
      return floor_quotient(atom.a.at(values), atom.b.at(values));
    case Atom::Kind::smaller:
      return std::min(atom.a.at(values), atom.b.at(values));
    case Atom::Kind::larger:
      break;
  }
  return std::max(atom.a.at(values), atom.b.at(values));
}

}  // namespace

struct Size::Formula {
  Polynomial terms;
  std::string text;

  static Polynomial of(const Size& size) {
    return size.formula_ ? size.formula_->terms : Polynomial{{{}, size.range_.min}};
  }

  /// Terms that pull against each other, as in n - n/2, have far too wide a range when taken one by one.
  static void tighten(Size& size) {
    constexpr int64_t kMaxValuesTried = 1 << 13;
    const auto has_sign = [&](bool positive) {
      return std::ranges::any_of(size.formula_->terms, [=](const auto& term) {
        return !term.first.empty() && (term.second > 0) == positive;
      });
    };
    if (!has_sign(true) || !has_sign(false)) return;
    std::map<int, SizeRange> symbols;
    collect_symbols(size, symbols);
    const auto [id, range] = *symbols.begin();
    if (symbols.size() > 1 || range.max - range.min > kMaxValuesTried) return;
    std::vector<int64_t> values(id + 1);
    SizeRange seen{INT64_MAX, INT64_MIN};
    for (values[id] = range.min; values[id] <= range.max; ++values[id]) {
      const int64_t value = size.at(values);
      seen = {std::min(seen.min, value), std::max(seen.max, value)};
    }
    size.range_ = seen;
    if (seen.min == seen.max) size.formula_ = nullptr;
  }

  static void collect_symbols(const Size& size, std::map<int, SizeRange>& symbols) {
    if (size.is_constant()) return;
    for (const auto& [monomial, coefficient] : size.formula_->terms) {
      for (const AtomPointer& atom : monomial) {
        if (atom->kind == Atom::Kind::symbol) symbols[atom->id] = atom->range;
        collect_symbols(atom->a, symbols);
        collect_symbols(atom->b, symbols);
      }
    }
  }

  static Size from(Polynomial terms) {
    std::erase_if(terms, [](const auto& term) { return term.second == 0; });
    Size size;
    std::string text;
    for (const auto& [monomial, coefficient] : terms) {
      SizeRange range{coefficient, coefficient};
      std::string factors = coefficient == 1 && !monomial.empty() ? "" : std::to_string(coefficient);
      for (const AtomPointer& atom : monomial) {
        range = corner_range(range, atom->range, checked_product);
        factors += (factors.empty() ? "" : "*") + atom->text;
      }
      size.range_ = {checked_sum(size.range_.min, range.min), checked_sum(size.range_.max, range.max)};
      text += (text.empty() || coefficient < 0 ? "" : "+") + factors;
    }
    if (size.range_.min == size.range_.max) return size;
    if (text.size() > kMaxFormulaText)
      throw InputError("A size's formula is too long. Fix more of the dimensions.");
    const bool bare = terms.size() == 1 && terms.begin()->second == 1 && terms.begin()->first.size() == 1;
    size.formula_ = std::make_shared<Formula>(Formula{std::move(terms), bare ? text : "(" + text + ")"});
    tighten(size);
    return size;
  }

  static Size from(Atom atom) {
    if (atom.range.min == atom.range.max) return atom.range.min;
    return from(Polynomial{{{std::make_shared<const Atom>(std::move(atom))}, 1}});
  }

  /// Moves out of `rest` the terms that `divisor`, a single term, divides, and gives their quotient.
  static Size take_multiples(Polynomial& rest, const Monomial& divisor, int64_t factor) {
    Polynomial quotient;
    for (auto& [monomial, coefficient] : rest) {
      if (coefficient % factor != 0 || !std::ranges::includes(monomial, divisor, atom_before)) continue;
      Monomial left;
      std::ranges::set_difference(monomial, divisor, std::back_inserter(left), atom_before);
      quotient[left] = std::exchange(coefficient, 0) / factor;
    }
    return from(std::move(quotient));
  }
};

Size Size::symbol(int id, SizeRange range) {
  return Formula::from(
      Atom{.kind = Atom::Kind::symbol, .id = id, .range = range, .text = fmt::format("size{}", id)});
}

int64_t Size::at(SymValues values) const {
  if (is_constant()) return range_.min;
  int64_t sum = 0;
  for (const auto& [monomial, coefficient] : formula_->terms) {
    int64_t term = coefficient;
    for (const AtomPointer& atom : monomial) term *= atom_value(*atom, values);
    sum += term;
  }
  return sum;
}

bool Size::divisible_by(int64_t divisor) const {
  if (is_constant()) return range_.min % divisor == 0;
  return std::ranges::all_of(formula_->terms, [&](const auto& term) { return term.second % divisor == 0; });
}

std::optional<int> Size::as_symbol() const {
  if (is_constant() || !formula_->text.starts_with("size")) return std::nullopt;
  return formula_->terms.begin()->first.front()->id;
}

void Size::add_symbols_to(std::set<int>& ids) const {
  std::map<int, SizeRange> symbols;
  Formula::collect_symbols(*this, symbols);
  for (const auto& [id, range] : symbols) ids.insert(id);
}

std::string Size::text() const {
  if (!is_constant()) return formula_->text;
  return range_.min < 0 ? fmt::format("({})", range_.min) : std::to_string(range_.min);
}

bool operator==(const Size& a, const Size& b) {
  if (a.is_constant() || b.is_constant()) return a.is_constant() == b.is_constant() && a.min() == b.min();
  return a.formula_->text == b.formula_->text;
}

Size operator+(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return checked_sum(a.min(), b.min());
  Polynomial sum = Size::Formula::of(a);
  for (const auto& [monomial, coefficient] : Size::Formula::of(b))
    sum[monomial] = checked_sum(sum[monomial], coefficient);
  return Size::Formula::from(std::move(sum));
}

Size operator-(const Size& a, const Size& b) { return a + b * -1; }

Size operator*(const Size& a, const Size& b) {
  if (a.is_constant() && b.is_constant()) return checked_product(a.min(), b.min());
  Polynomial product;
  const Polynomial right = Size::Formula::of(b);
  for (const auto& [left_atoms, left_coefficient] : Size::Formula::of(a)) {
    for (const auto& [right_atoms, right_coefficient] : right) {
      Monomial atoms;
      std::ranges::merge(left_atoms, right_atoms, std::back_inserter(atoms), atom_before);
      product[atoms] = checked_sum(product[atoms], checked_product(left_coefficient, right_coefficient));
    }
  }
  return Size::Formula::from(std::move(product));
}

Size operator/(const Size& a, const Size& b) {
  if (b.max() < 0) throw InputError("A size is divided by {}. Use a positive divisor.", b.text());
  if (b == 0) return 0;
  if (a.is_constant() && b.is_constant()) return floor_quotient(a.min(), b.min());
  if (a == b) return smaller(b, 1);
  Polynomial terms = Size::Formula::of(a);
  const Polynomial divisor = Size::Formula::of(b);
  // Cancelling a divisor that can be 0 would change the result there.
  const bool cancels = divisor.size() == 1 && b.min() > 0;
  const Size whole =
      cancels ? Size::Formula::take_multiples(terms, divisor.begin()->first, divisor.begin()->second) : 0;
  const Size rest = Size::Formula::from(std::move(terms));
  SizeRange range =
      corner_range({rest.min(), rest.max()}, {std::max<int64_t>(b.min(), 1), std::max<int64_t>(b.max(), 1)},
                   floor_quotient);
  if (b.min() <= 0) range = {std::min<int64_t>(range.min, 0), std::max<int64_t>(range.max, 0)};
  const std::string text = rest.min() >= 0 && b.min() > 0
                               ? fmt::format("({}/{})", rest.text(), b.text())
                               : fmt::format("floor_div({},{})", rest.text(), b.text());
  return whole + Size::Formula::from(Atom{Atom::Kind::quotient, 0, rest, b, range, text});
}

Size smaller(const Size& a, const Size& b) {
  const Size difference = a - b;
  if (difference.max() <= 0 || difference.min() >= 0) return difference.max() <= 0 ? a : b;
  return Size::Formula::from(Atom{Atom::Kind::smaller,
                                  0,
                                  a,
                                  b,
                                  {std::min(a.min(), b.min()), std::min(a.max(), b.max())},
                                  fmt::format("min({},{})", a.text(), b.text())});
}

Size larger(const Size& a, const Size& b) {
  const Size difference = a - b;
  if (difference.max() <= 0 || difference.min() >= 0) return difference.min() >= 0 ? a : b;
  return Size::Formula::from(Atom{Atom::Kind::larger,
                                  0,
                                  a,
                                  b,
                                  {std::max(a.min(), b.min()), std::max(a.max(), b.max())},
                                  fmt::format("max({},{})", a.text(), b.text())});
}

Size product_of(std::span<const Size> sizes) {
  Size product = 1;
  for (const Size& size : sizes) product = product * size;
  return product;
}

Extents extents_at(const Shape& shape, SymValues values) {
  Extents extents(shape.size());
  std::ranges::transform(shape, extents.begin(), [&](const Size& size) { return size.at(values); });
  return extents;
}

std::string describe(const Shape& shape) {
  std::string text;
  for (const Size& size : shape) text += (text.empty() ? "" : "x") + size.text();
  return shape.empty() ? "scalar" : text;
}

}  // namespace archtune
