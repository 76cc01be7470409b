# shellcheck shell=bash
# Commands, options and their choices come from the program's own --help. All else is a file's name.
_undistort() {
  local program=${1/#\~/$HOME} word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices help
  [[ $word != = ]] || word=''
  [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
  help=$("$program" "${COMP_WORDS[@]:1:COMP_CWORD > 1}" --help 2>/dev/null)
  if [[ $word == -* ]]; then
    choices=$(grep -oE '^  +(-[a-z], *)?--[a-z-]+' <<<"$help" | grep -oE -- '--[a-z-]+')
  elif ((COMP_CWORD == 1)); then
    choices=$(sed -n '/^Subcommands:/I,$s/^  \([a-z]\+\).*/\1/p' <<<"$help")
  elif [[ $before =~ ^--[a-z-]+$ ]]; then
    choices=$(sed -nE "s/^ .*$before ([A-Z]*:\{([^}]*)\}|([a-z-]+(\|[a-z-]+)+)).*/\2\3/p" <<<"$help" | tr ',|' '  ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}
complete -o default -F _undistort undistort
