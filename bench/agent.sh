#!/bin/sh
# Installs Claude Code, at the release that the tests pin.
set -eu
mkdir -p "$CORDON_HOME/config/agents"
cp tests/agents/claude.yaml "$CORDON_HOME/config/agents/"
cordon image fetch claude
