#!/bin/bash
# fetch_guest.sh ARCH FOLDER: unpacks what the test guests of one Debian architecture need.
#
#   FOLDER/kernel-SERIES   Debian's newest cloud kernel of each series in KERNELS, or for 6.1-oldest its oldest
#   FOLDER/modules-SERIES  its virtio drivers
#   FOLDER/root            busybox and, for a foreign architecture, Python and the libraries to build against
set -euo pipefail
# shellcheck source=scripts/private_apt.sh
source "$(dirname "$0")/private_apt.sh"

arch=$1
mkdir -p "$2"
folder=$(realpath "$2")
state=$folder/apt
rm -rf "$folder/root"
mkdir "$folder/root"
private_apt "$state" "$arch"

packages=(busybox-static)
if [[ $arch != "$(dpkg --print-architecture)" ]]; then
	mapfile -t -O 1 packages < <(grep -e '-dev$' "$(dirname "$0")/packages/build.txt")
	packages+=(python3.11-minimal)
fi
download_with_dependencies "${packages[@]}"
for package in "$state"/archives/*.deb; do
	dpkg --extract "$package" "$folder/root"
done
# An absolute link would lead out of the folder.
find "$folder/root" -type l -lname '/*' -printf '%l\0%p\0' |
	while IFS= read -r -d '' target && IFS= read -r -d '' link; do
		ln --symbolic --relative --force --no-dereference "$folder/root$target" "$link"
	done

cd "$state"
for series in $KERNELS; do
	[[ $series == *-oldest ]] && line=1 || line='$'
	kernel=$(apt-cache "${options[@]}" pkgnames "linux-image-${series%-oldest}." |
		grep -e "-cloud-$arch-unsigned$" | sort --version-sort | sed -n "${line}p") || {
		echo "apt's sources have no cloud kernel of Linux $series; add Debian's security updates" >&2
		exit 1
	}
	apt-get "${options[@]}" download "$kernel"
	dpkg --fsys-tarfile "$kernel"_*.deb |
		tar --extract --to-stdout --wildcards './boot/vmlinuz-*' >"$folder/kernel-$series"
	mkdir -p "$folder/modules-$series"
	dpkg --fsys-tarfile "$kernel"_*.deb |
		tar --extract --directory "$folder/modules-$series" --transform 's|.*/||' --wildcards '*/virtio*.ko*'
done
rm -rf "$state"
