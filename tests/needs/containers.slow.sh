#!/bin/bash
# Podman for the default image's release, unpacked on the host: installing it in an emulated guest
# takes minutes.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/podman
[[ -e $folder/done ]] && exit

# shellcheck source=tests/needs/debian.bash
. tests/needs/debian.bash

rm -rf "$folder"
mkdir -p "$folder"
unpack_debian podman,crun,nftables trixie |
    tar -x -C "$folder" --exclude=./usr/share/{doc,man,locale} ./usr ./etc/containers
touch "$folder/done"
