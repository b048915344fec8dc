# shellcheck shell=bash
# The JDKs that Java stacks are tested on: Debian's, and conda-forge's builds of the others, which
# are unpacked into a cache. Needs packages.sh.

jdk_cache=${XDG_CACHE_HOME:-$HOME/.cache}/ksampler/jdks
jdk_releases=(8 11 17 21 25)

need_default_jdk() {
	need_debian_packages openjdk-17-jdk-headless
}

# jdk_home RELEASE: prints its folder, after fetching it if need be.
jdk_home() {
	local folder=$jdk_cache/$1

	if [ ! -x "$folder/bin/java" ]; then
		command -v micromamba >/dev/null || die "fetching JDK $1 needs micromamba"
		say "fetching JDK $1 into $folder"
		micromamba create -q -y -p "$folder" --override-channels -c conda-forge \
			"openjdk=$1" >&2 || die "cannot fetch JDK $1"
	fi
	dirname "$(dirname "$(realpath "$folder/bin/java")")"
}

# Prints what tests/java wants in KSAMPLER_JDKS: the folders of all, with colons between.
all_jdk_homes() {
	local release home homes=

	for release in "${jdk_releases[@]}"; do
		home=$(jdk_home "$release") || return
		homes+=${homes:+:}$home
	done
	echo "$homes"
}
