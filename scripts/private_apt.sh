# shellcheck shell=bash
# For scripts that unpack Debian's packages and install nothing.

# private_apt FOLDER ARCH [SUITE]: gives apt a state of its own in FOLDER, with its own locks, and
# sets `options` to use it. Packages come from this machine's sources, or from one suite of Debian.
private_apt() {
	local mirror

	rm -rf "$1"
	mkdir -p "$1"/{lists,archives}/partial
	touch "$1/status"
	options=(-qq -o "Dir::State=$1" -o "Dir::State::status=$1/status" -o "Dir::Cache=$1"
		-o "APT::Architecture=$2" -o "APT::Architectures=$2" -o APT::Sandbox::User="$(id -un)")
	if [[ ${3-} ]]; then
		# shellcheck disable=SC2016 # apt expands it
		mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
		echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $3 main" >"$1/sources"
		options+=(-o "Dir::Etc::SourceList=$1/sources" -o Dir::Etc::SourceParts=/dev/null)
	fi
	# A source that has nothing for us may fail; a package that is then missing is the error.
	apt-get "${options[@]}" update || true
}

# Downloads packages, and all that they depend on, into the state's archives/.
download_with_dependencies() {
	apt-get "${options[@]}" install --download-only --no-install-recommends --yes "$@"
}
