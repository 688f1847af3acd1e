#!/usr/bin/env bash
# The tests that take too long for CI: phones' limits, kills, a full disk, two writers, memory growth.
# Arguments go to the test program, as in --gtest_filter='Phone.*'. docs/testing.md has the variables.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/setup.sh test
cmake --preset default -DARCHTUNE_BUILD_TESTS=ON
cmake --build --preset default --target soak_tests
# In a mount namespace of their own, the tests can make a small disk that nothing else sees.
unshare --map-root-user --mount build/bin/soak_tests "$@"
