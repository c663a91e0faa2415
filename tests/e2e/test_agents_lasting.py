"""Agents that outlive a terminal, and conversations. A shell script takes the agent's place."""

import json
import os
import signal
from pathlib import Path

import pytest
from harness import descendants, wait_for
from terminal import Terminal

PROFILE = """
start: eval "$1"
history: [.tool/*.jsonl]
continue: [-c]
resume: [-r]
host-commands: [mcp add]
"""
COUNTER = r"""
printf '\033[?2004h'; echo up; n=0
while read by; do n=$((n + by)); echo $n > total; echo total=$n; done; exit 6
"""
SESSION = "0f8fad5b-d9cb-469f-a165-70867728950e"


@pytest.fixture(autouse=True)
def profile(cordon):
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/tool.yaml").write_text(PROFILE)


def add(terminal, number, total):
    wait_for(terminal.is_raw, "raw mode")
    terminal.type(b"%d\r" % number)
    terminal.expect(b"total=%d" % total)


def test_a_detached_agent_outlives_its_terminals(cordon):
    result = cordon.root / "result.json"
    assert "no run of this project is detached" in cordon("attach", status=125).stderr
    done = cordon("tool", "--detach", "--name", "job", "--result", result, COUNTER)
    assert done.stdout == "job\n" and "cordon attach job" in done.stderr
    assert "cordon attach job" in cordon("tool", "--continue", "true", status=125).stderr
    cordon("exec", "job", "--", "true")

    first = Terminal(cordon, "attach")
    first.expect(b"up")
    add(first, 1, 1)
    assert first.hang_up() == 0

    second = Terminal(cordon, "attach", "job")
    second.expect(b"\x1b[?2004h")
    add(second, 2, 3)
    third = Terminal(cordon, "attach", "job")
    assert second.wait() == 0 and second.restored() and b"another terminal" in second.output
    add(third, 3, 6)
    third.type(b"\x10\x11")
    assert third.wait() == 0 and third.restored() and not result.exists()

    last = Terminal(cordon, "attach")
    wait_for(last.is_raw, "raw mode")
    last.type(b"\x04\x04")
    last.expect(b"Apply?")
    last.type(b"y\r")
    assert last.wait() == 6
    assert cordon.read("total") == "6\n"
    assert json.loads(result.read_text())["status"] == 6


def test_ctrl_z_gives_the_shell_and_the_menu_detaches(cordon):
    script = "echo up; read a; echo got-$a; until [ -e ~/go ]; do sleep .1; done;"
    script += "echo work > file; echo the answer; exit 3"
    program, cordon.program = cordon.program, "/bin/bash"
    terminal = Terminal(cordon, "--norc", "-i", env={"PS1": "host$ ", "SCRIPT": script})
    cordon.program = program
    terminal.type(f'{program} tool --name job "$SCRIPT"\r'.encode())
    terminal.expect(b"up\r\n")
    terminal.type(b"\x1a")
    terminal.expect(b"Stopped")
    terminal.expect(b"host$ ")
    stopped = "grep -ls '^State:.T' /proc/[0-9]*/status"
    wait_for(lambda: cordon("exec", "job", "--", "sh", "-c", stopped, status=None).stdout, "a stop")
    terminal.type(b"fg\r")
    wait_for(terminal.is_raw, "raw mode")
    terminal.type(b"on\r")
    terminal.expect(b"got-on")
    terminal.type(b"\x1d")
    terminal.expect(b"cordon> ")
    terminal.type(b"d\r")
    terminal.expect(b"host$ ")
    terminal.hang_up()

    cordon("exec", "job", "--", "sh", "-c", "touch ~/go", status=None)
    wait_for((cordon.workspaces / "job/output").exists, "the end")
    shown = cordon("attach", status=3).stdout
    assert "the answer" in shown and "job closed. 1 file" in shown
    assert "+work" in cordon("diff").stdout


