#!/bin/sh
# Installs what the tests need, then runs the linters, both compilers' warnings and every test.
set -eu
cd "$(dirname "$0")/.."

scripts/install-packages.sh build test
make --no-print-directory -j"$(nproc)" WERROR=-Werror test-needs
exec make --no-print-directory WERROR=-Werror test-all
