#!/usr/bin/env bash
# The search's mean score over 20 seeds on measured spaces: the optimum's time over the best time found.
#
#   bench/tuner_replay.sh ARCHTUNE [--random] CACHE.json.gz...
set -euo pipefail
archtune=$1
shift
flags=()
if [[ $1 == --random ]]; then
  flags=(--random)
  shift
fi

for trials in ${TRIALS:-50 75 90 100 125}; do
  for cache in "$@"; do
    for seed in {0..19}; do
      "$archtune" tune --replay "$cache" --trials "$trials" --seed "$seed" "${flags[@]}" -o - 2>/dev/null
    done
  done | awk -v trials="$trials" '
    /"score"/ { score += $2; runs++ }
    /"search_seconds"/ { seconds += $2 }
    END { printf "%d trials: %.3f, %.2f ms a trial\n", trials, score / runs, 1000 * seconds / runs / trials }'
done
