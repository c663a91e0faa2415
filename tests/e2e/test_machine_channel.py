"""cordon-channel may die, or lie, and the work and the terminal are still the user's."""

import os
import signal
import struct
from pathlib import Path

import pytest
from harness import alive, descendants, holder_of, wait_for
from standin import StandIns
from terminal import Terminal

WORK = "echo kept > work; sync; echo working; read line"
FRAMES_LINE, MONITOR_LINE = 3, 4
READY, CONNECT, FAILURE, ENDING = 1, 3, 5, 9

# The real program serves, and a child of it sends one more packet when the test says so.
LIAR = """
    import time
    parent = os.getpid()
    if sys.argv[1] != {job!r} or os.fork() != 0:
        become_real()
    while os.getppid() == parent and not os.path.exists({cue!r}):
        time.sleep(0.05)
    send({packet!r}, line={line})
"""


def report(kind, stream=0, number=0, text=b""):
    return struct.pack("3I", kind, stream, number) + text


def lie(cordon, job, line, packet):
    cue = cordon.home / "cue"
    script = LIAR.format(job=job, cue=str(cue), packet=packet, line=line)
    StandIns(cordon).replace("cordon-channel", script)
    return cue


def channels(pid, job):
    found = [each for each, name in descendants(pid).items() if name == "cordon-channel"]
    return [each for each in found if job.encode() in Path(f"/proc/{each}/cmdline").read_bytes()]


def assert_work_is_kept(cordon):
    cordon("apply")
    assert cordon.read("work") == "kept\n"


@pytest.mark.parametrize(
    ("line", "packet", "cause"),
    [
        (FRAMES_LINE, report(READY), "malformed"),
        (FRAMES_LINE, report(CONNECT, 2, 80, b"a" * 5000), "malformed"),
        (FRAMES_LINE, report(FAILURE, text=b"\x1b]52;c;aGk=\a"), r"\x1b]52"),
        (MONITOR_LINE, report(ENDING, number=1000), "malformed"),
    ],
    ids=["out-of-phase", "overlong", "escapes", "no-such-ending"],
)
def test_a_lie_ends_the_run_and_keeps_the_work(cordon, line, packet, cause):
    cue = lie(cordon, "machine", line, packet)
    process = cordon.start("run", "--", "sh", "-c", WORK, stdin=-1)
    assert process.stdout.readline() == "working\n"
    cue.touch()
    assert process.wait() == 125
    said = process.stderr.read()
    assert cause in said and "\x1b" not in said
    cue.unlink()
    assert_work_is_kept(cordon)


def test_a_lasting_workspace_outlives_its_channel_on_disk(cordon):
    cordon("create", "w")
    process = cordon.start("exec", "w", "--", "sh", "-c", WORK, stdin=-1)
    assert process.stdout.readline() == "working\n"
    processes = descendants(holder_of(cordon.workspaces / "w/lock"))
    os.kill(next(p for p, name in processes.items() if name == "cordon-channel"), signal.SIGKILL)
    assert process.wait() == 125
    assert "cordon-channel ended unexpectedly" in process.stderr.read()
    wait_for(lambda: not alive(processes), "the machine to end")
    cordon("start", "w")
    assert cordon("exec", "w", "--", "cat", "work").stdout == "kept\n"


@pytest.mark.parametrize("how", ["killed", "lying"])
def test_the_terminal_is_restored_when_its_filter_fails(cordon, how):
    cue = lie(cordon, "terminal", 3, b"\xff\xff\xff") if how == "lying" else None
    terminal = Terminal(cordon, "run", "--", "sh", "-c", r"printf '\033[?1049h';" + WORK)
    terminal.expect(b"working")
    processes = descendants(terminal.process.pid)
    if cue:
        cue.touch()
    else:
        for pid in channels(terminal.process.pid, "terminal"):
            os.kill(pid, signal.SIGKILL)
    terminal.expect(b"\x1b[?1049l")
    terminal.expect(b"filters the terminal")
    assert terminal.wait() == 125
    assert terminal.restored()
    wait_for(lambda: not alive(processes), "every process to end")
    assert_work_is_kept(cordon)


def test_a_channel_holds_no_file_and_no_secret(cordon):
    terminal = Terminal(cordon, "run", "--", "sh", "-c", "echo working; read line", stderr=-1)
    terminal.expect(b"working")
    (machine,) = channels(terminal.process.pid, "machine")
    (output,) = channels(terminal.process.pid, "terminal")
    for pid in (machine, output):
        proc = Path(f"/proc/{pid}")
        assert "Seccomp:\t2" in (proc / "status").read_text()
        assert (proc / "environ").read_bytes() == b""
        paths = {os.readlink(link) for link in (proc / "fd").iterdir()}
        own = {"/dev/null"} | ({os.ttyname(terminal.slave)} if pid == output else set())
        assert {path for path in paths if path.startswith("/")} == own
    terminal.type(b"\r")
    assert terminal.wait() == 0
