#!/bin/bash
# The sources of two real projects to spend a day in, and husky for the commit hooks of one.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/projects
[[ -e $folder/done ]] && exit
rm -rf "$folder"
mkdir -p "$folder"/{minimist,idna}
cd "$folder"
npm pack --silent minimist@1.2.8 >/dev/null
npm install --silent --ignore-scripts --no-audit --prefix husky husky@9.1.7
python3 -m pip download --quiet --no-deps --no-binary idna idna==3.10
for project in minimist idna; do
    tar -x -f "$project"-*z -C "$project" --strip-components 1
done
touch "done"
