#!/usr/bin/env bash
# Tunes a model from an empty cache, then times the plan beside the profile's choices, the fixed defaults,
# and the plan's kernels with every tensor forced into each storage.
#
#   bench/tuner_model.sh ARCHTUNE PROFILE MODEL.onnx [--dtype f16 ...]
set -euo pipefail
archtune=$1 profile=$2
shift 2
ARCHTUNE_CACHE_DIR=$(mktemp -d)
# The second is NVIDIA's own cache of compiled shaders, the third Mesa's.
export ARCHTUNE_CACHE_DIR __GL_SHADER_DISK_CACHE=0 MESA_SHADER_CACHE_DISABLE=true
trap 'rm -rf "$ARCHTUNE_CACHE_DIR"' EXIT
plan=$ARCHTUNE_CACHE_DIR/plan.json

total() {
  printf '%-10s' "$1"
  "$archtune" run "${@:2}" 2>/dev/null | grep 'in all'
}

"$archtune" tune "$@" --profile "$profile" --trials 0
time "$archtune" tune "$@" --profile "$profile" -o "$plan" --explain
time "$archtune" tune "$@" --profile "$profile"
total plan "$@" --plan "$plan"
for storage in buffer texture2d texture3d; do total $storage "$@" --plan "$plan" --storage $storage; done
total predicted "$@" --profile "$profile"
total default "$@"
