"""Runs that are cut short, and cleaning up after them."""

import os
import resource
import signal

import pytest
from harness import PATIENCE, alive, descendants, snapshot, wait_for

WORK = "echo work > done; sync; echo up; read line; "


def start_working(cordon, then="", *flags, **options):
    command = ["sh", "-c", WORK + then]
    process = cordon.start("run", "--name", "job", *flags, "--", *command, stdin=-1, **options)
    assert process.stdout.readline() == "up\n"
    return process, descendants(process.pid)


def states(cordon):
    return [each["state"] for each in cordon.json("ls")]


def assert_interrupted(cordon, processes):
    wait_for(lambda: not alive(processes), "every process to end")
    assert states(cordon) == ["interrupted"]
    assert not (cordon.project / "done").exists()


def assert_one_line_of_failure(process, cause):
    assert process.wait(PATIENCE) == 125
    [line] = [line for line in process.stderr.read().splitlines() if "emulat" not in line]
    assert cause in line and "cordon diff job" in line


def assert_recovers(cordon):
    assert "+work" in cordon("diff").stdout
    assert states(cordon) == ["closed"]
    assert not (cordon.workspaces / "job" / "machine").exists()


def test_work_survives_kill_9(cordon):
    before = snapshot(cordon.project, git=True)
    process, processes = start_working(cordon)
    assert snapshot(cordon.project, git=True) == before
    assert "+work" in cordon("diff").stdout
    cordon("exec", "job", "--", "sh", "-c", "echo later > unsynced; sleep 5")
    process.kill()
    assert_interrupted(cordon, processes)
    assert snapshot(cordon.project, git=True) == before
    assert_recovers(cordon)
    cordon("apply")
    assert cordon.read("unsynced") == "later\n"


@pytest.mark.parametrize(
    ("victim", "cause"),
    [
        ("cordon-supervis", "supervisor"),
        ("qemu-system", "QEMU"),
        ("cordon-gateway", "gateway"),
        ("cordon-channel", "cordon-channel ended"),
    ],
)
def test_the_death_of_any_part_ends_the_run(cordon, victim, cause):
    process, processes = start_working(cordon)
    os.kill(next(pid for pid, name in processes.items() if name.startswith(victim)), signal.SIGKILL)
    assert_one_line_of_failure(process, cause)
    assert_interrupted(cordon, processes)


def test_a_kill_while_starting_leaves_no_process_and_no_disk(cordon):
    # This git holds the run while it packs.
    (cordon.home / "git").write_text("#!/bin/sh\nexec sleep 1000\n")
    (cordon.home / "git").chmod(0o755)
    process = cordon.start("run", "--", "true", env={"PATH": f"{cordon.home}:/usr/bin:/bin"})
    wait_for(lambda: list(cordon.workspaces.glob("*/machine/scratch")), "the disk")
    processes = descendants(process.pid)
    process.kill()
    wait_for(lambda: not alive(processes), "every process to end")
    assert not list(cordon.workspaces.glob("*"))
    cordon.sh("true")


@pytest.mark.slow
def test_a_kill_while_exiting_loses_nothing(cordon):
    process, processes = start_working(cordon, "echo leaving")
    print(file=process.stdin, flush=True)
    assert process.stdout.readline() == "leaving\n"
    process.kill()
    wait_for(lambda: not alive(processes), "every process to end")
    assert_recovers(cordon)


@pytest.mark.parametrize(
    ("key", "cause"), [pytest.param("c", "panic", marks=pytest.mark.slow), ("o", "off")]
)
def test_a_guest_that_dies_gets_one_line(cordon, key, cause):
    then = f"echo {key} | sudo tee /proc/sysrq-trigger; sleep 1000"
    process, processes = start_working(cordon, then)
    print(file=process.stdin, flush=True)
    assert_one_line_of_failure(process, cause)
    assert_interrupted(cordon, processes)
    if key == "c":
        assert_recovers(cordon)


@pytest.mark.slow
def test_a_crash_just_after_a_commit_leaves_a_repository_that_can_be_collected(cordon):
    # The journal reaches the disk, with every new name, and no data that nobody asked to sync.
    then = """sudo sysctl -q vm.dirty_writeback_centisecs=0
        git add done; git commit -qm work; touch other; sync other
        echo o | sudo tee /proc/sysrq-trigger; sleep 1000"""
    process, processes = start_working(cordon, then)
    print(file=process.stdin, flush=True)
    assert_interrupted(cordon, processes)
    assert_recovers(cordon)
    cordon("apply", "--merge")
    assert cordon.git("show", "HEAD:done") == "work\n"


def test_a_host_disk_that_fills_up_ends_the_run(cordon):
    process, processes = start_working(cordon, "head -c 5M /dev/zero > more; sync; sleep 1000")
    qemu = next(pid for pid, name in processes.items() if "qemu" in name)
    resource.prlimit(qemu, resource.RLIMIT_FSIZE, (0, 0))
    print(file=process.stdin, flush=True)
    assert_one_line_of_failure(process, "disk")
    assert_interrupted(cordon, processes)


@pytest.mark.slow
def test_garbage_on_the_channel_gets_one_line(cordon):
    # The port can be opened only once, so root borrows init's descriptor with pidfd_getfd().
    script = """
import ctypes, glob, os
[port] = [path for path in glob.glob("/proc/1/fd/*") if "vport" in os.path.realpath(path)]
fd = ctypes.CDLL(None).syscall(438, os.pidfd_open(1), int(os.path.basename(port)), 0)
os.write(fd, bytes([255]) * 1000)
"""
    cordon.write({"garbage.py": script})
    process, processes = start_working(cordon, "sudo python3 garbage.py && sleep 1000")
    print(file=process.stdin, flush=True)
    assert_one_line_of_failure(process, "guest")
    assert_interrupted(cordon, processes)


def test_a_disk_that_cannot_be_written_gets_one_line(cordon):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    cordon.sh("true")
    done = cordon.sh("true", preexec_fn=limit, status=125)
    [line] = [line for line in done.stderr.splitlines() if "emulat" not in line]
    assert "too large" in line
    assert not list(cordon.workspaces.glob("*/machine"))


@pytest.mark.slow
def test_prune_asks_before_it_drops_work_and_keeps_what_is_pinned(cordon):
    cordon.own_templates()
    cordon.sh("true", "--name", "record")
    process, processes = start_working(cordon)
    cordon("create", "kept")
    cordon("stop", "kept")
    cordon("prune", "--all", "--yes")
    assert sorted(os.listdir(cordon.workspaces)) == ["job", "kept"]
    assert not list(cordon.cache.glob("packs/*"))
    process.kill()
    wait_for(lambda: not alive(processes), "every process to end")

    cordon("image", "rm", "default")
    assert "kept job" in cordon("prune", "--all").stderr
    cordon("start", "kept")
    cordon("exec", "kept", "--", "test", "-f", "README.md")
    cordon("rm", "kept")
    cordon("prune", "--yes")
    assert states(cordon) == ["interrupted"] and list(cordon.data.glob("disks/*.erofs"))
    cordon("prune", "--all", "--yes")
    assert states(cordon) == [] and not list(cordon.data.glob("disks/*.erofs"))
