#!/bin/bash
# The official MCP SDK, for a real client and a real server.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/mcp
[[ -e $folder/done ]] && exit
npm install --silent --ignore-scripts --no-audit --prefix "$folder" @modelcontextprotocol/sdk@1.32.3
touch "$folder/done"
