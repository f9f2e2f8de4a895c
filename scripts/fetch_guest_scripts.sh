#!/bin/bash
# fetch_guest_scripts.sh FOLDER: unpacks Debian's PHP and Ruby for aarch64 into FOLDER/root, with all
# the libraries that they may need in /libraries, and installs nothing.
set -euo pipefail
# shellcheck source=scripts/private_apt.sh
source "$(dirname "$0")/private_apt.sh"

rm -rf "$1"
mkdir -p "$1/root/libraries"
cd "$1"
private_apt "$PWD/apt" arm64

download_with_dependencies php8.2-cli php8.2-opcache ruby3.1
find apt -name '*.deb' -exec dpkg --extract {} root \;
find root/{,usr/}lib/aarch64-linux-gnu -maxdepth 1 -regex '.*\.so\.[0-9]+\(\.[0-9]\)?' \
	! -name 'libperl*' -exec cp --dereference {} root/libraries \;
cp root/usr/lib/php/*/opcache.so root/libraries
rm -rf apt
