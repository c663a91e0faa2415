"""--standby: a machine made ready ahead is used once, and is like any other."""

import time
from pathlib import Path

from harness import alive, descendants, holder_of, wait_for

PROBE = "hostname; date +%s; cat /proc/sys/kernel/random/uuid; ls -A /tmp; cat README.md"


def standby_processes(cordon):
    """Waits until `ls` shows the standby."""
    wait_for(lambda: "standby" in [row["state"] for row in cordon.json("ls")], "the standby")
    lock = cordon.workspaces / "_standby/lock"
    return descendants(wait_for(lambda: holder_of(lock), "the standby's supervisor"))


def test_a_standby_is_used_once_and_knows_nothing_of_earlier_runs(cordon):
    first = cordon.sh(f"{PROBE}; touch /tmp/left", "--standby").stdout.split()
    waiting = standby_processes(cordon)
    assert Path(f"/proc/{next(iter(waiting))}/cwd").readlink() == Path("/")
    scratch = (cordon.workspaces / "_standby/machine/scratch").stat().st_ino
    cordon.write({"README.md": "edited\n"})

    before = time.time()
    script = f"{PROBE}; sleep 1000"
    run = cordon.start("run", "--standby", "--name", "second", "--", "sh", "-ec", script)
    name, clock, random, readme = (run.stdout.readline().strip() for _ in range(4))
    assert (name, readme) == ("second", "edited") and random != first[2]
    assert before - 2 <= int(clock) <= time.time() + 2
    assert (cordon.workspaces / "second/machine/scratch").stat().st_ino == scratch
    assert alive(waiting) == set(waiting)
    assert [row["name"] for row in cordon.json("ls")] == ["second"]

    # An adopted machine dies with its run like any other.
    run.kill()
    wait_for(lambda: not alive(waiting), "the adopted machine to end")


def test_runs_at_once_share_no_standby_and_keep_their_changes(cordon):
    cordon.sh("true", "--standby")
    waiting = standby_processes(cordon)
    script = "ls -A /tmp; touch /tmp/$0 $0"
    runs = [
        cordon.start("run", "--standby", "--name", name, "--", "sh", "-ec", script, name)
        for name in ("a", "b")
    ]
    assert [(run.communicate()[0], run.returncode) for run in runs] == [("", 0)] * 2
    wait_for(lambda: not alive(waiting), "one of the runs to use the standby up")
    assert "b/a" in cordon("diff", "a").stdout and "b/a" not in cordon("diff", "b").stdout

    waiting = standby_processes(cordon)
    cordon.sh("true")
    assert alive(waiting) == set(waiting)
    cordon("rm", "_standby")
    wait_for(lambda: not alive(waiting), "the standby to end")


def test_a_standby_expires(cordon):
    cordon.sh("true", "--standby", env={"CORDON_STANDBY_SECONDS": "1"})
    folder = cordon.workspaces / "_standby"
    assert (folder / "lock").exists()
    wait_for(lambda: not (folder / "workspace.json").exists(), "the standby to expire")
    assert not (folder / "machine").exists() and cordon.json("ls") == []
