#!/bin/sh
# An arm64 image with Node.js, and a real agent on it at the release that tests/agents/ pins.
set -eu
bash tests/needs/arm64.slow.sh node bash,libc-bin,nodejs,npm

export CORDON_HOME="$CORDON_TEST_TOOLS/arm64"
mkdir -p "$CORDON_HOME/config/agents"
cp tests/agents/claude.yaml "$CORDON_HOME/config/agents/"
cordon image fetch --arch arm64 --image node claude
