"""Saved memory, conversations and uncollected work outlast what goes wrong around them."""

import os
import resource
import shutil
import subprocess
import time

import pytest
from harness import PATIENCE, wait_for

PROFILE = 'version: 1\nstart: eval "$1"\nhistory: [.tool/*.log]\n'
SAY = "mkdir -p ~/.tool; echo {} >> ~/.tool/chat.log; cat ~/.tool/chat.log"


def talk(cordon, word, *flags, then=""):
    (cordon.config / "agents").mkdir(exist_ok=True)
    (cordon.config / "agents/talker.yaml").write_text(PROFILE)
    return "talker", *flags, "--", SAY.format(word) + then


def test_a_failed_start_keeps_the_memory_and_a_stop_keeps_unseen_work(cordon):
    def run(script):
        return cordon("exec", "work", "--", "sh", "-ec", script).stdout

    cordon("create", "work")
    run("echo remembered > /dev/shm/memory; echo 1 > seen")
    cordon("diff")
    run("echo 2 > unseen")
    cordon("stop", "work")
    said = cordon("apply").stderr
    assert "as they were last shown" in said and "newer work, which is pending" in said
    assert not (cordon.project / "unseen").exists()
    assert cordon.json("ls")[0]["changes"]["files"] == 1

    (cordon.home / "bin").mkdir()
    (cordon.home / "bin/git").symlink_to(shutil.which("git"))
    done = cordon("start", "work", env={"PATH": str(cordon.home / "bin")}, status=125)
    assert "qemu-system-x86" in done.stderr
    few = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (24, 24))}
    assert "Too many open files" in cordon("start", "work", status=125, **few).stderr
    cordon("start", "work")
    assert run("cat /dev/shm/memory") == "remembered\n"


@pytest.mark.slow
def test_memory_that_qemu_refuses_is_kept_as_a_snapshot(cordon):
    cordon("create", "work")
    cordon("exec", "work", "--", "sh", "-c", "echo remembered > /dev/shm/memory; echo 1 > file")
    cordon("stop", "work")
    state = cordon.workspaces / "work/machine/state"
    sound = state.read_bytes()
    state.write_bytes(b"not this" + sound[8:])
    said = cordon("start", "work").stderr
    assert "Not a migration stream" in said and "booted from its disk" in said
    assert cordon("exec", "work", "--", "cat", "file").stdout == "1\n"

    (tag,) = cordon.json("snapshot", "work")
    (cordon.workspaces / f"work/snapshots/{tag}/machine/state").write_bytes(sound)
    cordon("rollback", "work", tag)
    assert cordon("exec", "work", "--", "cat", "/dev/shm/memory").stdout == "remembered\n"


def test_a_conversation_outlasts_other_runs_and_the_reuse_of_its_name(cordon):
    cordon(*talk(cordon, "one", "--name", "day1"))
    cordon.sh("true", "--name", "day1")
    cordon.sh("echo kept > file")
    assert cordon(*talk(cordon, "two", "--continue")).stdout == "one\ntwo\n"

    done = cordon(*talk(cordon, "other", "--name", "day1"))
    assert done.stdout == "other\n" and "day1-2" in done.stderr
    assert cordon(*talk(cordon, "three", "--continue=day1-2")).stdout == "one\ntwo\nthree\n"

    cordon.own_templates()
    assert "kept day1, which has a conversation" in cordon("prune", "--all").stderr
    assert len(os.listdir(cordon.workspaces)) == 3


@pytest.mark.slow
def test_a_conversation_is_recovered_with_the_disk(cordon):
    run = cordon.start(*talk(cordon, "one", then="; sync; echo up; sleep 600"))
    assert run.stdout.readline() + run.stdout.readline() == "one\nup\n"
    run.kill()
    wait_for(lambda: "interrupted" in cordon("ls").stdout, "the machine to end")
    assert cordon(*talk(cordon, "two", "--continue")).stdout == "one\ntwo\n"


@pytest.mark.slow
def test_files_that_are_too_large_together_stay_on_the_disk_and_the_rest_comes(cordon):
    script = "echo kept > file; for n in $(seq 9); do truncate -s 4000M $n.img; done"
    said = cordon.sh(script, "--name", "large", status=125).stderr
    assert "more than 32 GiB" in said and "1.img" in said and "ignore" not in said
    cordon("apply", "large", status=125)
    assert cordon.read("file") == "kept\n" and not list(cordon.project.glob("*.img"))
    assert cordon.json("ls")[0]["state"] == "interrupted"

    script = "echo also > other; truncate -s 64M $(seq 513)"
    assert "limit of 32.0" in cordon.sh(script, "--name", "many", status=125).stderr
    cordon("cp", "many:other", "other")
    assert cordon.read("other") == "also\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "grow", ["truncate -s 5G moved", "for n in $(seq 9); do truncate -s 4000M $n.img; done"]
)
def test_a_large_file_that_stays_on_the_disk_is_not_deleted_where_it_came_from(cordon, grow):
    shutil.rmtree(cordon.project / ".git")
    cordon.write({"weights": "w" * (65 << 20), "small": "s\n"})
    cordon.sh(f"mv weights moved; rm small; {grow}", "--name", "large", status=125)
    cordon("apply", "large", status=125)
    assert (cordon.project / "weights").stat().st_size == 65 << 20
    assert not (cordon.project / "small").exists()


def test_a_client_waits_until_a_continued_run_has_its_changes_back(cordon):
    cordon.sh("seq 300 | xargs touch; echo earlier > zz", "--name", "work")
    words = ("run", "--continue", "--name", "work", "--", "cat")
    run = cordon.start(*words, stdin=subprocess.PIPE)
    wait_for(lambda: cordon.json("ls")[0]["state"] == "running")
    assert cordon("exec", "work", "--", "sh", "-c", "cat zz; echo later > zz").stdout == "earlier\n"
    run.communicate()
    assert "+later" in cordon("diff", "work").stdout


def test_a_path_that_is_too_deep_is_told_the_limit(cordon):
    script = "d=$(printf 'd/%.0s' $(seq $0)); mkdir -p $d; echo x > ${d}f"
    cordon("run", "--apply", "--", "sh", "-ec", script, "127")
    assert cordon.read("d/" * 127 + "f") == "x\n"
    said = cordon("run", "--", "sh", "-ec", script, "128", status=125).stderr
    assert "more than 128 names deep" in said


@pytest.mark.slow
def test_prune_does_not_spoil_a_run_that_is_starting(cordon):
    cordon.own_templates()
    for delay in (0, 0.01, 0.02, 0.03, 0.1):
        cordon.sh("true")
        run = cordon.start("run", "--", "cat", "README.md")
        time.sleep(delay)
        cordon("prune")
        assert run.communicate(timeout=PATIENCE)[0] == "hello\n" and run.returncode == 0
