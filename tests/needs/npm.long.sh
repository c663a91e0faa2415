#!/bin/sh
# The first npm that skips install scripts.
set -eu

cd "$CORDON_TEST_TOOLS"
[ -e npm-12.2.3.tgz ] || npm pack --silent npm@12.2.3 >/dev/null
