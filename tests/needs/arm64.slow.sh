#!/bin/bash
# A small Debian 13 for arm64 and its kernel, in a cordon home of their own, as the image "small":
# arm64.slow.sh [NAME PACKAGES]. Nothing in it is run, for the default image takes long to emulate.
set -euo pipefail
export CORDON_HOME=$CORDON_TEST_TOOLS/arm64
name=${1:-small}
packages=base-files,base-passwd,dash,coreutils,grep,sed,git,curl${2:+,$2}
# shellcheck source=tests/needs/debian.bash
. tests/needs/debian.bash

grep -qsxF "$packages" "$CORDON_HOME/$name.done" && exit
ARCH=arm64 unpack_debian "$packages" trixie | /usr/bin/python3 -c '
import oci, sys
files = oci.docker_save([sys.stdin.buffer.read()], "debian", architecture="arm64")
sys.stdout.buffer.write(oci.archive(files))' | cordon image import --arch arm64 --name "$name" -
cordon image fetch --arch arm64 --image "$name"
echo "$packages" >"$CORDON_HOME/$name.done"
