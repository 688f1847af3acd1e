#!/usr/bin/env bash
# Checks the format and runs the linters on all code, tests included. Needs `scripts/setup.sh ci`.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PATH:$HOME/.cache/archtune-linters/bin

# check PATTERN COMMAND...: runs the command on the files whose paths match, if there are any.
check() { git ls-files --cached --others --exclude-standard | { grep -E "$1" || true; } | xargs -r "${@:2}"; }

check '\.(h|cpp)$' clang-format-19 --dry-run --Werror
check '\.(sh|bash)$|^\.ci/run$' shellcheck
check '\.py$' ruff check
check '\.py$' ruff format --check
check '^(bench|examples|scripts)/.*\.py$' mypy --strict --ignore-missing-imports
check '^(\.github/workflows|examples/github)/.*\.yml$' actionlint

# A unity build's database has one file a target, so each library's headers are parsed once.
cmake --preset sanitize >/dev/null
cmake --build --preset sanitize --target generated_sources
run-clang-tidy-19 -quiet -p build-sanitize -j "$(nproc)" \
  -extra-arg=-Wno-unknown-warning-option -extra-arg=-Wno-deprecated-declarations '\.(cxx|cpp)$'
