"""Workspaces that last: exec, attach, stop, snapshots, forks and limits."""

import fcntl
import json
import os
import signal
import subprocess
import time

import pytest
from harness import PATIENCE, alive, descendants, holder_of, wait_for
from terminal import Terminal

# Lives only in memory: adds what it is sent, and answers with the total.
COUNTER = """
    mkfifo /tmp/add /tmp/total
    setsid sh -c 'n=0; while :; do read by < /tmp/add; n=$((n + by)); echo $n > /tmp/total; done' \
        < /dev/null > /dev/null 2>&1 &
"""


def inside(cordon, name, script, *flags, **options):
    return cordon("exec", name, *flags, "--", "sh", "-ec", script, **options).stdout.strip()


def add(cordon, name, amount):
    return int(inside(cordon, name, f"echo {amount} > /tmp/add; cat /tmp/total"))


def listed(cordon, name):
    return next(each for each in cordon.json("ls") if each["name"] == name)


def processes_of(cordon, name):
    """The supervisor of one of this test's workspaces, and all below it."""
    lock = cordon.workspaces / name / "lock"
    return descendants(wait_for(lambda: holder_of(lock), f"the supervisor of {name}"))


def test_a_process_survives_stop_goes_back_with_rollback_and_diverges_in_forks(cordon):
    cordon("create", "work")
    inside(cordon, "work", COUNTER + "echo one > file")
    assert add(cordon, "work", 1) == 1
    processes = processes_of(cordon, "work")
    cordon("stop", "work")
    wait_for(lambda: not alive(processes), "every process to end")
    assert listed(cordon, "work")["state"] == "stopped"
    assert "cordon start work" in cordon("exec", "work", "--", "true", status=125).stderr
    assert "+one" in cordon("diff", "work").stdout
    cordon("start", "work")
    assert add(cordon, "work", 1) == 2

    cordon("snapshot", "work", "two")
    assert add(cordon, "work", 10) == 12
    inside(cordon, "work", "echo later > file")
    assert "no snapshot" in cordon("rollback", "work", "absent", status=125).stderr
    cordon("rollback", "work", "two")
    assert add(cordon, "work", 0) == 2 and inside(cordon, "work", "cat file") == "one"
    assert cordon.json("snapshot", "work") == ["two"]
    cordon("snapshot", "work", "two", "--delete")
    assert cordon.json("snapshot", "work") == []

    randoms = set()
    for name, amount in (("left", 100), ("right", 200)):
        cordon("fork", "work", name)
        randoms.add(inside(cordon, name, "hostname > file; cat /proc/sys/kernel/random/uuid"))
        assert add(cordon, name, amount) == 2 + amount
        assert f"+{name}" in cordon("diff", name).stdout
    assert len(randoms) == 2 and add(cordon, "work", 0) == 2
    cordon("rm", "--yes", "work")
    assert add(cordon, "left", 1) == 103


def test_commands_wait_for_a_workspace_that_is_starting_or_ending(cordon):
    cordon("create", "work")
    inside(cordon, "work", "echo kept > file")
    for words in (["exec", "work", "--", "test", "-s", "file"], ["diff", "work"], ["stop", "work"]):
        cordon("stop", "work")
        starting = cordon.start("start", "work")
        wait_for(lambda: listed(cordon, "work")["state"] == "running")
        cordon(*words)
        assert starting.wait() == 0

    with (cordon.workspaces / "work/lock").open("r+") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)  # as a supervisor does, until it has ended
        starting = cordon.start("start", "work")
        with pytest.raises(subprocess.TimeoutExpired):
            starting.wait(0.5)
    assert starting.wait() == 0
    inside(cordon, "work", "test -s file")


def crash(cordon, name, after):
    """Kills QEMU as soon as the command has ended, before the guest writes back by itself."""
    processes = processes_of(cordon, name)
    cordon(*after)
    os.kill(next(pid for pid, kind in processes.items() if "qemu" in kind), signal.SIGKILL)
    wait_for(lambda: not alive(processes))


def test_a_crash_does_not_take_back_what_has_crossed(cordon):
    cordon.commit({"mine": "old\n", "theirs": "old\n", "gone": "old\n"})
    cordon("create", "work")
    cordon.write({"mine": "edited\n", "new": "new\n"})
    (cordon.project / "gone").unlink()
    crash(cordon, "work", after=["sync", "work"])
    cordon("start", "work")
    assert inside(cordon, "work", "cat mine new; test ! -e gone") == "edited\nnew"

    inside(cordon, "work", "echo edited > theirs; echo new > made")
    crash(cordon, "work", after=["apply", "work"])
    cordon("start", "work")
    assert inside(cordon, "work", "cat theirs made") == "edited\nnew"
    assert cordon.json("diff", "work")["files"] == []

    # As a crash in the middle of a sync leaves it.
    inside(cordon, "work", "echo half | tee .cordon-put-135 .cordon-put-notes")
    inside(cordon, "work", "mkdir .cordon-put-7; echo work > .cordon-put-7/file")
    cordon.write({".cordon-put-8": "the user's\n"})
    cordon("sync", "work")
    pending = cordon.json("diff", "work")
    assert [(file["path"], file["status"]) for file in pending["files"]] == [
        (".cordon-put-7/file", "added"),
        (".cordon-put-notes", "added"),
    ]
    assert pending["left_behind"] == [".cordon-put-135"]
    cordon("apply", "work", "--out", ".cordon-put-135")
    assert cordon.read(".cordon-put-135") == "half\n"


