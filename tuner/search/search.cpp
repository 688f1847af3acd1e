#include "tuner/search/search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace archtune {
namespace {

/// Trials at random before the surrogate is believed, where there is no model.
constexpr size_t kBlindTrials = 10;
/// The surrogate's cost grows with the cube of the trials that it sees.
constexpr size_t kMostRemembered = 160;
constexpr double kFailed = std::numeric_limits<double>::infinity();
constexpr size_t kFavourites = 256;
constexpr size_t kRunnersUp = 200;
constexpr int kRandomCandidates = 400;
/// A Gaussian process is too sure of itself on times that have cliffs.
constexpr double kDoubt = 1.3;

/// From 0 for the best toward 0.5: how much slower a slow setting is teaches little.
double score_of(double log_slowdown) { return -std::expm1(-2 * log_slowdown) / 2; }

bool is_power_of_two(double value) {
  int exponent = 0;
  return std::frexp(value, &exponent) == 0.5;
}

/// Below a score of 0.
double expected_gain(const Belief& belief) {
  const double deviation = kDoubt * belief.deviation;
  const double lead = -belief.mean / deviation;
  const double density = std::exp(-lead * lead / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2;
  return deviation * (lead * std::erfc(-lead / std::numbers::sqrt2) / 2 + density);
}

/// The positions of the `count` smallest keys, smallest first.
std::vector<size_t> smallest_of(const std::vector<double>& keys, size_t count) {
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + static_cast<ptrdiff_t>(std::min(count, order.size()));
  std::partial_sort(order.begin(), end, order.end(),
                    [&](size_t a, size_t b) { return std::pair(keys[a], a) < std::pair(keys[b], b); });
  return {order.begin(), end};
}

}  // namespace

Search::Search(const SearchSpace& space, SearchStart start)
    : space_(space),
      start_(std::move(start)),
      random_(start_.seed),
      favourites_(smallest_of(start_.predicted, kFavourites)),
      taken_(space.size()) {
  describe_axes();
  if (!favourites_.empty() && start_.strategy == Strategy::guided) start_.first.push_back(favourites_[0]);
}

/// A value is like itself, like those near it in order, and, since hardware comes in powers of two,
/// like others that are one or are not. Fitting the weights to the trials made the search worse.
void Search::describe_axes() {
  for (const Axis& axis : space_.axes()) {
    const size_t count = axis.values.size();
    auto& levels = features_.emplace_back(count);
    const auto add = [&](float weight, const auto& feature_of) {
      weights_.push_back(weight);
      for (size_t level = 0; level < count; ++level) levels[level].push_back(feature_of(level));
    };
    const bool graded = axis.kind == AxisKind::number && count > 2;
    const size_t powers = std::ranges::count_if(axis.values, is_power_of_two);
    const float identity = axis.kind == AxisKind::variant ? 2.0F : graded ? 0.1F : 0.2F;
    if (count > 1) add(identity, [](float level) { return level; });
    if (graded) add(0.5F, [&](float level) { return level / static_cast<float>(count - 1); });
    if (graded && powers > 1 && powers < count) {
      add(0.3F, [&](size_t level) { return is_power_of_two(axis.values[level]); });
    }
  }
  // The last feature is the prior: a model errs alike on settings that it rates alike.
  weights_.push_back(1);
}

std::optional<size_t> Search::ask() {
  if (taken_count_ == space_.size()) return std::nullopt;
  const auto first = std::ranges::find_if(start_.first, [&](size_t setting) { return !taken_[setting]; });
  const bool blind = start_.strategy == Strategy::random ||
                     (favourites_.empty() && (taken_count_ < kBlindTrials || ranking().empty()));
  const size_t setting = first != start_.first.end() ? *first : blind ? any_untried() : most_promising();
  taken_[setting] = true;
  ++taken_count_;
  pending_.push_back(setting);
  return setting;
}

void Search::tell(size_t setting, std::optional<double> seconds) {
  if (!taken_[setting]) {
    taken_[setting] = true;
    ++taken_count_;
  } else if (std::erase(pending_, setting) == 0) {
    std::erase_if(outcomes_, [&](const Outcome& earlier) { return earlier.setting == setting; });
  }
  const double log_time = seconds ? std::log(*seconds) : kFailed;
  outcomes_.insert(std::ranges::upper_bound(outcomes_, log_time, {}, &Outcome::log_time),
                   {setting, log_time});
}

std::vector<size_t> Search::ranking() const {
  std::vector<size_t> settings;
  for (const Outcome& outcome : outcomes_) {
    if (std::isfinite(outcome.log_time)) settings.push_back(outcome.setting);
  }
  return settings;
}

size_t Search::any_untried() {
  // The remainder, unlike std::uniform_int_distribution, is the same on every platform.
  size_t setting = random_() % space_.size();
  while (taken_[setting]) setting = random_() % space_.size();
  return setting;
}

/// The untried settings that differ from the best on one axis.
std::vector<size_t> Search::beside_best() const {
  const auto best = space_.levels(outcomes_[0].setting);
  std::vector<size_t> settings = space_.neighbours(outcomes_[0].setting);
  std::erase_if(settings, [&](size_t setting) {
    const auto levels = space_.levels(setting);
    return taken_[setting] || std::inner_product(best.begin(), best.end(), levels.begin(), 0, std::plus(),
                                                 std::not_equal_to()) > 1;
  });
  return settings;
}

/// The untried settings worth a guess. Scoring only these keeps a trial's cost apart from the space's size.
std::vector<size_t> Search::shortlist() {
  std::vector<size_t> settings = favourites_;
  const auto add = [&](const std::vector<size_t>& more) {
    settings.insert(settings.end(), more.begin(), more.end());
  };
  add(runners_up_);
  for (int draw = 0; draw < 3 && !outcomes_.empty(); ++draw) {
    const size_t leader = draw == 0 ? 0 : random_() % std::min<size_t>(outcomes_.size(), 10);
    add(space_.neighbours(outcomes_[leader].setting));
  }
  for (int draw = 0; draw < kRandomCandidates; ++draw) settings.push_back(random_() % space_.size());
  std::erase_if(settings, [&](size_t setting) { return taken_[setting]; });
  settings.push_back(any_untried());
  std::sort(settings.begin(), settings.end());
  settings.erase(std::unique(settings.begin(), settings.end()), settings.end());
  return settings;
}

Points Search::points_of(const std::vector<size_t>& settings) const {
  Points points;
  for (const size_t setting : settings) {
    const auto levels = space_.levels(setting);
    for (size_t axis = 0; axis < levels.size(); ++axis) {
      const std::vector<float>& features = features_[axis][levels[axis]];
      points.features.insert(points.features.end(), features.begin(), features.end());
    }
    const double slowdown =
        favourites_.empty() ? 1 : start_.predicted[setting] / start_.predicted[favourites_[0]];
    // Half of the predicted slowdown: a setting that the model wrongs must stay within reach.
    points.priors.push_back(static_cast<float>(score_of(std::log(slowdown) / 2)));
    points.features.push_back(points.priors.back());
  }
  return points;
}

size_t Search::most_promising() {
  const size_t timed = ranking().size();
  const double best = timed == 0 ? 0 : outcomes_[0].log_time;
  // Without a model most trials are slow, and the slower half would drown the differences that matter.
  const double ceiling = favourites_.empty() ? outcomes_[timed / 2].log_time : kFailed;
  std::vector<size_t> tried;
  std::vector<double> scores;
  for (size_t rank = 0; rank < outcomes_.size(); ++rank) {
    // Past the limit, half are the best and half an even share of the rest.
    constexpr size_t kHalf = kMostRemembered / 2;
    const size_t rest = outcomes_.size() - kHalf;
    if (rank >= kHalf && (rank - kHalf) * kHalf % rest >= kHalf) continue;
    tried.push_back(outcomes_[rank].setting);
    scores.push_back(score_of(std::min(outcomes_[rank].log_time, ceiling) - best));
  }
  tried.insert(tried.end(), pending_.begin(), pending_.end());

  std::vector<size_t> candidates = timed > 0 && taken_count_ % 3 == 1 ? beside_best() : std::vector<size_t>();
  const bool wide = candidates.empty();
  if (wide) candidates = shortlist();
  std::vector<double> losses;
  for (const Belief& belief : guess_scores(weights_, points_of(tried), scores, points_of(candidates))) {
    losses.push_back(-expected_gain(belief));
  }
  std::vector<size_t> leaders = smallest_of(losses, kRunnersUp);
  for (size_t& leader : leaders) leader = candidates[leader];
  if (wide) runners_up_ = leaders;
  return leaders[0];
}

}  // namespace archtune
