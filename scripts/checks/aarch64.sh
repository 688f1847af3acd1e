#!/usr/bin/env bash
# Cross-builds for 64-bit Arm Linux and runs the tests that need no GPU under qemu-user. Debian only.
set -euo pipefail
cd "$(dirname "$0")/../.."
scripts/setup.sh test g++-aarch64-linux-gnu qemu-user

# The Arm libraries are unpacked into a folder of their own, so the machine's packages stay as they are.
store=$HOME/.cache/archtune-arm64
export ARCHTUNE_SYSROOT=$store/sysroot QEMU_LD_PREFIX=$store/sysroot
if [[ ! -f $store/complete ]]; then
  mkdir -p "$store/lists/partial" "$store/archives/partial" "$ARCHTUNE_SYSROOT"
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o Dir::State::Lists="$store/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$store")
  mapfile -t packages < <(scripts/setup.sh test --list | grep -E '^(lib|nlohmann|zlib).*-dev$|^(glslang|spirv|opencl)')
  "${apt[@]}" update
  "${apt[@]}" install -y --download-only --no-install-recommends libstdc++-12-dev "${packages[@]}"
  for package in "$store"/archives/*.deb; do dpkg -x "$package" "$ARCHTUNE_SYSROOT"; done
  find "$ARCHTUNE_SYSROOT" -lname '/*' -exec sh -c 'ln -sfn "$ARCHTUNE_SYSROOT$(readlink "$1")" "$1"' _ {} \;
  touch "$store/complete"
fi

cmake --preset aarch64
cmake --build --preset aarch64
ctest --preset aarch64
