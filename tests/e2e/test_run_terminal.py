"""cordon run on a terminal."""

import os
import signal

from harness import alive, descendants, wait_for
from terminal import Terminal

IDLE = "; while :; do sleep 0.2; done"


def test_size_and_keys_reach_the_command(cordon):
    script = (
        "trap 'stty size' WINCH; trap 'echo got-int' INT; trap 'echo got-tstp; exit 5' TSTP;"
        "echo $TERM $(stty size)" + IDLE
    )
    terminal = Terminal(cordon, "run", "--", "sh", "-c", script, env={"TERM": "exotic"})
    terminal.expect(b"xterm-256color 40 120")
    assert not terminal.restored()
    terminal.resize(50, 160)
    terminal.expect(b"50 160")
    terminal.type(b"\x03")
    terminal.expect(b"got-int")
    terminal.type(b"\x1a")
    terminal.expect(b"got-tstp")
    assert terminal.wait() == 5
    assert terminal.restored()


def test_no_command_gives_a_shell_with_job_control(cordon):
    terminal = Terminal(cordon, "run")
    terminal.expect(b"$ ")
    terminal.type(b"sh -c 'echo $((6*7))th; exec sleep 1000'\r")
    terminal.expect(b"42th")
    terminal.type(b"\x1a")
    terminal.expect(b"Stopped")
    terminal.type(b"kill -9 %1; wait; exec sh -c 'exit 4'\r")
    assert terminal.wait() == 4


def test_redirected_stderr_stays_separate(cordon):
    script = "test -t 0 && test -t 1 && echo out && echo err >&2"
    terminal = Terminal(cordon, "run", "--", "sh", "-c", script, stderr=-1)
    assert terminal.wait() == 0
    assert terminal.output == b"out\r\n"
    assert "err" in terminal.process.stderr.read().splitlines()


def test_the_guest_reaches_neither_the_clipboard_nor_the_closing_question(cordon):
    script = r"""
        touch planted; printf '\033]52;c;aGk=\a\033]1337;File=:aGk=\a\033[21t'
        printf '\033[?1049h\033[31mshown\033[6n'; read line
    """
    terminal = Terminal(cordon, "run", "--", "sh", "-c", script)
    terminal.expect(b"\x1b[31mshown\x1b[6n")
    terminal.type(b"\ry\r")
    terminal.expect(b"\x1b[?1049l")
    terminal.expect(b"Apply?")
    terminal.type(b"k\r")
    assert terminal.wait() == 0
    assert b"aGk=" not in terminal.output and b"[21t" not in terminal.output
    assert not (cordon.project / "planted").exists()
    assert terminal.restored()


def test_a_closed_terminal_still_collects(cordon):
    terminal = Terminal(cordon, "run", "--", "sh", "-c", "echo work > done; echo up" + IDLE)
    terminal.expect(b"up\r\n")
    assert terminal.hang_up() == 128 + signal.SIGHUP
    assert cordon.json("ls")[0]["state"] == "closed"
    assert "+work" in cordon("diff").stdout


def test_the_terminal_is_restored_after_kill_9(cordon):
    # The shell stands in for the user's, which outlives cordon and keeps the terminal open.
    program, cordon.program = cordon.program, "/bin/sh"
    script = f"{program} run -- sh -c 'echo up{IDLE}'; exec sleep 1000"
    terminal = Terminal(cordon, "-c", script)
    cordon.program = program
    terminal.expect(b"up\r\n")
    processes = list(descendants(terminal.process.pid))[1:]
    assert not terminal.restored()
    os.kill(processes[0], signal.SIGKILL)
    wait_for(terminal.restored, "the terminal's settings")
    wait_for(lambda: not alive(processes), "every process to end")
