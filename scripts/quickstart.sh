#!/usr/bin/env bash
# Installs what is missing, builds archtune, probes the device, tunes a small int4 product and runs it.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh build
# The tests need more packages; scripts/test.sh turns them on.
if [[ -f build/build.ninja ]]; then cmake --preset default; else cmake --preset default -DARCHTUNE_BUILD_TESTS=OFF; fi
cmake --build --preset default --target archtune

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}
workload=linear_q4:m=32,n=512,k=512
show build/bin/archtune probe --quick -o build/profile.json
show build/bin/archtune tune "$workload" --budget 10 -o build/plan.json
show build/bin/archtune run "$workload" --plan build/plan.json --check
