#!/bin/bash
# Installs Anthropic's sandbox-runtime, which bench_start.py compares cordon with.
set -eu
folder=$CORDON_TEST_TOOLS/srt
[[ -x $folder/node_modules/.bin/srt ]] ||
    npm install --prefix "$folder" --no-audit --no-fund --ignore-scripts \
        @anthropic-ai/sandbox-runtime@0.0.78
