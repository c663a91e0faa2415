#!/bin/bash
# Podman for the default image's release, unpacked on the host: installing it in an emulated guest
# takes minutes.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/podman
[[ -e $folder/done ]] && exit

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n '/^http/{p;q}') || :
proxy=$(apt-config dump --format '%v%n' Acquire::http::Proxy | sed -n '1{\,://,p}')
[[ -z $proxy ]] || export http_proxy=${http_proxy:-$proxy}
keyring=/usr/share/keyrings/debian-archive-keyring.gpg

rm -rf "$folder"
mkdir -p "$folder"
TMPDIR=/var/tmp mmdebstrap --quiet --mode=unshare --variant=extract --format=tar \
    --include=podman,crun,nftables trixie - ${mirror:+"deb [signed-by=$keyring] $mirror trixie main"} |
    tar -x -C "$folder" --exclude=./usr/share/{doc,man,locale} ./usr ./etc/containers
touch "$folder/done"
