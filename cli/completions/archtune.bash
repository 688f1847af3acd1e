# Commands and flags are read from --help, so they match the installed version. Anything else is a file name.
_archtune() {
  local words word=${COMP_WORDS[COMP_CWORD]}
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$1" --help | sed -n '/^[Ss][Uu][Bb]/,$ s/^  \([a-z][a-z]*\) .*/\1/p')"
  elif [[ $word == -* ]]; then
    words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*' | sort -u)
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _archtune archtune
