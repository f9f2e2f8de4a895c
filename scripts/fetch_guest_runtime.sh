#!/bin/bash
# fetch_guest_runtime.sh FOLDER SUITE PACKAGE: unpacks a runtime of a Debian suite for aarch64 into
# FOLDER/root, with the libraries that it needs, and installs nothing. A JVM is linked as /jvm.
set -euo pipefail

mkdir -p "$1"
cd "$1"
rm -rf apt root
mkdir -p apt/{lists,archives}/partial root/{dev,proc,tmp}
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >apt/sources
apt=(apt-get -qq -o "Dir::State=$PWD/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD/apt"
	-o "Dir::Etc::SourceList=$PWD/apt/sources" -o Dir::Etc::SourceParts=/dev/null
	-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)")

"${apt[@]}" update
if [[ $3 == openjdk-* ]]; then
	(cd apt/archives && "${apt[@]}" download "$3" libc6 libstdc++6 libgcc-s1 zlib1g)
else
	"${apt[@]}" install --download-only --no-install-recommends --yes "$3"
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
