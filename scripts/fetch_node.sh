#!/bin/bash
# fetch_node.sh FOLDER: unpacks Debian's Node.js, which would conflict with one from elsewhere if it
# were installed. FOLDER/bin/node runs it, as root, with its own /usr/share.
set -euo pipefail
# shellcheck source=scripts/private_apt.sh
source "$(dirname "$0")/private_apt.sh"

mkdir -p "$1"
folder=$(realpath "$1")
state=$folder/apt
rm -rf "$folder/root"
mkdir -p "$folder"/{root,bin}
private_apt "$state" "$(dpkg --print-architecture)"

# Other sources have a nodejs too, but only Debian has the library.
version=$(apt-cache "${options[@]}" show --no-all-versions libnode-dev | sed -n 's/^Version: //p')
download_with_dependencies "nodejs=$version"
for package in "$state"/archives/{node,libnode,libuv,libc-ares,libicu,libnghttp2,libbrotli}*.deb; do
	dpkg --extract "$package" "$folder/root"
done
rm -rf "$state"

cat >"$folder/bin/node" <<'SCRIPT'
#!/bin/sh
root=$(dirname "$(realpath "$0")")/../root
export LD_LIBRARY_PATH="$root/usr/lib/$(uname -m)-linux-gnu"
exec unshare --mount sh -ec 'mount --bind "$0/usr/share" /usr/share; exec "$0/usr/bin/node" "$@"' \
	"$root" "$@"
SCRIPT
chmod +x "$folder/bin/node"
