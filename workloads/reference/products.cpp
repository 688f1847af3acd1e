#include "vkbackend/ops/product.h"
#include "workloads/reference/formula.h"

namespace archtune::reference {
namespace {

double dot_product(const std::vector<double>& a, const std::vector<double>& b) {
  // Four sums, so that additions overlap.
  std::array<double, 4> sums{};
  size_t i = 0;
  for (; i + 4 <= a.size(); i += 4) {
    sums = {sums[0] + a[i] * b[i], sums[1] + a[i + 1] * b[i + 1], sums[2] + a[i + 2] * b[i + 2],
            sums[3] + a[i + 3] * b[i + 3]};
  }
  for (; i < a.size(); ++i) sums[0] += a[i] * b[i];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

/// Remembers the row of x that it last used, and rows of weights.
class ProductElements {
 public:
  ProductElements(const ProductOp& op, const Call& call) : op_(&op), call_(&call) {}

  int column_axis() const { return op_->window ? 1 : static_cast<int>(call_->shape.size()) - 1; }
  int64_t depth() const {
    const Extents& x = call_->inputs[0].shape;
    return op_->window ? x[1] * op_->window->size[0] * op_->window->size[1] : x.back();
  }

  double operator()(Coordinates at) {
    const int64_t column = std::exchange(at[column_axis()], 0);
    if (row_at_ != at) load_row(at);
    return dot_product(row_, weights(at, column)) + (op_->bias.empty() ? 0 : op_->bias[column]);
  }

 private:
  void load_row(Coordinates at) {
    row_at_ = at;
    row_.clear();
    const View& x = call_->inputs[0];
    if (!op_->window) {
      for (int64_t& l = at[x.rank() - 1]; l < x.shape.back(); ++l) row_.push_back(x[at]);
      return;
    }
    const ops::Window& window = *op_->window;
    for (int64_t channel = 0; channel < x.shape[1]; ++channel) {
      for (int64_t tap = 0; tap < window.size[0] * window.size[1]; ++tap) {
        const int64_t h = tap_position(window, 0, at[2], tap / window.size[1]);
        const int64_t w = tap_position(window, 1, at[3], tap % window.size[1]);
        row_.push_back(h >= 0 && h < x.shape[2] && w >= 0 && w < x.shape[3] ? x[{at[0], channel, h, w}] : 0);
      }
    }
  }

  const std::vector<double>& weights(Coordinates at, int64_t column) {
    constexpr int64_t kMostRemembered = 1 << 23;
    const bool constant = op_->quantized || op_->dense;
    const int last = column_axis();
    // A second input has other weights for each batch.
    if (!constant && last > 0) at[last - 1] = 0;
    if ((!constant && batch_at_ != at) || remembered_ > kMostRemembered) {
      weights_.clear();
      remembered_ = 0;
    }
    batch_at_ = at;
    std::vector<double>& row = weights_[column];
    if (!row.empty()) return row;
    row.resize(depth());
    remembered_ += std::ssize(row);
    for (int64_t l = 0, k = std::ssize(row); l < k; ++l) {
      if (constant) {
        row[l] = op_->quantized ? op_->quantized->at(column, l) : op_->dense->at(column * k + l);
        continue;
      }
      const View& second = call_->inputs[1];
      at[second.rank() - 2] = l;
      at[second.rank() - 1] = column;
      row[l] = second[at];
    }
    return row;
  }

  const ProductOp* op_;
  const Call* call_;
  std::optional<Coordinates> row_at_, batch_at_;
  std::vector<double> row_;
  std::map<int64_t, std::vector<double>> weights_;
  int64_t remembered_ = 0;
};

}  // namespace

std::optional<Formula> product_formula(const Call& call) {
  const auto* op = dynamic_cast<const ProductOp*>(call.node.op.get());
  if (op == nullptr) return std::nullopt;
  const ProductElements elements(*op, call);
  const auto depth = static_cast<double>(elements.depth() * (op->twin ? 2 : 1));
  Formula formula{.element = elements,
                  .line_axis = elements.column_axis(),
                  .element_cost = 4 + depth / 14,
                  .line_cost = depth,
                  .position_cost = depth};
  if (op->twin) formula.twin_element = ProductElements(*op->twin, call);
  return formula;
}

}  // namespace archtune::reference
