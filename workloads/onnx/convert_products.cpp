// Matrix products.
#include <algorithm>

#include "support/numbers.h"
#include "workloads/onnx/weighted.h"

namespace archtune::onnx {
namespace {

/// `weights` is n by k.
Value linear_layer(Call& call, const Value& x, const Array& weights, Affine affine) {
  affine.absorb_readers(call, x.axis(-1), x.rank());
  auto [input, scaled] = weigh(call.build, x, weights, affine.scale);
  return {x.type(),
          ops::linear(call.build.graph, input, std::move(scaled), {affine.nonzero_bias(), call.build.math})};
}

Value convert_matmul(Call& call) {
  const Value &a = call.input(0), &b = call.input(1);
  if (b.constant() == nullptr || b.rank() != 2) return call.build.matmul(a, b);
  return linear_layer(call, a, *call.build.permute(b, {1, 0}).constant(), Affine(b.length(1).min(), nullptr));
}

Value convert_gemm(Call& call) {
  Builder& build = call.build;
  const auto oriented = [&](size_t index, bool transposed) {
    return transposed || call.input(index).rank() != 2 ? build.permute(call.input(index), {1, 0})
                                                       : call.input(index);
  };
  const Value a = oriented(0, call.integer("transA", 0) != 0);
  const bool b_is_n_by_k = call.integer("transB", 0) != 0;
  const double alpha = call.real("alpha", 1), beta = call.real("beta", 1);
  const std::optional<Value> c =
      call.has_input(2) && beta != 0
          ? std::optional(beta == 1 ? call.input(2) : build.apply("mul", {call.input(2), beta}))
          : std::nullopt;
  const int64_t n = call.input(1).length(b_is_n_by_k ? 0 : 1).min();
  if (call.constant(1) != nullptr && (!c || is_per_channel(c->constant(), n, 1, 2))) {
    Affine affine(n, c ? c->constant() : nullptr);
    affine.scale.assign(n, static_cast<float>(alpha));
    return linear_layer(call, a, *oriented(1, !b_is_n_by_k).constant(), std::move(affine));
  }
  Value y = build.matmul(a, oriented(1, b_is_n_by_k));
  if (alpha != 1) y = build.apply("mul", {y, alpha});
  return c ? build.apply("add", {y, *c}) : y;
}

/// Its nibbles, scales and groups lie just as in Q4Weights; only its zero points are packed.
Value convert_matmul_nbits(Call& call) {
  if (call.has_input(4)) throw Unsupported("g_idx");
  const std::string_view nibbles = call.known(1).bytes();
  Q4Weights weights{.n = call.integer("N"),
                    .k = call.integer("K"),
                    .group = call.integer("block_size"),
                    .nibbles = {nibbles.begin(), nibbles.end()},
                    .scales = call.known(2).narrowed(DType::f32).floats()};
  weights.validate();
  if (call.has_input(3)) {
    if (call.input(3).type() != Type::u8) throw Unsupported("float zero points");
    const int64_t row_bytes = ceil_div(weights.groups_per_row(), 2);
    const Array packed = call.known(3).reshaped({weights.n, row_bytes});
    for (int64_t row = 0; row < weights.n; ++row) {
      for (int64_t group = 0; group < weights.groups_per_row(); ++group)
        weights.zero_points.push_back(packed.size(row * row_bytes + group / 2).min() >> (group % 2 * 4) & 15);
    }
  }
  const Value& x = call.input(0);
  Affine affine(weights.n, call.has_input(5) ? &call.known(5) : nullptr);
  affine.absorb_readers(call, x.axis(-1), x.rank(), false);
  const Tensor input = ops::cast(call.build.graph, call.tensor(0), call.build.storage_of(x.type()));
  return {x.type(), ops::linear_q4(call.build.graph, input, std::move(weights),
                                   {affine.nonzero_bias(), call.build.math})};
}

/// An operand of an Einsum, with a letter for each axis.
struct Term {
  Value value;
  std::string letters;
};

bool has_letter(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

/// Those of `letters` that are, or are not, in `others`.
std::string letters_where(std::string letters, bool in, std::string_view others) {
  std::erase_if(letters, [&](char letter) { return has_letter(others, letter) != in; });
  return letters;
}

/// Sums over the axes that `letters` leaves out, and puts the rest in its order.
Term arranged(Builder& build, const Term& term, const std::string& letters) {
  const auto positions = [](const std::string& of, const std::string& in) {
    std::vector<int64_t> axes;
    for (const char letter : of) axes.push_back(static_cast<int64_t>(std::min(in.find(letter), in.size())));
    return axes;
  };
  const std::vector<int64_t> summed = positions(letters_where(term.letters, false, letters), term.letters);
  const Value value =
      summed.empty() ? term.value : build.reduce(term.value, ops::Reduction::sum, summed, false);
  return {build.permute(value, positions(letters, letters_where(term.letters, true, letters))), letters};
}

/// One batched matrix product, which keeps the axes in `needed`.
Term contracted(Builder& build, const Term& a, const Term& b, const std::string& needed) {
  const std::string shared = letters_where(a.letters, true, b.letters);
  const std::string batch = letters_where(shared, true, needed), inner = letters_where(shared, false, needed);
  const std::string rows = letters_where(letters_where(a.letters, false, shared), true, needed);
  const std::string columns = letters_where(letters_where(b.letters, false, shared), true, needed);
  const Value left = arranged(build, a, batch + rows + inner).value;
  const Value right = arranged(build, b, batch + inner + columns).value;
  const auto lead = static_cast<int>(batch.size());
  const auto as_matrices = [&](const Value& value, size_t first_axes) {
    const int split = lead + static_cast<int>(first_axes);
    return build.merge_axes(build.merge_axes(value, split, value.rank()), lead, split);
  };
  const Value product = build.matmul(as_matrices(left, rows.size()), as_matrices(right, inner.size()));
  Shape shape(product.shape().begin(), product.shape().begin() + lead);
  shape.insert(shape.end(), left.shape().begin() + lead, left.shape().end() - std::ssize(inner));
  shape.insert(shape.end(), right.shape().end() - std::ssize(columns), right.shape().end());
  return {build.reshape(product, shape), batch + rows + columns};
}

Value convert_einsum(Call& call) {
  std::string equation = call.text("equation", "");
  std::erase(equation, ' ');
  // The axes of an ellipsis become digits, counted from its end.
  constexpr std::string_view kDigits = "543210";
  const auto spelled = [&](std::string letters, int64_t rank) {
    const size_t dots = letters.find("...");
    const auto count = static_cast<size_t>(std::clamp<int64_t>(rank + 3 - std::ssize(letters), 0, kMaxRank));
    return dots == std::string::npos ? letters : letters.replace(dots, 3, kDigits.substr(kMaxRank - count));
  };
  const size_t arrow = std::min(equation.find("->"), equation.size());
  std::vector<Term> terms;
  std::string all;
  size_t start = 0;
  for (const Value& value : call.inputs()) {
    const size_t end = std::min(equation.find(',', start), arrow);
    const std::string letters = start > end ? "" : spelled(equation.substr(start, end - start), value.rank());
    if (std::ssize(letters) != value.rank())
      throw InputError("The equation '{}' does not fit its inputs. Export the model again.", equation);
    if (std::set(letters.begin(), letters.end()).size() != letters.size()) throw Unsupported("diagonals");
    terms.push_back({value, letters});
    all += letters;
    start = end + 1;
  }
  const std::string dotted = letters_where(std::string(kDigits), true, all);
  std::string result = letters_where(all, false, kDigits);
  std::erase_if(result, [&](char letter) { return std::ranges::count(all, letter) > 1; });
  std::ranges::sort(result);
  const std::string given = arrow < equation.size() ? equation.substr(arrow + 2) : "..." + result;
  result = spelled(given, std::ssize(given) - 3 + std::ssize(dotted));

  Term product = terms[0];
  for (size_t next = 1; next < terms.size(); ++next) {
    std::string needed = result;
    for (size_t later = next + 1; later < terms.size(); ++later) needed += terms[later].letters;
    product = contracted(call.build, product, terms[next], needed);
  }
  return arranged(call.build, product, result).value;
}

}  // namespace

std::vector<Converter> product_converters() {
  return {{"MatMul", convert_matmul, "vv"},
          {"Gemm", convert_gemm, "vvv", "alpha beta transA transB broadcast"},
          {"Einsum", convert_einsum, "*", "equation"},
          {"com.microsoft.MatMulNBits", convert_matmul_nbits, "vkkkkk",
           "K N bits=4 block_size=32|64|128|256 accuracy_level"}};
}

}  // namespace archtune::onnx
