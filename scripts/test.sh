#!/usr/bin/env bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest, as in `-R tuner`.
set -euo pipefail
cd "$(dirname "$0")/.."

scripts/setup.sh test
cmake --preset default -DARCHTUNE_BUILD_TESTS=ON
cmake --build --preset default
ctest --preset default "$@"
