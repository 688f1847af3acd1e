#!/usr/bin/env bash
# scripts/checks/fuzz.sh [SECONDS [READER...]]: fuzzes each reader, ten minutes by default.
# What crashes one is left in tests/fuzz/corpus/READER/found-*, where the tests replay it.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/setup.sh test clang-19 libclang-rt-19-dev
cmake --preset fuzz
cmake --build --preset fuzz

readers=("${@:2}")
((${#readers[@]})) || mapfile -t readers < <(ls tests/fuzz/corpus)
scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT
cp tests/fuzz/corpus/kernel/scale.comp "$scratch"

status=0
for reader in "${readers[@]}"; do
  grown=build-fuzz/corpus/$reader
  mkdir -p "$grown"
  if [[ $reader == onnx ]]; then
    for model in /usr/share/libonnx-testdata/data/node/*/model.onnx; do cp "$model" "$grown/$(basename "${model%/*}")"; done
  fi
  # The driver keeps memory until exit.
  ASAN_OPTIONS=detect_leaks=0 ARCHTUNE_FUZZ_READER=$reader ARCHTUNE_FUZZ_FILE=$scratch/input \
    build-fuzz/bin/fuzzer -max_total_time="${1:-600}" -max_len=16384 -timeout=30 -rss_limit_mb=4096 \
    -artifact_prefix="tests/fuzz/corpus/$reader/found-" "$grown" "tests/fuzz/corpus/$reader" 2>"$grown.log" || status=1
  echo "$reader: $(tail -n 1 "$grown.log" | cut -c 1-100) (see $grown.log)"
done
exit $status
