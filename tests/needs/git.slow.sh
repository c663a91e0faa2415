#!/bin/sh
# The newest git, since each release can add a setting that runs a program.
set -eu

command -v micromamba >/dev/null || exit 0
export MAMBA_ROOT_PREFIX="$CORDON_TEST_TOOLS/mamba"
prefix="$CORDON_TEST_TOOLS/git"

# Installed afresh once a week.
[ -z "$(find "$prefix/installed" -mtime -7 2>/dev/null)" ] || exit 0
rm -rf "$prefix"
micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge git
touch "$prefix/installed"
