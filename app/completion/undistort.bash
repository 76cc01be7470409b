# shellcheck shell=bash
# Commands, options and their choices come from the program's own --help. All else is a file's name.
_undistort() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices
  if ((COMP_CWORD == 1)); then
    choices=$("$1" --help | sed -n '/^Subcommands:/I,$s/^  \([a-z]\+\).*/\1/p')
  elif [[ $word == -* ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE '^  +(-[a-z], *)?--[a-z-]+' | grep -oE -- '--[a-z-]+')
  elif [[ $before =~ ^--[a-z-]+$ ]]; then
    choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n "s/^ .*$before [A-Z]*:{\([^}]*\)}.*/\1/p" | tr , ' ')
  fi
  mapfile -t COMPREPLY < <(compgen -W "${choices:-}" -- "$word")
}
complete -o default -F _undistort undistort