def test_exec_and_review_while_it_runs(cordon):
    cordon("create", "work", "-e", "FIRST=1")
    waiting = cordon.start("exec", "work", "--", "sh", "-c", "echo up; cat", stdin=-1)
    assert waiting.stdout.readline() == "up\n"
    assert inside(cordon, "work", "echo $(id -u) $FIRST $NEXT", "-e", "NEXT=2") == "1000 1 2"
    assert inside(cordon, "work", "echo $(id -u) $PWD", "--root", "--cwd", "/etc") == "0 /etc"
    inside(cordon, "work", "sleep 1000", "--timeout", "1", status=124)
    cordon("snapshot", "work", "busy")
    assert waiting.communicate("still here", timeout=PATIENCE)[0] == "still here"

    inside(cordon, "work", "echo seen > file")
    assert "+seen" in cordon("diff").stdout
    row = listed(cordon, "work")
    assert row["state"] == "running" and row["memory"] > 0 and row["changes"]["files"] == 1
    inside(cordon, "work", "echo unseen > file")
    listed(cordon, "work")
    cordon("rm", "work", status=125)
    cordon("fork", "work", "_standby", status=125)
    cordon("apply")
    assert cordon.read("file") == "seen\n"
    assert "not applied" in cordon("rm", "work", status=125).stderr
    cordon("apply")
    assert cordon.read("file") == "unseen\n"

    processes = processes_of(cordon, "work")
    cordon("rm", "work")
    wait_for(lambda: not alive(processes), "every process to end")
    assert not list(cordon.workspaces.iterdir())


def test_a_workspace_with_no_project_runs_as_any_user_and_tells_how_a_command_ended(cordon):
    assert "--ro" in cordon("create", "bare", "--no-project", "--ro", ".", status=125).stderr
    cordon("create", "bare", "--no-project")
    assert listed(cordon, "bare")["project"] is None
    assert inside(cordon, "bare", f"test ! -e {cordon.project}; pwd") == "/home/user"
    assert "no pending changes" in cordon("diff", "bare").stderr

    accounts = "echo ann:x:7:8::/tmp:/bin/sh >>/etc/passwd; echo club:x:99:bob,ann >>/etc/group"
    inside(cordon, "bare", accounts, "--user", "root")
    who = "echo $(id -G) $(id -u) $USER $PWD >/dev/stdout"
    assert inside(cordon, "bare", who, "--user", "ann") == "8 99 7 ann /tmp"
    assert inside(cordon, "bare", who, "--user", "4321") == "4321 4321 4321 /"
    for user in ("bob", "-1", "4294967295", "4294967296"):
        done = cordon("exec", "bare", f"--user={user}", "--", "id", status=125)
        assert "no such user" in done.stderr

    def ending(*words):
        done = cordon("exec", "--result", cordon.root / "result", *words, status=None)
        result = json.loads((cordon.root / "result").read_text())
        assert result["exit_status"] == done.returncode
        return result["ended"], result["status"], "error" in result

    assert ending("bare", "--", "sh", "-c", "exit 124") == ("exit", 124, False)
    assert ending("bare", "--timeout", "1", "--", "sleep", "1000") == ("timeout", None, False)
    assert ending("absent", "--", "true") == ("error", None, True)


def test_an_open_review_applies_what_it_showed(cordon):
    cordon("create", "work")
    inside(cordon, "work", "echo seen > file")
    wait_for(lambda: listed(cordon, "work")["changes"], "ls to count the change")
    review = Terminal(cordon, "review", env={"PAGER": "cat"})
    review.expect(b"+seen")
    review.expect(b"?")
    inside(cordon, "work", "echo swap > file")
    assert "+swap" not in cordon("diff").stdout
    review.type(b"y\r")
    assert review.wait() == 0
    assert cordon.read("file") == "seen\n"
    assert "+swap" in cordon("diff").stdout


