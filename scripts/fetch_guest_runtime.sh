#!/bin/bash
# fetch_guest_runtime.sh FOLDER SUITE PACKAGE: unpacks a runtime of a Debian suite for aarch64 into
# FOLDER/root, with the libraries that it needs, and installs nothing. A JVM is linked as /jvm.
set -euo pipefail
# shellcheck source=scripts/private_apt.sh
source "$(dirname "$0")/private_apt.sh"

mkdir -p "$1"
cd "$1"
rm -rf root
mkdir -p root/{dev,proc,tmp}
private_apt "$PWD/apt" arm64 "$2"

if [[ $3 == openjdk-* ]]; then
	(cd apt/archives && apt-get "${options[@]}" download "$3" libc6 libstdc++6 libgcc-s1 zlib1g)
else
	download_with_dependencies "$3"
fi
for package in apt/archives/*.deb; do
	dpkg --extract "$package" root
done
[[ -e root/lib ]] || ln -s usr/lib root/lib
if [[ $3 == openjdk-* ]]; then
	home=usr/lib/jvm/java-${3//[^0-9]/}-openjdk-arm64
	[[ -e root/$home/jre ]] && home+=/jre
	ln -s "$home" root/jvm
fi
rm -rf apt root/usr/share/{doc,locale,man} root/usr/lib/*/gconv root/jvm/lib/server/classes_*.jsa
