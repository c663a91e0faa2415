#!/bin/bash
# The layer with buildah, which the tests would need the network to install.
set -euo pipefail
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
git init -q "$folder"
printf 'FROM scratch\nCOPY Dockerfile /\n' >"$folder/Dockerfile"
cd "$folder"
"$CORDON_TEST_BUILD/cordon" image build Dockerfile
