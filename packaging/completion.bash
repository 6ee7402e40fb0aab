# Bash completion for trellis. Commands, options and plugins are asked of the program itself.
_trellis() {
  local program=$1 typed=$2 before=$3 command=${COMP_WORDS[1]} words=
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')"
  elif [[ $typed == -* ]]; then
    words=$("$program" "$command" --help 2>/dev/null | grep -oP '^  (-\w \[ )?\K--[\w-]+')
  elif [[ $before == --against || ($before == "$command" && $command =~ ^(check|plugins|race)$) ]]; then
    words=$("$program" plugins 2>/dev/null | awk '/^  [a-z]/ { print $1 }')
  elif [[ $before == new ]]; then
    words="activation dataset layer model optimizer"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$typed")
}
complete -o default -F _trellis trellis
