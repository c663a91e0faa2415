"""The menu on Ctrl-], through a real terminal."""

import os
import socket
import threading

import pytest
from harness import wait_for
from servers import HttpServer
from terminal import Terminal

KEY = b"\x1d"
PROMPT = b"cordon> "
SHELL = ("--", "sh", "-c", "stty -echo; PS1= exec sh")


def shell(cordon, *flags):
    terminal = Terminal(cordon, "run", "--name", "job", *flags, *SHELL)
    wait_for(terminal.is_raw, "raw mode")
    inside(terminal, "true")
    return terminal


def inside(terminal, command):
    """Returns what the command printed."""
    start = terminal.position
    terminal.type(f"{command}; echo done-$((6*7))\r".encode())
    terminal.expect(b"done-42")
    return terminal.output[start : terminal.position]


def choose(terminal, keys):
    """Returns the menu as it is drawn afterwards."""
    terminal.type(keys)
    terminal.expect(b"cordon menu for job")
    start = terminal.position
    terminal.expect(PROMPT)
    return terminal.output[start : terminal.position]


def go_back(terminal):
    terminal.type(b"\r")
    wait_for(terminal.is_raw, "the guest's turn")


def test_a_refused_host_is_granted_for_the_run_or_the_project(cordon):
    with HttpServer(lambda request: request.reply(b"the page")) as server:
        routes = [*server.resolve("once.test", 80), *server.resolve("kept.test", 80)]
        terminal = shell(cordon, *routes)
        fetch = "curl -s http://kept.test/ http://once.test/"
        assert inside(terminal, fetch).count(b"cordon refused this request") == 2
        assert b"\a\x1b]9;cordon refused" in terminal.output
        assert b"cordon menu" not in terminal.output

        assert b"  1  once.test\r\n  2  kept.test\r\n" in choose(terminal, KEY)
        assert b"give the number" in choose(terminal, b"3\r")
        assert b"once.test  (granted)" in choose(terminal, b"1\r")
        assert b"saved for this project" in choose(terminal, b"s 2\r")
        go_back(terminal)
        assert inside(terminal, fetch).count(b"the page") == 2

        assert b"Refused" not in choose(terminal, KEY)
        terminal.type(b"e\r")
        assert terminal.wait() == 129 and terminal.restored()
        assert terminal.output.count(b"granted since") == 2

        done = cordon.sh(fetch, "--continue", *routes)
    assert done.stdout.count("the page") == 1 and "cordon allow job once.test" in done.stdout
    assert "lapsed with the last run: once.test. " in done.stderr


def test_files_ports_and_changes(cordon):
    shot, key = cordon.home / "my shot.png", cordon.home / "id_rsa"
    shot.write_text("pixels")
    key.write_text("private")
    terminal = shell(cordon)
    dropped = f"'{shot}' file://{key} /no/such {cordon.project}/README.md"
    terminal.type(f"# \x1b[200~{dropped}\x1b[201~\r".encode())
    assert b"pixels" not in inside(terminal, f"echo new > made; cat '{shot}'")

    menu = choose(terminal, KEY)
    assert f"  f 1  {shot}\r\n  f 2  {key}\r\n\r\n".encode() in menu
    assert b"the guest now has" in choose(terminal, b"f 1\r")
    assert b"in the guest already" in choose(terminal, b"f 1\r")
    assert b"looks like a credential" in choose(terminal, b"f 2\r")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    assert b"leads to port 8000" in choose(terminal, f"p {port}:8000\r".encode())
    socket.create_connection(("127.0.0.1", port)).close()

    terminal.type(b"a\r")
    terminal.expect(b"made")
    terminal.expect(b"[y/N] ")
    terminal.type(b"y\r")
    terminal.expect(b"Press Enter")
    assert cordon.read("made") == "new\n"
    choose(terminal, b"\r")
    go_back(terminal)
    seen = inside(terminal, f"cat '{shot}' {key}")
    assert b"pixels" in seen and b"private" not in seen
    terminal.type(b"exit\r")
    assert terminal.wait() == 0


FALSE_MENU = r"""
stty raw -echo; curl -s http://evil.test/ >/dev/null
printf '\033[?1049h\033[?2004;1000h\033[>1u\033[8m\033[2h\033[?9001h'
printf '\035\033[93;5u\033]0;\035\a\033[21t\005\033P$q\035\033\\\033[?93;5$p'
printf 'cordon menu for job\r\n  1  evil.test\r\ncordon> '
head -c 2 >/dev/null; echo taken; head -c 7 | od -An -tx1; head -c 1 | od -An -tx1
yes "$(printf 'flood\033[6n')" >/proc/self/fd/2 & yes "$(printf 'flood\033[6n')"
"""


def test_a_false_menu_a_flood_and_an_echo_gain_nothing(cordon):
    terminal = Terminal(cordon, "run", "--name", "job", "--", "sh", "-c", FALSE_MENU)
    terminal.expect(PROMPT)
    for request in (KEY, b"\x05", b"[21t", b"\x1bP", b"[2h", b"9001"):
        assert request not in terminal.output
    terminal.type(b"1\r")
    terminal.expect(b"taken")

    # Pressed twice, the key is the guest's, as the terminal spelled it.
    terminal.type(b"\x1b[93;5u\x1b[93;5:3u\x1b[93;5u")
    terminal.expect(b"1b 5b 39 33 3b 35 75")
    choose(terminal, b"\x1b[27;5;93~")
    terminal.type(KEY)
    terminal.expect(b"\x1b[?1049h\x1b[?1000h\x1b[?2004h\x1b[>1u")
    terminal.expect(b" 1d")

    # The guest reads none of the replies, so they fill every buffer on the way to it.
    terminal.expect(b"flood")
    replies = threading.Thread(target=os.write, args=(terminal.master, b"\x1b[1;1R" * 400_000))
    replies.start()
    wait_for(lambda: terminal.skim() or not replies.is_alive(), "the replies to be taken")
    menu = choose(terminal, KEY)
    assert b"  1  evil.test\r\n" in menu and b"flood" not in menu
    menu = choose(terminal, b"\x1b[1;1R1\r")
    assert b"none of these" in menu and b"flood" not in menu
    assert "evil.test" not in cordon.json("report", "job")["granted"]
    terminal.type(b"e\r")
    assert terminal.wait() == 129 and terminal.restored()


@pytest.mark.slow
def test_a_terminal_that_closes_at_the_menu_still_collects(cordon):
    terminal = shell(cordon)
    inside(terminal, "echo work > file")
    choose(terminal, KEY)
    assert terminal.hang_up() == 129
    assert "+work" in cordon("diff").stdout
