#!/bin/bash
# arm64-machine.sh DEB [ARGS...]: boots an emulated arm64 machine that has that package and this
# tree, and has arm64-init.sh run the tests there. QEMU's user mode would not enforce seccomp.
#
# The processor has the hypervisor's level, so cordon uses KVM and its guests are emulated only once.
# The clock counts instructions, so a slow or busy host trips no time limit inside.
# Its kernel has ext4's casefold, which few hosts' have, so the projects lie on that.
set -euo pipefail
work=$(mktemp -d -p "$CORDON_TEST_TOOLS")
trap 'rm -rf "$work"' EXIT
root=$work/root
kernels=("$CORDON_TEST_TOOLS"/arm64/data/kernels/*)
PATH+=:/usr/sbin
casefold_and_extents=0x40080000

make_disk() {
    cp -al "$CORDON_TEST_TOOLS/arm64-host/root" "$root"
    dpkg-deb -x "$1" "$root"
    mkdir -p "$root"/test/{tools/arm64,home,folding}
    cp -a . "$root/test/tree"
    cp -al "$CORDON_TEST_TOOLS/arm64/data" "$root/test/tools/arm64"
    cp -al "$CORDON_TEST_TOOLS/arm64/data" "$root/test/home"
    # The small image stands in for the default one.
    cp "$root"/test/home/data/images/{small,default}~arm64.json
    printf '%s\n' "${@:2}" >"$root/test/arguments"
    printf 'root:x:0:0::/:\ntest:x:%d:%d::/test:\n' "$(id -u)" "$(id -g)" >"$root/etc/passwd"
    echo '127.0.0.1 localhost' >"$root/etc/hosts"
    mke2fs -q -t ext4 -O casefold,^has_journal -d "$root" "$work/disk" 16G >/dev/null
    debugfs -w -R "sif /test/folding flags $casefold_and_extents" "$work/disk" 2>/dev/null
}

make_initramfs() {
    mkdir -p "$work"/initramfs/{dev,root}
    cp "$root/bin/busybox" "${kernels[0]}"/boot/* "$work/initramfs"
    install /dev/stdin "$work/initramfs/init" <<'END'
#!/busybox sh
for module in *.ko.xz; do /busybox xzcat $module >plain && /busybox insmod plain; done
/busybox mount -t devtmpfs dev dev
/busybox mount -t ext4 dev/vda root
exec /busybox switch_root root /bin/bash /test/tree/tests/hosts/arm64-init.sh
END
    (cd "$work/initramfs" && find . | busybox cpio -o -H newc >../initrd 2>/dev/null)
}

make_disk "$@"
make_initramfs
qemu-system-aarch64 -nodefaults -display none -no-reboot -serial stdio -m 4G -icount shift=0 \
    -machine virt,virtualization=on,gic-version=3,acpi=off -cpu neoverse-n1,pmu=off \
    -kernel "${kernels[0]}/vmlinuz" -initrd "$work/initrd" \
    -append 'console=ttyAMA0 quiet panic=-1 mitigations=off kpti=0 rodata=off norandmaps' \
    -drive "if=none,id=disk,format=raw,cache=unsafe,file=$work/disk" \
    -device virtio-blk-device,drive=disk </dev/null
debugfs -R 'cat /test/tally' "$work/disk" 2>/dev/null >>"$CORDON_TEST_TALLY"
[[ $(debugfs -R 'cat /test/status' "$work/disk" 2>/dev/null) == 0 ]]
