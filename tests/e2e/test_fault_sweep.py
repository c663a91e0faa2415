"""Each step of collection, apply, undo, stop and start fails in turn. Nothing may be lost."""

import os
import shutil

import pytest
from faults import IN_FULL, IO_ERROR, Faults
from harness import snapshot, wait_for

WORK = """git checkout -qb feat; echo committed > c; git add c; git commit -qm c; git checkout -q main
    echo stashed > edit; git stash -q; echo 2 > edit; rm -r file folder; echo spare > x.log
    mkdir -p file/deep empty; echo 2 > file/deep/x; ln -s edit folder"""
FILES = {"edit": "1\n", "file": "1\n", "folder/x": "1\n", ".gitignore": "*.log\n"}


def state(cordon):
    return cordon.json("ls", "--all")[0]["state"]


def summary(cordon, name):
    changes = cordon.json("diff", name)
    files = [(file["path"], file["new_size"]) for file in changes["files"]]
    return (
        files,
        [tip["kind"] for tip in changes["branches"] + changes["refs"]],
        changes["left_behind"],
    )


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--merge",)], ids=["plain", "merge"])
def test_a_failing_apply_or_undo_leaves_one_tree_or_the_other(cordon, flags):
    faults = Faults(cordon)
    cordon.commit(FILES)
    cordon.write({"mine": "uncommitted\n"})
    cordon.sh(WORK + "; git checkout -q feat" * bool(flags), "--name", "crash")
    if flags:
        cordon.commit({"moved": "on\n"})
    apply = ("apply", *flags)

    def look():
        folders = sorted(top for top, _, _ in os.walk(cordon.project) if "/.git" not in top)
        pending = (cordon.workspaces / "crash/changes").exists()
        # A merge commit's id depends on the time.
        refs = cordon.git("for-each-ref", "--format=%(HEAD) %(refname) %(tree) %(parent)")
        locks = sorted((cordon.project / ".git").rglob("*.lock"))
        return snapshot(cordon.project), folders, refs, pending, cordon.git("ls-files", "-s"), locks

    old = look()
    faults.run(*apply)
    new = look()
    assert (old[3], new[3]) == (True, False) and "stash" in new[2]

    def sweep(command, start, back):
        torn = 0

        def attempt(step, fault):
            nonlocal torn
            # Clearing away what the last fault left would count as steps, and shift the rest.
            for draft in cordon.cordon_home.glob("state/undo/*.draft"):
                shutil.rmtree(draft)
            for draft in cordon.workspaces.glob("crash/changes/manifest.json.*"):
                draft.unlink()
            done = faults.strike(step, fault, *command)
            torn += look() not in (old, new)
            faults.run("ls")
            assert look() in (old, new)
            assert done is None or done.returncode != 0 or look() != start
            if done is not None and look() != start:
                faults.run(*back)
            return done

        # A merge has several times the steps, and most of them only start git.
        faults.sweep(attempt, stride=3 if flags and not IN_FULL else 1)
        assert look() != start
        return torn

    torn = sweep(["undo"], new, apply), sweep(apply, old, ["undo"])
    assert look() == new and sorted(os.listdir(cordon.workspaces)) == ["crash"]
    assert min(torn) >= 2


@pytest.mark.slow
def test_a_failing_collection_is_never_taken_for_a_whole_one(cordon):
    faults = Faults(cordon)
    cordon.commit(FILES)
    cordon("create", "work")
    cordon("exec", "work", "--", "sh", "-ec", WORK)
    whole = summary(cordon, "work")
    assert whole[1:] == (["heads", "stash"], ["x.log"])
    shown = cordon("diff", "work", "--stat").stdout

    def attempt(step, fault):
        done = faults.strike(step, fault, "diff", "work", "--stat")
        if done is not None and done.returncode == 0:
            assert done.stdout == shown
        assert "not applied" in cordon("rm", "work", status=125).stderr
        assert summary(cordon, "work") == whole
        return done

    assert faults.sweep(attempt) > 40
    cordon("apply", "work", "--out", "x.log")
    assert (
        cordon.read("x.log") == "spare\n"
        and cordon.git("show", "cordon/work-feat:c") == "committed\n"
    )


@pytest.mark.slow
def test_a_run_keeps_its_disk_until_all_is_collected(cordon):
    faults = Faults(cordon)
    cordon.commit(FILES)
    cordon.sh(WORK, "--name", "job")
    whole = summary(cordon, "job")
    cordon("rm", "--yes", "job")

    def attempt(step, fault):
        script = f"{WORK}; sync; echo up; read line"
        run = cordon.start(
            "run", "--name", "job", "--", "sh", "-ec", script, stdin=-1, env=faults.env
        )
        assert run.stdout.readline() == "up\n"
        faults.arm(step, fault)
        errors = run.communicate("\n")[1]
        struck = faults.arm(0) <= 0
        print(f"step {step}, fault {fault}: {run.returncode} {errors}")
        wait_for(lambda: state(cordon) != "running", "the machine to end")
        assert run.returncode in (0, 125, -9)
        assert run.returncode != 0 or "1 commit, 1 stash" in errors
        assert summary(cordon, "job") == whole and state(cordon) == "closed"
        cordon("rm", "--yes", "job")
        return struck or None

    # Each recovery is a cold boot, and the test above has the steps of collection itself.
    assert faults.sweep(attempt, in_full=False, start=3, stride=1 if IN_FULL else 13) > 5


@pytest.mark.slow
@pytest.mark.parametrize("command", ["stop", "start"])
def test_a_failing_stop_or_start_keeps_the_disk_and_what_it_can_of_the_memory(cordon, command):
    faults = Faults(cordon)
    faults.run("create", "work")
    remember = ("exec", "work", "--", "sh", "-ec", "echo kept | tee /dev/shm/memory > disk; sync")
    cordon(*remember)
    # Once shown, a set is not collected again on the way, which is another test's business.
    cordon("diff", "work")

    def start_and_read():
        faults.run("start", "work", status=None)
        return cordon("exec", "work", "--", "cat", "disk", "/dev/shm/memory", status=None).stdout

    def attempt(step, fault):
        if command == "start":
            faults.run("stop", "work")
        done = faults.strike(step, fault, command, "work")
        found = wait_for(start_and_read, "a start", 120)
        # Memory that was live when its machine was killed cannot be had.
        assert found == "kept\nkept\n" or (fault < 0 and found == "kept\n")
        cordon(*remember)
        return done

    assert faults.sweep(attempt) > 8


@pytest.mark.slow
def test_a_machine_runs_on_however_soon_its_save_fails(cordon):
    """QEMU refuses to go on for a moment after a save has ended, so this is tried many times."""
    faults = Faults(cordon)
    faults.run("create", "work")
    cordon("exec", "work", "--", "sh", "-c", "echo kept > /dev/shm/memory")

    def fails_to_save(step):
        said = faults.strike(step, IO_ERROR, "stop", "work").stderr
        return "the machine's state" in said and "still running" in said

    def is_the_write(step):
        faults.run("start", "work", status=None)
        cordon("exec", "work", "--", "touch", "new")
        cordon("diff", "work")
        return fails_to_save(step)

    step = next(filter(is_the_write, range(1, 10)))
    assert all(fails_to_save(step) for _ in range(100))
    assert cordon("exec", "work", "--", "cat", "/dev/shm/memory").stdout == "kept\n"
