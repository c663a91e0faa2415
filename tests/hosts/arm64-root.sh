#!/bin/bash
# arm64-root.sh DEB: unpacks this distribution for arm64, with what that package depends on and
# what the tests need. No package's script is run, for that would take long to emulate.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/arm64-host
# shellcheck source=tests/needs/debian.bash
. tests/needs/debian.bash

packages=$(dpkg-deb -f "$1" Depends | sed 's/([^)]*)//g; s/ //g')
packages+=,base-files,bash,dash,coreutils,util-linux,mount,libc-bin,busybox-static
packages+=,python3-pytest,openssl,gcc,libc6-dev
grep -qsxF "$packages" "$folder/done" && exit
rm -rf "$folder"
mkdir -p "$folder"/root/usr/{bin,sbin,lib}
ln -s usr/{bin,sbin,lib} "$folder/root"
# shellcheck disable=SC1091 # the host's
ARCH=arm64 unpack_debian "$packages" "$(. /etc/os-release && echo "$VERSION_CODENAME")" |
    tar -x -C "$folder/root" --keep-directory-symlink --exclude=./dev/* \
        --exclude=./usr/share/{doc,man,locale,qemu-efi-*,AAVMF}
ln -s gcc "$folder/root/usr/bin/cc"
/usr/bin/python3 -m compileall -qq -s "$folder/root" -p / "$folder"/root/usr/lib/python3* || :
echo "$packages" >"$folder/done"
