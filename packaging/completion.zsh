#compdef plumbline
# The words come from the program's --help, so they are always its own.

local program=$words[1]
local -a choices

if ((CURRENT == 2)); then
	choices=(${(f)"$($program --help | sed -En 's/^  ([a-z]+) +/\1:/p')"})
	_describe command choices
elif [[ $PREFIX == -* ]]; then
	choices=(${(f)"$(ARGP_HELP_FMT=rmargin=2000,opt-doc-col=60 $program $words[2] --help 2>/dev/null |
		sed -En 's/^ {2,6}(-., )*(--[a-z0-9-]+)[^ ]* +/\2:/p')"})
	_describe option choices
else
	_files
fi
