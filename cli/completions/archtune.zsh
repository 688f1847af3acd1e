#compdef archtune
# Commands and flags are read from --help, so they match the installed version.
if ((CURRENT == 2)); then
  compadd -- --help --version $($words[1] --help | sed -n '/^[Ss][Uu][Bb]/,$ s/^  \([a-z][a-z]*\) .*/\1/p')
elif [[ $PREFIX == -* ]]; then
  compadd -- $($words[1] $words[2] --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]*')
else
  _files
fi
