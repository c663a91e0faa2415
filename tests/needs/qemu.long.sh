#!/bin/sh
# A Debian 13 host with its own QEMU.
exec bash tests/needs/qemu.slow.sh trixie-qemu trixie
