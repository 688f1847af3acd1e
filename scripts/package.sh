#!/usr/bin/env bash
# Makes a copy of archtune that runs on another Linux machine whose glibc is at least as new as this one's.
#
#   scripts/package.sh                        builds, then writes that archive and a .deb to dist/
#   scripts/package.sh --stage DIR [BUILD]    copies what BUILD (default: build) already holds into DIR
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Drivers share these with the program and may need newer ones, so the machine's own must be used.
system_libraries='^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so.*)$'

stage() {
  local folder=$1 build=$2 name path
  local libraries=$folder/lib/archtune
  install -D -s "$build/bin/archtune" "$folder/bin/archtune"
  while read -r name _ path _; do
    [[ $name =~ $system_libraries ]] || install -D -s "$path" "$libraries/$name"
  done < <(ldd "$build/bin/archtune" | grep ' => ')
  # archtune asks for libvulkan.so.1 first, so under this name the loader is only a fallback.
  install -D -s "$(c++ -print-file-name=libvulkan.so.1)" "$libraries/libvulkan.so"
  patchelf --set-rpath "\$ORIGIN/../lib/archtune" "$folder/bin/archtune"
  patchelf --set-rpath "\$ORIGIN" "$libraries"/*
}

if [[ $# -ge 2 && $1 == --stage ]]; then
  stage "$2" "${3:-$root/build}"
  echo "$2/bin/archtune"
elif [[ $# -eq 0 ]]; then
  cd "$root"
  scripts/setup.sh test
  cmake --preset default
  cmake --build --preset default --target archtune
  cpack --config build/CPackConfig.cmake
  mkdir -p dist
  mv build/packages/archtune* dist/
  ls dist/*
else
  sed -n '2,5s/^# \?//p' "$0" >&2
  exit 2
fi
