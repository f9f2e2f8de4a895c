#!/bin/bash
# fetch_guest_java.sh ARCH FOLDER: unpacks Debian's Java 17 for a guest into FOLDER/jvm, and
# installs nothing.
set -euo pipefail

mkdir -p "$2"
cd "$2"
rm -rf apt jvm
mkdir -p apt/lists/partial
apt=(apt-get -qq -o "Dir::State=$PWD/apt" -o Dir::State::status=/dev/null -o "Dir::Cache=$PWD/apt"
	-o "APT::Architecture=$1" -o "APT::Architectures=$1" -o APT::Sandbox::User="$(id -un)")

# If a source that matters fails, so does the download.
"${apt[@]}" update || true
(cd apt && "${apt[@]}" download openjdk-17-jre-headless && dpkg --extract ./*.deb root)
mv "apt/root/usr/lib/jvm/java-17-openjdk-$1" jvm
# The links lead to settings in /etc, of which the launcher needs one.
find jvm -type l -delete
echo "-server KNOWN" >jvm/lib/jvm.cfg
rm -rf apt jvm/lib/server/classes_nocoops.jsa
