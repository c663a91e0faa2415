#!/bin/sh
# Installs the real agents as layers, at the releases that tests/agents/ pins.
set -eu

mkdir -p "$CORDON_HOME/config/agents"
cp tests/agents/*.yaml "$CORDON_HOME/config/agents/"
for agent in claude codex gemini cline opencode; do
    cordon image fetch "$agent"
done
