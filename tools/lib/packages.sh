# shellcheck shell=bash
# Installs the distribution's packages that a tool needs and the machine lacks.

say() {
	echo "${0##*/}: $*" >&2
}

die() {
	say "$@"
	exit 1
}

as_root() {
	if [ "$(id -u)" = 0 ]; then
		"$@"
	else
		sudo "$@"
	fi
}

has_apt() {
	command -v apt-get >/dev/null
}

refresh_apt() {
	[ -n "${apt_is_fresh:-}" ] || as_root apt-get update -qq >&2
	apt_is_fresh=1
}

is_installed() {
	if has_apt; then
		[ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
	else
		rpm -q --whatprovides "$1" >/dev/null
	fi
}

# need_packages "DEBIAN NAMES" "RPM NAMES"
need_packages() {
	local names=$2 name missing=()

	if has_apt; then
		names=$1
	elif ! command -v rpm >/dev/null; then
		say "no apt, dnf or yum here; going on as if these were installed: $1"
		return
	fi
	for name in $names; do
		is_installed "$name" || missing+=("$name")
	done
	[ ${#missing[@]} -gt 0 ] || return 0

	say "installing ${missing[*]}"
	if has_apt; then
		refresh_apt
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
	else
		as_root "$(command -v dnf || command -v yum)" install -y "${missing[@]}" >&2
	fi
}

# need_debian_packages NAME...: for the tools that run on Debian only.
need_debian_packages() {
	has_apt || die "this tool needs Debian's packages: $*"
	need_packages "$*" ""
}

need_build_packages() {
	need_packages "gcc make libc6-dev libelf-dev libdw-dev zlib1g-dev libiberty-dev liblzma-dev
		libncurses-dev libunwind-dev" \
		"gcc make glibc-devel elfutils-libelf-devel elfutils-devel zlib-devel binutils-devel
		xz-devel ncurses-devel libunwind-devel"
}
