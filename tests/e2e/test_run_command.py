"""cordon run: the main job, pipes, statuses and bad input."""

import hashlib
import json
import os
import random
import signal
import time

import pytest
from harness import PATIENCE, snapshot


def test_changes_reach_the_host_only_through_apply(cordon):
    before = snapshot(cordon.project, git=True)
    done = cordon.sh("echo x >> README.md; cc --version; uname -r; exit 3", status=3)
    assert "Free Software Foundation" in done.stdout
    assert done.stdout.splitlines()[-1].endswith("-cloud-amd64")
    assert snapshot(cordon.project, git=True) == before
    assert not list(cordon.workspaces.glob("*/machine"))
    assert "\n+x\n" in cordon("diff").stdout
    [listed] = cordon.json("ls")
    assert (listed["state"], listed["changes"]["files"]) == ("closed", 1)
    assert listed["name"] in cordon("ls").stdout
    cordon("apply")
    assert cordon.read("README.md") == "hello\nx\n"
    assert cordon.json("ls") == []


def test_guest_root_finds_nothing_of_the_host_or_of_an_earlier_run(cordon):
    (cordon.home / "diary").write_text("private\n")
    (cordon.root / "neighbour").write_text("private\n")
    cordon.commit({"sub/file": ""})
    script = f"""
        test ! -e {cordon.home}; test ! -e {cordon.root}/neighbour; test ! -e {cordon.cordon_home}
        test ! -e /tmp/trace; test ! -e trace; test ! -e /home/user/trace
        touch /tmp/trace trace /home/user/trace
        cat /proc/sys/kernel/random/boot_id /proc/sys/kernel/random/uuid >&2
        echo links: $(ls /sys/class/net); echo time: $(date +%s); echo folder: $PWD
        cat /proc/[0-9]*/comm /proc/[0-9]*/environ 2>/dev/null || true
    """
    options = {"env": {"UNASKED": "host-only", "ASKED": "passed-in"}, "cwd": cordon.project / "sub"}
    for _ in range(2):
        start = time.time()
        done = cordon("run", "-e", "ASKED", "--", "sudo", "sh", "-ec", script, **options)
        lines = dict(line.split(": ") for line in done.stdout.splitlines()[:3])
        assert lines["links"] == "lo"
        assert lines["folder"] == str(cordon.project / "sub")
        assert start - 2 <= int(lines["time"]) <= time.time() + 2
        assert "ASKED=passed-in" in done.stdout
        assert "host-only" not in done.stdout
        assert "qemu" not in done.stdout and "pytest" not in done.stdout
        assert done.stderr.count("emulat") <= 1
    assert "without the pending changes of" in done.stderr


def test_pipes_are_separate_and_byte_exact(cordon):
    data = random.Random(1).randbytes(3_000_000) + b"\x1b]52;c;aGk=\a\r\n\x03\x04"
    done = cordon.sh("tee /dev/stderr", input=data)
    assert hashlib.sha256(done.stdout).digest() == hashlib.sha256(data).digest()
    assert data in done.stderr


def test_a_slow_reader_holds_the_command_back_and_a_closed_one_ends_it(cordon):
    script = "head -c 50000000 /dev/zero; touch finished"
    process = cordon.start("run", "--", "sh", "-ec", script, text=False)
    assert process.stdout.read(1) == b"\0"
    time.sleep(2)
    process.stdout.close()
    assert process.wait(PATIENCE) == 128 + signal.SIGPIPE
    assert cordon.json("ls") == []


@pytest.mark.parametrize(
    ("command", "status", "ended"),
    [
        (["sh", "-c", "kill -9 $$"], 137, "signal"),
        (["./README.md"], 126, "exit"),
        (["no-such-program"], 127, "exit"),
    ],
)
def test_exit_status_and_result(cordon, command, status, ended):
    path = cordon.root / "result.json"
    done = cordon("run", "--name", "one", "--result", path, "--", *command, status=status)
    result = json.loads(path.read_text())
    assert done.stdout == ""
    assert (result["name"], result["ended"], result["status"]) == ("one", ended, status)
    assert result["accelerator"] in ("kvm", "tcg") and result["tokens"] == 0


def test_a_script_with_no_first_line_goes_to_the_shell(cordon):
    cordon.write({"plain": 'echo "$2/$1"\n'})
    (cordon.project / "plain").chmod(0o755)
    assert cordon("run", "--", "./plain", "a b", "$c").stdout == "$c/a b\n"


def test_signals_reach_the_command_and_its_work_is_kept(cordon):
    script = "trap 'echo usr1' USR1; trap 'touch saved; exit 7' TERM; echo up"
    process = cordon.start("run", "--", "sh", "-c", script + "; while :; do sleep 0.2; done")
    assert process.stdout.readline() == "up\n"
    process.send_signal(signal.SIGUSR1)
    assert process.stdout.readline() == "usr1\n"
    process.terminate()
    assert process.wait(PATIENCE) == 7
    assert "saved" in cordon("diff").stdout


def test_output_that_cannot_be_written_is_an_error(cordon):
    with open("/dev/full", "w") as full:
        assert "No space left" in cordon.sh("echo lost", stdout=full, status=125).stderr


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--alow", "x"], "--alow"),
        (["--memory", "900T"], "memory"),
        (["--memory", "1K"], "memory"),
        (["--disk", "lots"], "--disk"),
        (["--cpus", "100000"], "cpus"),
        (["--timeout", "soon"], "--timeout"),
        (["--name", "../up"], "../up"),
        (["--image", "absent"], "absent"),
        (["--result", "/absent/result.json"], "/absent"),
    ],
)
def test_bad_input_gets_one_line(cordon, flags, named):
    before = snapshot(cordon.project, git=True)
    done = cordon("run", *flags, "--", "touch", "made", status=125)
    assert len(done.stderr.splitlines()) == 1 and named in done.stderr
    assert snapshot(cordon.project, git=True) == before
    assert not list(cordon.workspaces.glob("*"))


def test_a_name_is_taken_until_its_changes_are_dealt_with(cordon):
    cordon.sh("touch new", "--name", "job")
    assert "taken" in cordon.sh("true", "--name", "job", status=125).stderr
    assert "--yes" in cordon("rm", "job", status=125).stderr
    cordon("discard", "job")
    done = cordon.sh("touch other", "--name", "job", "--apply", "--result", "/dev/stdout")
    assert json.loads(done.stdout)["exit_status"] == 0
    assert sorted(os.listdir(cordon.project)) == [".git", "README.md", "other"]


def test_eight_workspaces_start_at_once(cordon):
    script = "hostname; cat /proc/sys/kernel/random/uuid; read line"
    runs = [cordon.start("run", "--", "sh", "-c", script, stdin=-1) for _ in range(8)]
    names, randoms = ({run.stdout.readline().strip() for run in runs} for _ in range(2))
    assert {each["name"] for each in cordon.json("ls") if each["state"] == "running"} == names
    assert len(names) == len(randoms) == 8
    for run in runs:
        run.communicate("go\n", timeout=PATIENCE)
        assert run.returncode == 0


@pytest.mark.slow
def test_a_timeout_ends_a_stubborn_command_and_keeps_its_work(cordon):
    path = cordon.root / "result.json"
    script = "trap '' TERM; echo work > done; sleep 1000"
    done = cordon.sh(script, "--timeout", "15s", "--result", path, status=124)
    assert "timed out" in done.stderr
    assert json.loads(path.read_text())["ended"] == "timeout"
    assert "+work" in cordon("diff").stdout
