// What the product's three kernels share: the sizes, the operands' addressing, and splitting the work.
#pragma once

#include "vkbackend/ops/product.h"

namespace archtune::product {

enum class WeightType { q4, f16, f32, tensor };

/// How constant weights are packed. Columns are packed in parts that each fit one binding.
struct WeightLayout {
  std::string name;
  /// For a part of that many columns.
  std::function<int64_t(int64_t columns)> bytes;
  std::function<void(int64_t first_column, int64_t columns, std::span<std::byte>)> pack;
  /// Tells a shader the layout, for weights that begin at byte `start` of the binding.
  std::function<void(Kernel&, int64_t columns, int64_t start)> define;
};

/// How a kernel divides the product among its workgroups.
struct Tiling {
  int64_t threads = 0;
  int64_t rows = 0, columns = 0;
  /// The k that a workgroup takes in one pass of its loop, and among how many workgroups k is split.
  int64_t stage_k = 0, split = 1;
  /// The most tiles that a workgroup takes, one after another.
  int64_t turns = 1;
};

class Problem {
 public:
  Problem(const ProductOp& op, const OpContext& context);

  const ProductOp& op;
  const OpContext& context;
  const Tensor& x;
  WeightType weight_type;
  /// How many quads of sums make one of the output: two for twins, whose columns `n` both counts.
  int64_t joined;
  /// x's rows are runs of `pitch` elements, of which `length` are real; `k` counts the padding too.
  Size batches, m, n, k, length, pitch;
  /// The same at the sizes that estimates are for.
  struct {
    int64_t batches, m, n, k;
  } now{};

  /// Whether operands may be rounded to fp16.
  bool allows_fp16() const { return x.dtype == DType::f16 || op.math == ops::Math::f16; }
  double weight_bytes_each() const;
  /// The product that a column belongs to, and its row in that one's weights.
  std::pair<const ProductOp*, int64_t> source(int64_t column) const;
  /// Row `column` of dense weights, in the order of x's rows, with zeros for padding.
  void dense_row(int64_t column, std::span<float> row) const;

  /// The work that follows from the tiling alone. Nothing if the device cannot run it.
  std::optional<Estimate> estimate(const Tiling& tiling, int64_t shared_bytes) const;
  int64_t stages(const Tiling& tiling) const;
  /// `shader` once for each part of the columns, given to `customize` for its own defines, and the
  /// kernels that add up a split.
  std::vector<Kernel> kernels(const std::string& shader, const Tiling& tiling, const WeightLayout& layout,
                              const std::function<void(Kernel&)>& customize) const;

 private:
  void define_x(Kernel& kernel) const;
  Packed packed_part(const WeightLayout& layout, int64_t first, int64_t columns) const;
  int64_t bias_bytes(int64_t columns) const;
  int64_t partial_sum_bytes(int64_t split) const;
};

/// The values of the `split` parameter.
inline const std::vector<int64_t> kSplits{1, 2, 3, 4, 6, 8, 12, 16};

/// Needs no knowledge of the device; see shaders/ops/product/columns.glsl.
WeightLayout column_layout(const Problem& problem);
/// The steps of k in one unit of that layout.
int64_t column_unit_k(const Problem& problem);

using SharedProblem = std::shared_ptr<const Problem>;
Variant vector_variant(const SharedProblem& problem);
Variant tiled_variant(const SharedProblem& problem);
std::optional<Variant> matrix_variant(const SharedProblem& problem);

}  // namespace archtune::product
