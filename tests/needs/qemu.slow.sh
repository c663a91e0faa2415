#!/bin/bash
# The /usr of a Debian 13 host with QEMU and what cordon needs to run: qemu.slow.sh [NAME SUITE].
# Without arguments, the newest QEMU that it offers.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/${1:-newest-qemu}
suites=(trixie trixie-backports)
(($# == 0)) || suites=("$2")
# shellcheck source=tests/needs/debian.bash
. tests/needs/debian.bash

packages=qemu-system-x86,qemu-system-arm,qemu-system-common,qemu-system-data,seabios
packages+=,dash,bubblewrap,git,e2fsprogs,ca-certificates
packages+=,libglib2.0-0t64,libjansson4,libyaml-0-2,libseccomp2,libssl3t64,libarchive13t64,libnghttp2-14
packages+=,libtomlplusplus3t64
grep -qsxF "$packages" "$folder/done" && exit
rm -rf "$folder"
mkdir -p "$folder"
unpack_debian "$packages" "${suites[@]}" |
    tar -x -C "$folder" --exclude=./usr/share/{doc,man,locale} ./usr
echo "$packages" >"$folder/done"
