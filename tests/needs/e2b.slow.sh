#!/bin/bash
# E2B's official clients, and a Node that is new enough for the JavaScript one.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/e2b
[[ -e $folder/done ]] && exit
command -v micromamba >/dev/null || exit 0
export MAMBA_ROOT_PREFIX=$CORDON_TEST_TOOLS/mamba

rm -rf "$folder"
micromamba create --quiet --yes --prefix "$folder/node" --override-channels -c conda-forge nodejs=24
PATH=$folder/node/bin:$PATH npm install --silent --ignore-scripts --no-audit --prefix "$folder" e2b@2.62.1
/usr/bin/python3 -m venv "$folder/python"
"$folder/python/bin/pip" install --quiet e2b==2.68.0
touch "$folder/done"
