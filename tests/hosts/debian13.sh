#!/bin/bash
# debian13.sh FOLDER: installs Debian 13 there, with what `make test` would install on it.
set -euo pipefail
shopt -s extglob
folder=$1
lists=(scripts/{build,run}.packages tests/needs/!(*.slow|*.long).packages)
# shellcheck source=tests/needs/debian.bash
. tests/needs/debian.bash

cat "${lists[@]}" | cmp -s - "$folder/packages" && exit
echo "Installing Debian 13 in $folder" >&2
rm -rf "$folder"
mkdir -p "$folder"
cat "${lists[@]}" >"$folder/wanted"
# shellcheck disable=SC2016 # mmdebstrap's shell expands it
mmdebstrap_options=(--variant=apt --dpkgopt='path-exclude=/usr/share/locale/*'
    --customize-hook='upload scripts/need-packages /tmp/need-packages'
    --customize-hook="upload '$folder/wanted' /tmp/packages"
    --customize-hook='chroot "$1" bash /tmp/need-packages /tmp/packages')
unpack_debian make trixie | tar -x -C "$folder" ./usr ./etc ./var/lib/dpkg
mv "$folder/wanted" "$folder/packages"
