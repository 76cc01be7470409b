#compdef undistort
# Commands, options and their choices come from the program's own --help. All else is a file's name.
local -a choices
local before=$words[CURRENT-1] help
compset -P '--[a-z-]##=' && before=${IPREFIX%=}
help=$(${~words[1]} ${words[2,CURRENT > 2 ? 2 : 1]} --help 2>/dev/null)
if [[ $PREFIX == -* ]]; then
  choices=($(grep -oE '^  +(-[a-z], *)?--[a-z-]+' <<<$help | grep -oE -- '--[a-z-]+'))
elif (( CURRENT == 2 )); then
  choices=($(sed -n '/^Subcommands:/I,$s/^  \([a-z]\+\).*/\1/p' <<<$help))
elif [[ $before =~ '^--[a-z-]+$' ]]; then
  choices=($(sed -nE "s/^ .*$before ([A-Z]*:\{([^}]*)\}|([a-z-]+(\|[a-z-]+)+)).*/\2\3/p" <<<$help | tr ',|' '  '))
fi
compadd -a choices || _files
