#include "tuner/replay.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "formats/json_file.h"

namespace archtune {

Replay replay(const MeasuredSpace& measured, int64_t trials, const SearchStart& start) {
  Replay result{.device = measured.device,
                .kernel = measured.kernel,
                .seed = start.seed,
                .space_size = static_cast<int64_t>(measured.space.size()),
                .optimum_time = std::numeric_limits<double>::infinity()};
  for (const auto& seconds : measured.seconds) {
    if (seconds) result.optimum_time = std::min(result.optimum_time, *seconds);
  }
  const Stopwatch stopwatch;
  Search search(measured.space, start);
  while (result.trials < std::min(trials, result.space_size)) {
    const size_t setting = *search.ask();
    const std::optional<double> seconds = measured.seconds[setting];
    search.tell(setting, seconds);
    ++result.trials;
    if (!seconds || (result.best_time && *result.best_time <= *seconds)) continue;
    result.best_time = seconds;
    result.best_trial = result.trials;
    for (size_t axis = 0; axis < measured.spellings.size(); ++axis) {
      result.best_setting[measured.space.axes()[axis].name] =
          measured.spellings[axis][measured.space.levels(setting)[axis]];
    }
  }
  result.search_seconds = stopwatch.seconds();
  return result;
}

std::string to_json_text(const Replay& replay) {
  Json document = new_document("archtune-replay");
  document.update({{"device_name", replay.device},
                   {"kernel_name", replay.kernel},
                   {"seed", replay.seed},
                   {"trials", replay.trials},
                   {"space_size", replay.space_size},
                   {"best_time", replay.best_time ? Json(*replay.best_time) : Json()},
                   {"best_setting", replay.best_setting},
                   {"best_trial", replay.best_trial},
                   {"optimum_time", replay.optimum_time},
                   {"score", replay.score()},
                   {"search_seconds", replay.search_seconds}});
  return json_text(document);
}

}  // namespace archtune
