#!/usr/bin/env bash
# Makes a copy of archtune that runs on another Linux machine whose glibc is at least as new as this one's.
#
#   scripts/package.sh                        builds, then writes that archive and a .deb to dist/
#   scripts/package.sh --stage DIR [BUILD]    copies what BUILD (default: build) already holds into DIR
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

# Drivers share these with the program and may need newer ones, so the machine's own must be used.
system_libraries='^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+|z)\.so.*)$'

# copy_libraries FOLDER PROGRAM: everything that it needs, but for the machine's own.
copy_libraries() {
  local name path
  while read -r name _ path _; do
    [[ $name =~ $system_libraries ]] || install -D -s "$path" "$1/$name"
  done < <(ldd "$2" | grep ' => ')
}

# For a machine with a GPU driver and nothing else, as containers often are. archtune asks for
# libvulkan.so.1 first, so under the name libvulkan.so this loader is only a fallback. It brings
# the libraries without which NVIDIA's driver does not start, and those too only where the machine has none.
add_fallback_loader() {
  local loader=$1/libvulkan.so name machine_first
  machine_first=/usr/lib/$(c++ -print-multiarch):/usr/lib64

  install -s "$(c++ -print-file-name=libvulkan.so.1)" "$loader"
  for name in libEGL.so.1 libXext.so.6; do patchelf --add-needed "$name" "$loader"; done
  copy_libraries "$1/fallback" "$loader"
  patchelf --set-rpath "$machine_first:\$ORIGIN/fallback" "$loader"
  patchelf --set-rpath "$machine_first:\$ORIGIN" "$1"/fallback/*
}

# copy_licences FOLDER LIBRARY...: from the distribution's package of each library.
copy_licences() {
  local library package multiarch
  multiarch=$(c++ -print-multiarch)
  for library in "${@:2}"; do
    library=${library##*/}
    package=$(dpkg-query -S "/usr/lib/$multiarch/${library%%.so*}.*" | sed -n '1s/[:,].*//p')
    install -D -m 644 "/usr/share/doc/$package/copyright" "$1/$package.txt"
  done
}

stage() {
  local libraries=$1/lib/archtune
  rm -rf "$libraries"
  install -D -s "$2/bin/archtune" "$1/bin/archtune"
  copy_libraries "$libraries" "$2/bin/archtune"
  patchelf --set-rpath "\$ORIGIN/../lib/archtune" "$1/bin/archtune"
  patchelf --set-rpath "\$ORIGIN" "$libraries"/*
  add_fallback_loader "$libraries"
  copy_licences "$1/share/doc/archtune/licences" "$libraries"/*.so* "$libraries"/fallback/*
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
