# shellcheck shell=bash
# Completion for bash, and for zsh after bashcompinit. The words come from weft's own help.

_weft() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} help choices=""
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    choices=$("${COMP_WORDS[0]}" --help | sed -n '/^Subcommands:/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p')
  elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
    help=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null | grep '^ \{2,4\}-')
    if [[ $word == -* ]]; then
      choices=$(awk '{ print $1 }' <<<"$help" | tr , '\n')
    elif [[ $before == -* ]]; then
      choices=$(awk -v option="$before" 'index("," $1 ",", "," option ",") && $2 ~ /[{|]/ {
        sub(/.*[{]/, "", $2); gsub(/[},|]/, " ", $2); print $2 }' <<<"$help")
    fi
  fi
  # shellcheck disable=SC2207  # The choices have no blanks, and zsh has no mapfile.
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}

complete -o default -F _weft weft
