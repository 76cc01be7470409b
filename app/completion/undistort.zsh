#compdef undistort
# Commands, options and their choices come from the program's own --help. All else is a file's name.
local -a choices
local before=$words[CURRENT-1]
if (( CURRENT == 2 )); then
  choices=($($words[1] --help | sed -n '/^Subcommands:/I,$s/^  \([a-z]\+\).*/\1/p'))
elif [[ $PREFIX == -* ]]; then
  choices=($($words[1] $words[2] --help 2>/dev/null | grep -oE '^  +(-[a-z], *)?--[a-z-]+' | grep -oE -- '--[a-z-]+'))
elif [[ $before =~ '^--[a-z-]+$' ]]; then
  choices=($($words[1] $words[2] --help 2>/dev/null | sed -n "s/^ .*$before [A-Z]*:{\([^}]*\)}.*/\1/p" | tr , ' '))
fi
compadd -a choices || _files
