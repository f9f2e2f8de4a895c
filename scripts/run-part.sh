#!/bin/sh
# run-part.sh PREFIX COMMAND...: runs one part of the suite. Its output goes to PREFIX.log, and is
# shown if it fails. Its "N passed, N failed" goes to PREFIX.count, for mk/suite.mk to add up.
set -u
prefix=$1
shift
start=$(date +%s)
"$@" >"$prefix.log" 2>&1
status=$?

count=$(grep -E '^[0-9]+ passed, [0-9]+ failed(, [0-9]+ skipped)?$' "$prefix.log" | tail -n 1)
if [ $status = 0 ]; then
	grep -E '^(guest:|SKIPPED) ' "$prefix.log"
else
	cat "$prefix.log"
	# A linter, a compiler or a pytest that could not start has no failed test to count.
	count=$(echo "${count:-0 passed, 0 failed}" | sed 's/ 0 failed/ 1 failed/')
fi
echo "$count" >"$prefix.count"
echo "$(basename "$prefix"): ${count:-clean} in $(($(date +%s) - start)) s"