@pytest.mark.slow
def test_a_detached_run_keeps_its_settings_and_its_work(cordon):
    idle = "echo $0 > file; echo up; sleep 1000"
    cordon("tool", "--detach", "--name", "late", "--timeout", "20s", "--live", idle)
    wait_for((cordon.project / "file").exists, "a live edit")
    wait_for((cordon.workspaces / "late/output").exists, "the time-out")
    cordon("attach", "late", status=124)

    cordon("tool", "--detach", "--name", "killed", "echo work > other; sync; echo up; sleep 1000")
    terminal = Terminal(cordon, "attach", "killed")
    terminal.expect(b"up")
    os.kill(next(iter(descendants(terminal.process.pid))), signal.SIGKILL)
    wait_for(lambda: "interrupted" in cordon("ls").stdout, "the machine to end")
    assert "+work" in cordon("diff", "killed").stdout


@pytest.mark.slow
def test_an_attach_that_gives_up_harms_nothing_and_a_failure_is_its_status(cordon):
    cordon("tool", "--detach", "--apply", "--name", "job", f"echo theirs > README.md; {COUNTER}")
    first = Terminal(cordon, "attach")
    add(first, 1, 1)
    first.type(b"\x1d")
    first.expect(b"cordon> ")
    second = Terminal(cordon, "attach")
    sockets = Path(f"/proc/{second.process.pid}/fd")
    wait_for(lambda: any(fd.is_socket() for fd in sockets.iterdir()), "its knock")
    second.type(b"\x03")
    assert second.wait() == -signal.SIGINT
    first.type(b"d\r")
    assert first.wait() == 0 and b"goes on in the background" in first.output

    cordon.write({"README.md": "mine\n"})
    cordon("exec", "job", "--", "sh", "-c", "kill -TERM -1", status=None)
    wait_for((cordon.workspaces / "job/output").exists, "the end")
    assert "README.md" in cordon("attach", status=125).stdout


def test_conversations_are_listed_and_resumed(cordon):
    def talk(name, file, *turns, before=""):
        lines = "".join(json.dumps(turn) + "\n" for turn in turns)
        script = f"mkdir ~/.tool; cd ~/.tool; {before} cat > {file}.jsonl"
        cordon("tool", "--name", name, script, input=lines)

    assert "no conversation" in cordon("tool", "--resume", status=125).stderr
    context = {"role": "user", "content": [{"text": "<context>x</context>"}]}
    talk("older", "one", context, {"type": "user", "message": {"content": "Fix \x1b[2J it\nnow"}})
    cleared = f"""echo '{{"role": "user", "content": "Plan"}}' > {SESSION}.jsonl; touch -d 2020-01-01 *;"""
    turn = {"payload": {"role": "user", "content": [{"text": "Add tests"}]}}
    talk("newer", "other", turn, before=cleared)

    listed = cordon.json("conversations")
    assert [(each["id"], each["title"]) for each in listed] == [
        ("newer", "Add tests"),
        ("older", "Fix \x1b[2J it"),
        (SESSION, "Plan"),
    ]
    assert "\x1b" not in cordon("conversations").stdout
    assert cordon.json("conversations", "claude") == []
    assert "Add tests" in cordon("tool", "--resume", status=125).stderr
    assert "no conversation" in cordon("tool", "--resume=nowhere", status=125).stderr
    assert "not both" in cordon("tool", "--resume=older", "--continue", status=125).stderr

    look = 'echo "[$CORDON_SESSION]" $# $(ls ~/.tool)'
    cleared = f"[{SESSION}] 1 {SESSION}.jsonl other.jsonl"
    assert cordon("tool", "-r", SESSION, look).stdout == f"{cleared}\n"
    for number, seen in ((b"3", cleared), (b"2", "[] 1 one.jsonl")):
        terminal = Terminal(cordon, "tool", "--resume", "--", look)
        terminal.expect(b"Resume which?")
        terminal.type(number + b"\r")
        terminal.expect(seen.encode())
        assert terminal.wait() == 0
    assert cordon("tool", "-c", look, "--", "-r").stdout == "[] 2 one.jsonl\n"


def test_a_subcommand_whose_effect_would_be_lost_names_the_way(cordon):
    assert "`command tool mcp add`" in cordon("tool", "mcp", "add", "x", status=125).stderr
