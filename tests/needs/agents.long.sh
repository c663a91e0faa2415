#!/bin/sh
# The agents that CI has no time to install. agents.slow.sh has pinned their releases.
set -eu

for agent in aider copilot qwen pi; do
    cordon image fetch "$agent"
done
