#!/bin/bash
# gRPC's own client for Node, which the default image can run as it is.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/grpc
[[ -e $folder/done ]] && exit
npm install --silent --ignore-scripts --no-audit --prefix "$folder" @grpc/grpc-js@1.13.4
touch "$folder/done"
