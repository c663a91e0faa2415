#!/bin/bash
# Toolchains and package managers, which guests are given read-only: installing them in an emulated
# guest takes many minutes.
set -euo pipefail
folder=$CORDON_TEST_TOOLS/languages
[[ -e $folder/done ]] && exit
command -v micromamba >/dev/null || exit 0
export MAMBA_ROOT_PREFIX=$CORDON_TEST_TOOLS/mamba
projects=$PWD/tests/projects

# The default image has the libraries and the linker that they need.
conda() {
    micromamba create --quiet --yes --no-deps --prefix "$folder/$1" --override-channels \
        -c conda-forge "${@:2}"
}

rm -rf "$folder"
conda go go=1.26
conda rust rust=1.96 rust-std-x86_64-unknown-linux-gnu=1.96
conda java openjdk=21 maven=3.9
conda gradle gradle=9
cd "$folder"
rm -rf ./*/share/{doc,man} go/go/test java/lib/jvm/{jmods,lib/src.zip} \
    rust/lib/rustlib/*/lib/librustc-*_rt.*
npm install --silent --no-audit --prefix yarn @yarnpkg/cli-dist@4
cp -r "$projects" work

# Go comes without a compiled standard library, and Maven without its plugins.
(cd work/go && CGO_ENABLED=0 GOCACHE=$folder/go/cache GOFLAGS="-modcacherw -mod=mod" GOPATH=$folder/work/path \
    "$folder/go/bin/go" test >/dev/null)
trust=()
[[ ! -e /etc/ssl/certs/java/cacerts ]] || trust=(-Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts)
JAVA_HOME=$folder/java/lib/jvm java/bin/mvn --quiet --batch-mode --file work/java "${trust[@]}" \
    -Dmaven.repo.local="$folder/java/plugins" -DaltDeploymentRepository="here::file:$folder/work/out" \
    deploy
rm -rf work java/plugins/{org/json,test}
find java/plugins -name _remote.repositories -delete
touch "done"
