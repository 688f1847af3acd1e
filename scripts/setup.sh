#!/usr/bin/env bash
# Installs what is missing on Debian or Ubuntu, as root or through sudo.
#
#   scripts/setup.sh build    to build and run archtune
#   scripts/setup.sh test     that, and what the tests need (the default)
#   scripts/setup.sh ci       that, and the linters and the browser
#
# Further Debian packages may follow. With --list in their place it only prints the packages' names.
# With micromamba, mamba or conda on the PATH it also takes newer Vulkan tools from conda-forge,
# which the cooperative-matrix kernels need.
set -euo pipefail

level=${1:-test}
if [[ ! $level =~ ^(build|test|ci)$ ]]; then
  sed -n '2,10s/^# \?//p' "$0" >&2
  exit 2
fi

debian=(g++ cmake ninja-build pkg-config ccache
  libvulkan-dev libvulkan-volk-dev glslang-dev glslang-tools spirv-tools opencl-c-headers
  libcli11-dev libeigen3-dev libfmt-dev libmuparser-dev libxxhash-dev nlohmann-json3-dev zlib1g-dev
  libonnx-dev libprotobuf-dev protobuf-compiler
  mesa-vulkan-drivers ocl-icd-libopencl1 pocl-opencl-icd)
conda=(glslang libvulkan-headers)
if [[ $level != build ]]; then
  debian+=(libgtest-dev libgmock-dev librapidcheck-dev vulkan-validationlayers libonnx-testdata
    python3-jsonschema python3-numpy patchelf libegl1 libxext6 dpkg-dev file git)
  conda+=(mesa-lavapipe vulkan-validation-layers)
fi
if [[ $level == ci ]]; then
  debian+=(clang-format-19 clang-tidy-19 shellcheck chromium)
fi

if [[ ${2:-} == --list ]]; then
  printf '%s\n' "${debian[@]}"
  exit
fi
debian+=("${@:2}")

install_debian() {
  local missing=() package sudo=()
  for package in "${debian[@]}"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -q
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends "${missing[@]}"
}

# install_conda PREFIX PACKAGE...
install_conda() {
  local prefix=$1 missing=() package tool verb=install
  if ! tool=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "No micromamba, mamba or conda on the PATH: going on without conda-forge's ${*:2}."
    return 0
  fi
  for package in "${@:2}"; do
    compgen -G "$prefix/conda-meta/$package-[0-9]*.json" >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]} into $prefix"
  [[ -d $prefix/conda-meta ]] || verb=create
  "$tool" "$verb" -qy -p "$prefix" --override-channels -c conda-forge "${missing[@]}"
}

if ! command -v apt-get >/dev/null; then
  echo "This script knows only Debian and Ubuntu. docs/installing.md lists what to install elsewhere." >&2
  exit 2
fi
install_debian
install_conda "$HOME/.cache/archtune-toolchain" "${conda[@]}"
# Apart, since the toolchain's include folder is on the compiler's path.
if [[ $level == ci ]]; then install_conda "$HOME/.cache/archtune-linters" actionlint ruff mypy; fi