def test_attach_and_detach(cordon):
    cordon("create", "work")
    assert "terminal" in cordon("attach", "work", status=125).stderr
    script = "n=0; echo up; while read by; do n=$((n + by)); echo total=$n; done; exit 6"
    first = Terminal(cordon, "attach", "work", "--", "sh", "-c", script)
    first.expect(b"up\r\n")
    first.type(b"5\r")
    first.expect(b"total=5")
    first.type(b"\x10\x11")
    assert first.wait() == 0 and first.restored() and b"detached" in first.output

    for total in (b"total=6", b"total=7"):
        again = Terminal(cordon, "attach", "work")
        wait_for(lambda: not again.restored(), "raw mode")  # noqa: B023
        again.type(b"1\r")
        again.expect(total)
        if total == b"total=6":
            assert again.hang_up() == 0
    again.type(b"\x04")
    assert again.wait() == 6


@pytest.mark.slow
def test_a_hung_guest_stops_and_lost_memory_boots_from_the_disk(cordon):
    cordon("create", "work")
    inside(cordon, "work", "echo kept > file; echo also > ~/file")
    cordon("stop", "work")
    (cordon.workspaces / "work" / "machine" / "state").write_bytes(b"from another QEMU")
    assert "booted from its disk" in cordon("start", "work").stderr
    assert inside(cordon, "work", "cat file ~/file") == "kept\nalso"

    processes = processes_of(cordon, "work")
    os.kill(next(pid for pid, name in processes.items() if "qemu" in name), signal.SIGSTOP)
    assert "without its memory" in cordon("stop", "work", "--wait", "1").stderr
    wait_for(lambda: not alive(processes), "every process to end")
    assert "+kept" in cordon("diff").stdout


@pytest.mark.slow
def test_a_kill_during_a_snapshot_leaves_the_previous_one_whole(cordon):
    cordon("create", "work")
    inside(cordon, "work", COUNTER)
    add(cordon, "work", 1)
    cordon("snapshot", "work", "good")
    for also_supervisor in (False, True):
        add(cordon, "work", 1)
        processes = processes_of(cordon, "work")
        qemu = next(pid for pid, name in processes.items() if "qemu" in name)
        os.kill(qemu, signal.SIGSTOP)  # holds the snapshot until the kill
        drafts = set(cordon.workspaces.glob("work/drafts/*/machine"))
        client = cordon.start("snapshot", "work", "good")
        wait_for(lambda: set(cordon.workspaces.glob("work/drafts/*/machine")) - drafts)  # noqa: B023
        client.kill()
        client.wait()
        os.kill(qemu, signal.SIGCONT)
        if also_supervisor:
            os.kill(next(iter(processes)), signal.SIGKILL)
        else:
            assert add(cordon, "work", 0) == 2
        cordon("rollback", "work", "good")
        assert add(cordon, "work", 0) == 1


@pytest.mark.slow
def test_the_clock_is_right_after_a_pause_and_a_timeout_stops_the_workspace(cordon):
    cordon("create", "work")
    cordon("stop", "work")
    paused = time.monotonic()
    cordon("create", "brief", "--timeout", "2")
    wait_for(lambda: listed(cordon, "brief")["state"] == "stopped", "the time-out")
    time.sleep(max(0, paused + 60 - time.monotonic()))
    start = time.time()
    cordon("start", "work")
    assert start - 2 <= int(inside(cordon, "work", "date +%s")) <= time.time() + 2


@pytest.mark.slow
def test_freed_memory_goes_back_to_the_host(cordon):
    cordon("create", "work")
    idle = listed(cordon, "work")["memory"]
    inside(cordon, "work", "fallocate -l 300M /dev/shm/big; shred -n0 -z /dev/shm/big")
    full = listed(cordon, "work")["memory"]
    assert full > idle + (150 << 20)
    inside(cordon, "work", "rm /dev/shm/big")
    wait_for(lambda: listed(cordon, "work")["memory"] < full - (100 << 20), "memory to return")


@pytest.mark.slow
def test_hogs_stay_within_their_machine_and_changes_are_still_collected(cordon):
    cordon("create", "neighbour")
    cordon("create", "hog", "--memory", "256M", "--disk", "256M")
    inside(cordon, "hog", "echo work > done")

    inside(cordon, "hog", "exec tail /dev/zero", status=137)
    assert listed(cordon, "hog")["memory"] < (256 + 200) << 20

    done = cordon(
        "exec", "hog", "--root", "--", "dd", "if=/dev/zero", "of=/fill", "bs=1M", status=1
    )
    assert "No space left" in done.stderr
    assert (cordon.workspaces / "hog" / "machine" / "scratch").stat().st_size <= 256 << 20

    on_host = len(processes_of(cordon, "hog"))
    script = "b() { [ $1 = 4 ] && echo deep; while :; do b $(($1 + 1)) & done; }; b 0 2> /dev/null"
    bomb = cordon.start("exec", "hog", "--", "bash", "-c", script)
    assert bomb.stdout.readline() == "deep\n"
    time.sleep(5)  # to let it grow; nothing below depends on how far it gets
    assert len(processes_of(cordon, "hog")) == on_host
    assert inside(cordon, "neighbour", "cat README.md") == "hello"
    assert "+work" in cordon("diff", "hog").stdout
