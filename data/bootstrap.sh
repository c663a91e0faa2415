# shellcheck shell=sh
# The last step of building the default image: a hook that mmdebstrap runs with the new root as $1.
# What it leaves in /.cordon is split off by cordon-unpack and becomes the kernel's folder.
set -eu
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
mkdir -p "$1/.cordon/boot" "$1/.cordon/work"
cd "$1/.cordon/work"

# The kernel is unpacked, not installed: installing would pull in an initramfs generator.
package=$(apt-cache depends "$CORDON_KERNEL" | sed -n 's/^ *Depends: \(linux-image-.*\)/\1/p')
apt-get -qq -o APT::Sandbox::User=root download "$package" "$CORDON_MAVEN"
mkdir maven
mv "$CORDON_MAVEN"_*.deb maven/core.deb
# shellcheck disable=SC2016 # apt expands it
apt-get indextargets --format '$(REPO_URI)' | sed 's,://[^/]*@,://,' | sort -u >../apt-sources
unset APT_CONFIG TMPDIR
# A mirror of the host's may have a certificate that only the host trusts.
cat "$1/etc/ssl/certs/ca-certificates.crt" >trusted.pem
cat "${CORDON_HOST_CAS:-/etc/ssl/certs/ca-certificates.crt}" >>trusted.pem 2>/dev/null || true

# What Debian lacks comes from its makers, while the kernel is unpacked. A host that reaches only
# Debian still gets an image.
chroot "$1" sh -u <<'END' &
export HOME=/.cordon/work SSL_CERT_FILE=/.cordon/work/trusted.pem
cd
pip install --quiet --cert trusted.pem --retries 1 --no-deps --only-binary :all: --no-cache-dir \
    --break-system-packages --root-user-action ignore --disable-pip-version-check uv </dev/null ||
    echo 'cordon: the image will have no uv; `cordon image update` tries again' >&2 &

# This is also what @npm grants when nothing is configured.
npm config get registry >/.cordon/npm-registry </dev/null
registry=${CORDON_NPM_MIRROR:-$(cat /.cordon/npm-registry)}
# Left to itself corepack takes the newest pnpm, which does not run on Debian's Node.js.
COREPACK_NPM_REGISTRY=${registry%/} COREPACK_HOME=/root/.cache/node/corepack \
    corepack install --global pnpm@10 yarn@1.22.22 </dev/null >&2 ||
    echo 'cordon: yarn and pnpm are not in the image, and are fetched when first used' >&2
wait
END

# mmdebstrap must not clear the tree away under that, whatever fails here.
trap wait EXIT
chroot "$1" sh -eu <<'END'
cd /.cordon/work
dpkg-deb -x ./*.deb .
release=$(ls usr/lib/modules)
ln -s usr/lib lib
depmod -b . "$release"
mv boot/vmlinuz-* ../vmlinuz
echo "$release" >../release

# What init needs before it can read a disk, numbered in the order of loading.
# crc32c-intel is optional, and would not load on every processor.
modprobe -d . -S "$release" --show-depends -a $CORDON_BOOT_MODULES >needed
number=10
for module in $(awk '$1 == "insmod" && $2 !~ /crc32c-intel/ && !seen[$2]++ { print $2 }' needed); do
    cp "$module" "../boot/$number-${module##*/}"
    number=$((number + 1))
done
mv usr/lib/modules ../modules
cd /

# Where the other tools fetch from when nothing is configured, for the presets to grant.
grep -o 'https://[^"]*{}[^"]*' /usr/share/nodejs/corepack/dist/lib/corepack.cjs | grep yarn |
    cut -d/ -f1-3 | sort -u >/.cordon/yarn-hosts
dpkg-deb -x /.cordon/work/maven/core.deb /.cordon/work/maven
unzip -p /.cordon/work/maven/usr/share/java/maven3-model-builder.jar '*/pom-4.0.0.xml' |
    sed -n 's,.*<url>\(.*\)</url>.*,\1,p' | sort -u >/.cordon/maven-repository
END
wait

chroot "$1" sh -eu <<'END'
rm -rf /.cordon/work

# Not in /usr/local/bin, where they would be in the way of `npm install -g pnpm`.
corepack enable --install-directory /usr/bin
# `corepack enable` writes beside the command. This is as by `npm link`, so npm may replace it.
mkdir -p /usr/local/lib/node_modules
ln -s /usr/share/nodejs/corepack /usr/local/lib/node_modules/corepack
ln -s ../lib/node_modules/corepack/dist/corepack.js /usr/local/bin/corepack
mkdir -p /root/.cache /home/user
cp -a /root/.cache /home/user/
chown -R 1000:1000 /home/user

# NSS, and so every browser, takes its roots from this module. p11-kit's reads the system's bundle.
libraries=/usr/lib/$(gcc -print-multiarch)
# Under a name like a library's, ldconfig would link it back.
dpkg-divert --quiet --local --rename --divert "$libraries/nssckbi.distrib" \
    --add "$libraries/libnssckbi.so"
ln -s pkcs11/p11-kit-trust.so "$libraries/libnssckbi.so"

# Nothing of the host stays: its name, its resolver, a password in a mirror's address.
echo cordon >/etc/hostname
rm -f /etc/resolv.conf
touch /etc/resolv.conf
find /etc/apt -name '*.list' -exec sed -i 's,://[^/ ]*@,://,' {} +
# Keys made here would be shared by every workspace and every copy of the image.
rm -f /etc/ssh/ssh_host_*
# Descriptions would make every `apt-get update` two thirds larger.
echo 'Acquire::Languages "none";' >/etc/apt/apt.conf.d/90cordon
# Installing with pip outside a virtual environment harms nothing in a disposable machine.
printf '[global]\nbreak-system-packages = true\n' >/etc/pip.conf
# uv would otherwise trust only the roots that are compiled into it.
mkdir /etc/uv
echo 'system-certs = true' >/etc/uv/uv.toml
END
