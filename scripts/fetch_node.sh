#!/bin/bash
# fetch_node.sh FOLDER: unpacks Debian's Node.js, which would conflict with one from elsewhere if it
# were installed. FOLDER/bin/node runs it, as root, with its own /usr/share.
set -euo pipefail

mkdir -p "$1"
folder=$(realpath "$1")
state=$folder/apt
rm -rf "$state" "$folder/root"
mkdir -p "$state"/{lists,archives}/partial "$folder"/{root,bin}
touch "$state/status"
options=(-qq -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
	-o APT::Sandbox::User="$(id -un)")

# A source that has nothing for us may fail; a package that is then missing is the error.
apt-get "${options[@]}" update || true
# Other sources have a nodejs too, but only Debian has the library.
version=$(apt-cache "${options[@]}" show --no-all-versions libnode-dev | sed -n 's/^Version: //p')
apt-get "${options[@]}" install --download-only --no-install-recommends --yes "nodejs=$version"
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
