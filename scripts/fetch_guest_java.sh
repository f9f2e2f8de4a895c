#!/bin/bash
# fetch_guest_java.sh VERSION FOLDER: unpacks Debian's JVM for aarch64 into FOLDER/root, as /jvm with
# the libraries that it needs, and installs nothing. Only Debian's unstable suite has every version.
set -euo pipefail

mkdir -p "$2"
cd "$2"
rm -rf apt root
mkdir -p apt/lists/partial root
[[ $1 == 17 ]] && suite=bookworm || suite=unstable
# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" >apt/sources
apt=(apt-get -qq -o "Dir::State=$PWD/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD/apt"
	-o "Dir::Etc::SourceList=$PWD/apt/sources" -o Dir::Etc::SourceParts=/dev/null
	-o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User="$(id -un)")

"${apt[@]}" update
(cd apt && "${apt[@]}" download "openjdk-$1-jre-headless" libc6 libstdc++6 libgcc-s1 zlib1g)
for package in apt/*.deb; do
	dpkg --extract "$package" root
done
[[ -e root/lib ]] || ln -s usr/lib root/lib
home=usr/lib/jvm/java-$1-openjdk-arm64
[[ -e root/$home/jre ]] && home+=/jre
ln -s "$home" root/jvm
rm -rf apt root/usr/share root/usr/lib/*/gconv root/jvm/lib/server/classes_*.jsa
mkdir -p root/{proc,tmp}
