#!/bin/bash
# fetch_guest_scripts.sh FOLDER: unpacks Debian's PHP and Ruby for aarch64 into FOLDER/root, with all
# the libraries that they may need in /libraries, and installs nothing.
set -euo pipefail

rm -rf "$1"
mkdir -p "$1"/apt/{lists,archives}/partial "$1/root/libraries"
cd "$1"
apt=(apt-get -qq -o "Dir::State=$PWD/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD/apt"
	-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)")

"${apt[@]}" update || true
"${apt[@]}" install --download-only --no-install-recommends --yes php8.2-cli php8.2-opcache ruby3.1
find apt -name '*.deb' -exec dpkg --extract {} root \;
find root/{,usr/}lib/aarch64-linux-gnu -maxdepth 1 -regex '.*\.so\.[0-9]+\(\.[0-9]\)?' \
	! -name 'libperl*' -exec cp --dereference {} root/libraries \;
cp root/usr/lib/php/*/opcache.so root/libraries
rm -rf apt
