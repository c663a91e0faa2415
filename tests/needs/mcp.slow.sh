#!/bin/bash
# The official MCP SDKs, for real clients and a real server.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/mcp
[[ -e $folder-python/done ]] && exit
npm install --silent --ignore-scripts --no-audit --prefix "$folder" \
    @modelcontextprotocol/{sdk@1.32.3,client@2.6.0}
/usr/bin/python3 -m venv "$folder-python"
"$folder-python/bin/pip" install -q --no-compile --disable-pip-version-check mcp==2.4.1
touch "$folder-python/done"
