# shellcheck shell=bash
# unpack_debian PACKAGES SUITE...: writes a tar of those packages; the last suite is preferred.
# $ARCH is their architecture, if not the host's. They are not installed, unless the array
# $mmdebstrap_options names another variant.
mmdebstrap_options=()
unpack_debian() {
    local keyring=/usr/share/keyrings/debian-archive-keyring.gpg mirror proxy suite sources=()
    # shellcheck disable=SC2016 # apt expands it
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n '/^http/{p;q}') || :
    proxy=$(apt-config dump --format '%v%n' Acquire::http::Proxy | sed -n '1{\,://,p}')
    [[ -z $proxy ]] || export http_proxy=${http_proxy:-$proxy}
    for suite in "${@:2}"; do
        [[ -z $mirror ]] || sources+=("deb [signed-by=$keyring] $mirror $suite main")
    done
    TMPDIR=/var/tmp mmdebstrap --quiet --mode=unshare --variant=extract --format=tar \
        ${ARCH:+"--architectures=$ARCH"} "${mmdebstrap_options[@]}" \
        --aptopt="APT::Default-Release \"${!#}\"" --include="$1" "$2" - "${sources[@]}"
}
