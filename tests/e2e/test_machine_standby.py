"""--standby: a machine made ready ahead is used once, and is like any other."""

import subprocess
import time
from pathlib import Path

from harness import alive, descendants, holder_of, wait_for

PROBE = "hostname; date +%s; cat /proc/sys/kernel/random/uuid; ls -A /tmp; cat README.md"


def standby_processes(cordon):
    """Waits until `ls` shows the standby."""
    wait_for(lambda: "standby" in [row["state"] for row in cordon.json("ls")], "the standby")
    lock = cordon.workspaces / "_standby/lock"
    return descendants(wait_for(lambda: holder_of(lock), "the standby's supervisor"))


def disk_of(cordon, name):
    return (cordon.workspaces / name / "machine/scratch").stat().st_ino


def pool(cordon, size):
    """Waits for that many standbys. Returns their disks by name."""

    def names():
        return [row["name"] for row in cordon.json("ls") if row["state"] == "standby"]

    wait_for(lambda: len(names()) == size, f"{size} standbys")
    return {name: disk_of(cordon, name) for name in names()}


def overlap(cordon, script, *names):
    """Runs that are all under way before any ends. Returns their disks."""
    words = ("--", "sh", "-ec", f"{script}; echo ready; read go")
    runs = [
        cordon.start("run", "--standby", "--name", name, *words, name, stdin=subprocess.PIPE)
        for name in names
    ]
    assert [run.stdout.readline() for run in runs] == ["ready\n"] * len(runs)
    disks = {disk_of(cordon, name) for name in names}
    assert [(run.communicate("\n")[0], run.returncode) for run in runs] == [("", 0)] * len(runs)
    return disks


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
    overlap(cordon, script, "a", "b")
    wait_for(lambda: not alive(waiting), "one of the runs to use the standby up")
    assert "b/a" in cordon("diff", "a").stdout and "b/a" not in cordon("diff", "b").stdout

    # Each left one, and the next two take one each.
    disks = pool(cordon, 2)
    assert overlap(cordon, script, "c", "d") == set(disks.values())
    disks = pool(cordon, 2)

    # A run that wants no standby leaves them alone.
    cordon.sh("true")
    assert "is unused" in cordon("exec", "_standby", "--", "true", status=125).stderr
    cordon("rm", "_standby-2")
    assert pool(cordon, 1) == {"_standby": disks["_standby"]}
    assert "cordon's own" in cordon("run", "--name", "_standby-8", "--", "true", status=125).stderr
    waiting = standby_processes(cordon)
    cordon("prune", "--yes")
    wait_for(lambda: not alive(waiting), "the standby to end")


def test_a_standby_does_not_lend_one_run_the_environment_of_another(cordon):
    cordon.sh("true", "--standby", env={"LOCALDOMAIN": "earlier.test"})
    disks = pool(cordon, 1)
    assert overlap(cordon, "true", "a") != set(disks.values())
    assert pool(cordon, 2)["_standby"] == disks["_standby"]


def test_a_standby_expires(cordon):
    cordon.sh("true", "--standby", env={"CORDON_STANDBY_SECONDS": "1"})
    folder = cordon.workspaces / "_standby"
    assert (folder / "lock").exists()
    wait_for(lambda: not (folder / "workspace.json").exists(), "the standby to expire")
    assert not (folder / "machine").exists() and cordon.json("ls") == []
