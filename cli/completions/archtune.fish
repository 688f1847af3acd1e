# Commands and flags are read from --help, so they match the installed version.
complete -c archtune -n __fish_use_subcommand -f \
    -a "(archtune --help | string replace -rf '^  ([a-z]+) +' '\$1\t')"
complete -c archtune -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' \
    -a "(archtune (commandline -opc)[2] --help 2>/dev/null | string match -ra -- '--[a-z][a-z-]*')"
