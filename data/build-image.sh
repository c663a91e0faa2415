# shellcheck shell=sh
# Runs as root in the VM that builds a Dockerfile. The host has filled this script's folder:
# Dockerfile, context/, variables, and base-N/ with the disks of each image that the build needs.
set -eu
cd "${0%/*}"
# The guest's settings for containers would add mounts of their own. The VM is the isolation.
export CONTAINERS_CONF=/dev/null BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker TMPDIR="$PWD"
trust=/run/cordon-build

# base N OPTION...: makes an image of the disks in base-N, with these options of `buildah config`.
base() {
    name=base-$1
    shift
    mkdir "$name/empty" "$name/view"
    lower=
    for disk in "$name"/*.erofs; do
        mkdir "$disk.d"
        mount -t erofs -o loop,ro "$disk" "$disk.d"
        if [ -z "$lower" ]; then
            lower=:$disk.d
        elif [ -d "$disk.d/root" ]; then
            lower=:$disk.d/root$lower
        fi
    done
    mount -t overlay -o "lowerdir=$name/empty$lower" overlay "$name/view"
    container=$(buildah from scratch)
    cp -a "$name/view/." "$(buildah mount "$container")"
    umount "$name/view" "$name"/*.erofs.d
    rm -r "$name"
    [ $# = 0 ] || buildah config "$@" "$container"
    buildah commit --quiet --rm "$container" "localhost/cordon-$name" >/dev/null
}

# RUN trusts the gateway through arguments and a mount, neither of which stays in the image.
lend_trust() {
    mkdir trust
    cp /etc/ssl/certs/ca-certificates.crt trust/bundle.pem
    echo "Acquire::https::CaInfo \"$trust/bundle.pem\";" >trust/apt.conf
    echo "ca_certificate = $trust/bundle.pem" >trust/wgetrc
    for name in SSL_CERT_FILE CURL_CA_BUNDLE REQUESTS_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO \
        CARGO_HTTP_CAINFO NODE_EXTRA_CA_CERTS AWS_CA_BUNDLE CONDA_SSL_VERIFY DENO_CERT; do
        echo "$name=$trust/bundle.pem"
    done
    echo "APT_CONFIG=$trust/apt.conf"
    echo "SYSTEM_WGETRC=$trust/wgetrc"
}

# build OPTION...
build() {
    lend_trust >>variables
    sed 's/=.*//; s/^/ARG /' variables >arguments
    sed -i -e '/^ARG CORDON_VARIABLES$/ {r arguments' -e 'd}' Dockerfile
    while IFS= read -r variable; do
        set -- "--build-arg=$variable" "$@"
    done <variables
    buildah build --volume "$PWD/trust:$trust:ro" --file Dockerfile --tag localhost/cordon-built \
        "$@" context
}

send() {
    buildah push --quiet localhost/cordon-built docker-archive:/dev/stdout
}

"$@"
