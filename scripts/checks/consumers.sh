#!/usr/bin/env bash
# Uses archtune from outside the checkout, in each way that it ships. Checks what is committed for FetchContent.
# scripts/checks/consumers.sh [archive] [deb] [package] [fetch]; all by default. `deb` installs, then removes it.
set -euo pipefail
cd "$(dirname "$0")/../.."
root=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
chmod 777 "$scratch"
sudo=()
((EUID == 0)) || sudo=(sudo)

# main_job NAME COMMAND...: probe, tune and run, with a cache of its own.
main_job() (
  cd "$scratch"
  local archtune=("${@:2}") workload=linear_q4:m=1,n=256,k=256
  "${archtune[@]}" probe --quick --budget 3 -o "$1-profile.json" >/dev/null
  "${archtune[@]}" tune "$workload" --trials 3 -o "$1-plan.json"
  "${archtune[@]}" run "$workload" --plan "$1-plan.json" --check
)

# build_and_run FOLDER CMAKE_ARGUMENT...
build_and_run() {
  cmake -G Ninja -S "$1" -B "$1/build" "${@:2}"
  cmake --build "$1/build" --target int4_linear
  ARCHTUNE_CACHE_DIR=$scratch/cache "$(find "$1/build" -type f -name int4_linear)"
}

check_archive() {
  tar -C "$scratch" -xzf dist/archtune-*.tar.gz
  local program=("$scratch"/archtune-*/bin/archtune)
  if ldd "${program[0]}" | grep -v "$scratch" | grep -E 'fmt|glslang|onnx|protobuf|not found'; then return 1; fi
  main_job archive env ARCHTUNE_CACHE_DIR="$scratch/archive-cache" "${program[0]}"
}

check_deb() (
  "${sudo[@]}" apt-get install -qy --no-install-recommends ./dist/archtune_*.deb
  trap '"${sudo[@]}" apt-get remove -qy archtune; "${sudo[@]}" rm -rf "$scratch/home"' EXIT
  main_job deb "${sudo[@]}" runuser -u nobody -- env HOME="$scratch/home" /usr/bin/archtune
)

check_package() {
  cmake --install build --prefix "$scratch/prefix" >/dev/null
  cp -r examples/library "$scratch/installed"
  build_and_run "$scratch/installed" -DCMAKE_PREFIX_PATH="$scratch/prefix"
}

check_fetch() {
  mkdir "$scratch/fetched"
  cp -r examples/library "$scratch/fetched/app"
  cat >"$scratch/fetched/CMakeLists.txt" <<END
cmake_minimum_required(VERSION 3.22)
project(outside CXX)
include(FetchContent)
FetchContent_Declare(archtune GIT_REPOSITORY file://$root GIT_TAG $(git rev-parse HEAD))
FetchContent_MakeAvailable(archtune)
add_subdirectory(app)
END
  build_and_run "$scratch/fetched" -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0
}

checks=("$@")
((${#checks[@]})) || checks=(archive deb package fetch)
scripts/package.sh
for check in "${checks[@]}"; do
  case $check in
    archive) check_archive ;;
    deb) check_deb ;;
    package) check_package ;;
    fetch) check_fetch ;;
    *) echo "$check: no such check. Use archive, deb, package or fetch." >&2 && exit 2 ;;
  esac
  echo "== $check passed"
done
