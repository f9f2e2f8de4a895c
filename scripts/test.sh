#!/bin/sh
# Installs what the tests need, then runs the linters, both compilers' warnings and every test.
set -eu
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
make --no-print-directory -j"$(nproc)" WERROR=-Werror lint test-programs vm-programs
[ "$(id -u)" = 0 ] && sudo= || sudo="sudo --preserve-env=CI,PATH"
exec $sudo make --no-print-directory test-all
