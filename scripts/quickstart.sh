#!/bin/sh
# Installs what the build needs, builds, and records: five seconds of everything, or as the arguments say.
set -eu
root=$(dirname "$0")/..

"$root/scripts/install-packages.sh" build
make -C "$root" --no-print-directory -j"$(nproc)"
[ $# -gt 0 ] || set -- -d 5s
[ "$(id -u)" = 0 ] && sudo= || sudo=sudo
exec $sudo "$root/build/plumbline" record "$@"
