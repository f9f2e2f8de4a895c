#!/bin/sh
# image.sh FOLDER PROGRAM VERSION: makes an OCI archive in the project's root, of the program, the
# libraries that it and FOLDER/late.so need, and the public certificate authorities.
set -eu
umask 022
project=$(realpath "$(dirname "$0")/..")
program=$(realpath "$2")
version=$3
command -v umoci >/dev/null || { echo "make image needs umoci; install that package" >&2; exit 1; }
cd "$1"

install -Ds "$program" root/usr/bin/plumbline
install -Dm644 "$project/configs/server.yaml" root/etc/plumbline/server.yaml
install -Dm644 "$project/LICENSE" root/usr/share/doc/plumbline/copyright
install -dm700 root/var/lib/plumbline root/run/plumbline
install -d root/etc/ssl/certs root/var/lib/dpkg/status.d
# Not this machine's own bundle, which may have private authorities.
cat /usr/share/ca-certificates/mozilla/*.crt >root/etc/ssl/certs/ca-certificates.crt
echo 'root:x:0:0:root:/:/usr/sbin/nologin' >root/etc/passwd
cp -L /etc/os-release root/etc/

ldd "$program" ./late.so | sed -n 's|^\t[^/]*\(/[^ ]*\) (0x.*|\1|p' | sort -u >libraries
xargs cp -L --parents -t root <libraries
# Each library's licence, and its version where scanners for vulnerabilities look.
sed 's|.*/|*/|' libraries | xargs dpkg-query --search | sed -n 's/^\([^ :]*\):.*/\1/p' | sort -u |
	grep -v -- '-cross$' >packages
echo ca-certificates >>packages
while read -r package; do
	dpkg-query --status "$package" >"root/var/lib/dpkg/status.d/$package"
	install -Dm644 -t "root/usr/share/doc/$package" "/usr/share/doc/$package/copyright"
done <packages

image=layout:$version
umoci init --layout layout
umoci new --image "$image"
umoci insert --rootless --image "$image" root /
umoci config --image "$image" --config.entrypoint /usr/bin/plumbline \
	--config.cmd daemon --config.cmd -c --config.cmd /etc/plumbline/server.yaml \
	--config.env PATH=/usr/bin --config.env DEBUGINFOD_CACHE_PATH=/var/lib/plumbline/debuginfod \
	--config.label org.opencontainers.image.title=plumbline \
	--config.label "org.opencontainers.image.version=$version"
umoci gc --layout layout
tar -C layout --owner 0 --group 0 -cf "$project/plumbline_$version.oci.tar" .
