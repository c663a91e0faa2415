#!/bin/bash
# casefold.sh: speaks SFTP on standard input and output, for an ext4 folder, /mnt/folding, that
# ignores letter case and Unicode form. Few hosts' kernels have that, but a guest's does.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
PATH+=:/usr/sbin
casefold_and_extents=0x40080000

mke2fs -q -t ext4 -O casefold,^has_journal disk 256M >/dev/null
printf 'mkdir folding\nsif folding flags %s\nsif folding mode 040777\n' $casefold_and_extents |
    debugfs -w -f - disk &>/dev/null
gzip -1 disk
cordon run --discard -- sh -ec '
    zcat disk.gz | sudo dd of=/var/disk bs=1M conv=sparse iflag=fullblock status=none
    sudo modprobe loop; sudo mount -o loop /var/disk /mnt
    exec /usr/lib/openssh/sftp-server'
