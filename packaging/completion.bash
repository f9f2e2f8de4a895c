# Completion for plumbline. The words come from its --help, so they are always the program's own.
# shellcheck shell=bash

_plumbline() {
	local word=${COMP_WORDS[COMP_CWORD]} choices
	if ((COMP_CWORD == 1)); then
		choices=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
	elif [[ $word == -* ]]; then
		choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null |
			sed -En 's/^ {2,6}(-., )*(--[a-z0-9-]+).*/\2/p')
	fi
	mapfile -t COMPREPLY < <(compgen -W "${choices-}" -- "$word")
}

complete -o bashdefault -o default -F _plumbline plumbline
