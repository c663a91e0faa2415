#!/bin/bash
# Inspect AI, with this tree's provider installed as a user would install it.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/inspect
provider=integrations/inspect-cordon
[[ -x $folder/bin/pip ]] || /usr/bin/python3 -m venv "$folder"
"$folder/bin/pip" install -q --no-compile --disable-pip-version-check \
    -c $provider/constraints.txt ./$provider pytest
