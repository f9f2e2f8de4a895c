#!/bin/sh
# deb.sh FOLDER VERSION: packs what `make install` put in FOLDER/root into the project's root.
set -eu
umask 022
project=$(realpath "$(dirname "$0")/..")
version=$2
cd "$1"

strip root/usr/bin/plumbline
gzip -9n root/usr/share/man/man1/plumbline.1
install -Dm644 "$project/LICENSE" root/usr/share/doc/plumbline/copyright
install -Dm644 "$project/configs/server.yaml" root/etc/plumbline/server.yaml
install -Dt root/DEBIAN "$project/packaging/postinst" "$project/packaging/prerm"
echo /etc/plumbline/server.yaml >root/DEBIAN/conffiles
(cd root && find usr -type f -exec md5sum {} +) >root/DEBIAN/md5sums

# dpkg's tools work from the debian/ folder of a source package.
install -Dm644 "$project/packaging/control" debian/control
cat >debian/changelog <<END
plumbline ($version) unstable; urgency=medium

  * Built from source.

 -- The Plumbline authors <root@localhost>  $(date -R)
END
# late.so is empty, but needs the libraries that the program loads only on first use.
dpkg-shlibdeps --warnings=1 root/usr/bin/plumbline late.so
dpkg-gencontrol -Proot
dpkg-deb --root-owner-group --build root "$project"
