#!/bin/sh
# Installs the missing Debian packages of the lists that are named: build, test, bench, deployment.
set -eu
cd "$(dirname "$0")/packages"

is_present() {
	# Node.js often comes from elsewhere, and Debian's would then conflict with it.
	case $1 in nodejs | npm) command -v npm >/dev/null && return ;; esac
	[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

set -- "$(for list in "$@"; do cat "$list.txt"; done)"
missing=
for package in $1; do
	is_present "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
$sudo apt-get -qq update
# shellcheck disable=SC2086 # the list is to be split into words
$sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing >/dev/null
