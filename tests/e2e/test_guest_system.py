"""What cordon-init makes of an image."""


def test_the_guest_is_a_complete_linux(cordon):
    script = """
        echo $(id -un) $(sudo id -un) $HOME $(hostname) $(cat /etc/hostname)
        echo $(stat -f -c %T /proc /sys /sys/fs/cgroup /dev/pts /dev/shm /tmp)
        echo $(getent hosts localhost) / $(getent ahostsv4 "$(hostname)" | head -1)
        echo $(nice) $(grep -E 'Sig(Blk|Ign)' /proc/self/status) $(ls /proc/self/fd)
        echo reopened > /dev/stdout
        test $(cat /proc/sys/kernel/panic_on_oops) = 1
        test "$(grep -ow 'QEMU TCG' /proc/cpuinfo)" = '' || ! grep -qw cx16 /proc/cpuinfo || exit 9

        orphan=$(sh -c 'true & echo $!')
        while test -e /proc/$orphan; do sleep 0.1; done

        sudo modprobe dummy numdummies=0; : < /dev/fuse
        echo $(grep -oE '^(dummy|fuse) ' /proc/modules | sort) $(grep -cw fuse /proc/filesystems)
        sudo modprobe no-such-module 2>&1 || true
        sudo kill -9 1; sleep 1000 &
    """
    lines = cordon.sh(script, "--name", "otter").stdout.splitlines()
    assert lines[:5] == [
        "user root /home/user otter otter",
        "proc sysfs cgroup2fs devpts tmpfs overlayfs",
        "::1 localhost ip6-localhost ip6-loopback / 127.0.0.1 STREAM otter",
        f"0 SigBlk: {0:016} SigIgn: {0:016} 0 1 2 3",
        "reopened",
    ]
    assert lines[5].startswith("dummy ") and lines[5].endswith(" 1")
    assert lines[6].startswith("modprobe: no-such-module: ")


def test_work_is_recovered_from_a_disk_that_root_filled(cordon):
    script = """
        echo work > file
        sudo sh -c 'cat /dev/zero > /fill; i=0; while echo > /fill$i; do i=$((i+1)); done' || true
        sync; echo c | sudo tee /proc/sysrq-trigger
    """
    done = cordon.sh(script, "--disk", "256M", "--memory", "256M", status=125)
    assert "No space left" in done.stderr
    assert "+work" in cordon("diff").stdout
