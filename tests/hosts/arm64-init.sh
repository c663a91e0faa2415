#!/bin/bash
# Process 1 of the machine of arm64-machine.sh.
set -eu
export PATH=/usr/bin:/usr/sbin
trap 'mount -o remount,ro / || sync; busybox poweroff -f' EXIT

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devtmpfs dev /dev
mount -t tmpfs tmp /tmp
mkdir /dev/pts
mount -t devpts -o ptmxmode=666 pts /dev/pts
ln -s /proc/self/fd /dev/fd
chmod 666 /dev/kvm
busybox ip link set lo up
ldconfig

# as_user FOLDER COMMAND...: with the cordon of that folder.
as_user() {
    setpriv --reuid test --regid "$(id -g test)" --clear-groups env -i -C /test/tree HOME=/test \
        PATH="$1:/usr/bin" LANG=C.UTF-8 CORDON_HOME=/test/home CORDON_TEST_TOOLS=/test/tools \
        CORDON_TEST_BUILD="$1" CORDON_TEST_HISTORY=/test/history \
        CORDON_TEST_TALLY=/test/tally CORDON_TEST_FOLDING=/test/folding "${@:2}"
}

status=0
pytest() {
    as_user "$1" python3 -m pytest -v --color=no --durations=5 --basetemp=/test/tmp "${@:2}" || status=1
}

packaged=/usr/bin built=/test/tree/build
readarray -t arguments </test/arguments
if [[ -n ${arguments[0]} ]]; then
    pytest $built "${arguments[@]}"
else
    as_user $packaged cordon doctor --report || status=1
    pytest $packaged tests/e2e/test_machine_arch.py::test_an_arm64_guest_does_the_main_job
    tests=(
        test_machine_arch.py::test_an_arm64_host_without_kvm_emulates_inside_the_jail
        test_confinement.py::test_every_attempt_succeeds_without_confinement
        test_confinement.py::test_{unpack,probe_gateway_channel_and_qemu,intake_on_a_change_set}
        test_confinement_check.py::test_a_program_with_no_confinement_ends
        test_confinement_check.py::test_one_layer_does_not_cover_for_the_other
        test_review_spelling.py
    )
    pytest $built "${tests[@]/#/tests/e2e/}"
fi
echo $status >/test/status
