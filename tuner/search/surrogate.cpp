#include "tuner/search/surrogate.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

namespace archtune {
namespace {

using Eigen::Index;
using Eigen::MatrixXf;
using Eigen::VectorXf;

// Variances, against 1 for the part of a score that like settings share.
constexpr float kNoiseVariance = 0.03F;
constexpr float kOffsetVariance = 1.0F;
/// Of the factor on the prior: a cost model often has the order right and the scale wrong.
constexpr float kSlopeVariance = 4.0F;

Eigen::Map<const VectorXf> priors_of(const Points& points) {
  return {points.priors.data(), std::ssize(points.priors)};
}

/// A row for each point of `left`, a column for each of `right`.
MatrixXf covariances(std::span<const float> weights, const Points& left, const Points& right) {
  const Index width = std::ssize(weights);
  const MatrixXf rows =
      Eigen::Map<const MatrixXf>(left.features.data(), width, std::ssize(left.priors)).transpose();
  MatrixXf result = MatrixXf::Zero(rows.rows(), std::ssize(right.priors));
  for (Index point = 0; point < result.cols(); ++point) {
    auto column = result.col(point).array();
    for (Index feature = 0; feature < width; ++feature) {
      column -= weights[feature] *
                (rows.col(feature).array() - right.features[point * width + feature]).abs().min(1.0F);
    }
    column = column.exp() + kOffsetVariance + kSlopeVariance * right.priors[point] * priors_of(left).array();
  }
  return result;
}

}  // namespace

std::vector<Belief> guess_scores(std::span<const float> weights, const Points& tried,
                                 std::span<const double> scores, const Points& asked) {
  const Index known = std::ssize(scores);
  MatrixXf among_tried = covariances(weights, tried, tried);
  among_tried.diagonal().array() += kNoiseVariance;
  const Eigen::LLT<MatrixXf> factored(among_tried);

  MatrixXf surprises = MatrixXf::Zero(among_tried.rows(), 1);
  for (Index index = 0; index < known; ++index) surprises(index, 0) = scores[index] - tried.priors[index];
  const float centre = surprises.sum() / static_cast<float>(std::max<Index>(known, 1));
  surprises.array() -= centre;
  factored.matrixL().solveInPlace(surprises);
  surprises.bottomRows(surprises.rows() - known).setZero();
  // As if one earlier guess had been 0.2 off, so that the first few trials do not breed certainty.
  const float variance = (surprises.squaredNorm() + 0.04F) / static_cast<float>(known + 1);

  MatrixXf shared = covariances(weights, asked, tried).transpose();
  factored.matrixL().solveInPlace(shared);
  std::vector<Belief> beliefs;
  for (Index index = 0; index < shared.cols(); ++index) {
    const float prior = asked.priors[index];
    const float open = 1 + kOffsetVariance + kSlopeVariance * prior * prior - shared.col(index).squaredNorm();
    beliefs.push_back({.mean = centre + prior + shared.col(index).dot(surprises.col(0)),
                       .deviation = std::sqrt(variance * std::max(open, 1e-4F))});
  }
  return beliefs;
}

}  // namespace archtune
