#!/bin/sh
# Real model servers for the bridge's tests. Each has its own prefix: in a shared one, Ollama
# picks up llama.cpp's libraries and crashes.
set -eu

command -v micromamba >/dev/null || exit 0
export MAMBA_ROOT_PREFIX="$CORDON_TEST_TOOLS/mamba"

install() {
    prefix="$CORDON_TEST_TOOLS/$1"
    [ -e "$prefix/installed" ] && return
    rm -rf "$prefix"
    micromamba create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$2"
    touch "$prefix/installed"
}

install llama 'llama.cpp=9222=cpu*'
install ollama 'ollama=0.24.0=cpu*'
