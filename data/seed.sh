# shellcheck shell=sh
# Runs as root in the VM that builds the default image: seed.sh ROOT POOL SUITE MIRRORS ARGUMENT...
# The arguments are mmdebstrap's. The host has verified all that is in the pool.
set -eu
root=$1 pool=$2 suite=$3 mirrors=$4
shift 4

# Without its user, apt would warn that it downloads as root.
echo '_apt:x:42:65534::/nonexistent:/usr/sbin/nologin' >>/etc/passwd
mmdebstrap --mode=root --format=directory \
    --hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount \
    "$@" "$root" "deb [trusted=yes] file://$pool ./" </dev/null

# The image's own apt uses the mirrors that the pool came from: the main one, then security's.
rmdir "$root$pool"
: >"$root/etc/apt/sources.list"
: >"$root/.cordon/apt-sources"
for mirror in $mirrors; do
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main" \
        >>"$root/etc/apt/sources.list"
    echo "$mirror/" >>"$root/.cordon/apt-sources"
    suite=$suite-security
done
