#!/bin/sh
# manual.sh PROGRAM: prints the man page, made from the program's own --help.
set -eu
here=$(dirname "$0")
# One line for each option and each paragraph.
export LC_ALL=C ARGP_HELP_FMT=rmargin=2000,opt-doc-col=60,no-dup-args-note

cat <<END
.TH PLUMBLINE 1 "" "$("$1" --version)"
.SH NAME
plumbline \- system-wide profiler
.SH SYNOPSIS
.B plumbline
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
$("$1" --help | sed -n 2p)
END
commands=$("$1" --help | awk '/^  [a-z]/ { print $1 }')
for command in $commands; do
	echo ".SH \"plumbline $command\""
	"$1" "$command" --help | awk -f "$here/manual.awk"
done
cat "$here/manual.end"
