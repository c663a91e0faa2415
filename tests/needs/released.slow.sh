#!/bin/bash
# Builds each release, so that tests can have it store things for this build to open.
set -euo pipefail
releases=(9446ebc)

for release in "${releases[@]}"; do
    folder=$CORDON_TEST_TOOLS/release-$release
    [[ ! -e $folder/done && -e $CORDON_TEST_HISTORY ]] || continue
    rm -rf "$folder"
    git clone -q --no-checkout "$CORDON_TEST_HISTORY" "$folder"
    git -C "$folder" checkout -q "$release"
    meson setup "$folder/build" "$folder" -Doptimization=0 >/dev/null
    ninja --quiet -C "$folder/build"
    touch "$folder/done"
done
