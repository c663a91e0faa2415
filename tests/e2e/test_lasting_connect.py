"""Reaching a running workspace: sync, cp, ports and ssh."""

import socket
import subprocess

import pytest
from harness import wait_for
from terminal import Terminal

LINES = "".join(f"{number}\n" for number in range(20))
ECHO_SERVER = """
import socket
server = socket.create_server(("127.0.0.1", 3000))
print("up", flush=True)
while True:
    with server.accept()[0] as client:
        client.sendall(b"echo " + client.makefile("rb").read())
"""


def inside(cordon, script):
    return cordon("exec", "work", "--", "sh", "-ec", script).stdout


def test_sync_merges_and_withholds(cordon):
    cordon.commit({"both": LINES, "clash": "", "gone": "", "swap/old": "", ".gitignore": "*.o\n"})
    cordon("create", "work", "--hide", "private")
    inside(cordon, "sed -i s/^0$/guest/ both; echo guest | tee clash own; mkdir dir; >dir/own")
    inside(cordon, "touch swap/old")  # once it is deleted, it no longer stands in the way
    cordon.git("rm", "-rq", "gone", "swap")
    cordon.write({"both": LINES.replace("19", "host"), "swap": "file\n", "new/deep": "new\n"})
    cordon.write(dict.fromkeys(["clash", "own/x", "dir", ".env", "a.o", "private"], "host\n"))
    (cordon.project / "link").symlink_to("new/deep")

    synced = cordon.json("sync", "work", status=1)
    assert any(".env" in notice for notice in synced.pop("notices"))
    assert synced == {
        "updated": ["gone", "link", "new/deep", "swap", "swap/old"],
        "merged": ["both"],
        "conflicts": ["clash", "dir", "own/x"],
        "sent": [],
        "refused": None,
        "received": [],
        "held": [],
        "approved": [],
    }
    seen = inside(cordon, "head -1 both; tail -1 both; cat clash own swap link; ls -A")
    assert seen.split() == [
        *("guest", "host", "guest", "guest", "file", "new"),
        *(".git", ".gitignore", "README.md", "both", "clash", "dir", "link", "new", "own", "swap"),
    ]
    # Only the guest's own work comes back, and only through apply.
    patch = cordon("diff", "work").stdout
    assert "+guest" in patch and "host" not in patch and "new/deep" not in patch
    assert cordon.read("both").startswith("0\n")


def test_sync_watch_follows_new_folders_until_the_workspace_ends(cordon):
    cordon("create", "work")
    watch = cordon.start("sync", "work", "--watch")
    assert "up to date" in watch.stderr.readline()
    for text in ("one", "two"):
        cordon.write({"a/b/c": text})
        wait_for(lambda text=text: inside(cordon, "cat a/b/c || :") == text, "the edit to arrive")
    cordon("rm", "--yes", "work")
    watch.wait(timeout=200)


def test_cp_both_ways(cordon):
    cordon("create", "work", "--hide", "kit/private", "--hide", cordon.project / "kit/b")
    cordon.write({".gitignore": "*.log\nbuilt/\n", "kit/x.log": "", "kit/b": "", "built/c": ""})
    cordon.write({".env": "mine", "kit/a": "a\n", "kit/id_rsa": "key", "kit/private": "x"})
    cordon("cp", "kit", "work:/tmp")
    cordon("cp", "built", "work:/tmp")
    cordon("cp", ".env", "work:/tmp/kit/renamed")
    assert inside(cordon, "ls /tmp/kit; cat /tmp/kit/* /tmp/built/c") == "a\nrenamed\na\nmine"

    inside(
        cordon,
        "cd /tmp; mkdir -p out/.vscode out/.git out/sub; echo x > out/sub/run; chmod 4755 out/sub/run\n"
        "echo {} > out/.vscode/tasks.json; >out/.git/config; ln -s /etc out/etc; mkfifo out/pipe",
    )
    out = cordon.project / "out"
    said = cordon("cp", "work:/tmp/out", ".", status=1).stderr
    assert "out/.vscode/tasks.json" in said and "out/etc" in said
    assert [path.name for path in out.iterdir()] == ["sub"]
    assert (out / "sub/run").stat().st_mode & 0o7100 == 0o100
    cordon("cp", "work:/tmp/out/.vscode", "out/", "--approve", "out/.vscode")
    assert cordon.read("out/.vscode/tasks.json") == "{}\n"

    inside(cordon, f"mkdir -p /tmp/{'d/' * 135} && touch /tmp/{'d/' * 135}file")
    assert "nested too deeply" in cordon("cp", "work:/tmp/d", ".", status=1).stderr

    cordon("cp", "work:README.md", cordon.home / "copy")
    assert (cordon.home / "copy").read_text() == "hello\n"
    for refused in (".env", ".git/config", "kit/private"):
        cordon("cp", "work:README.md", refused, status=125)
    above = f"/tmp/above/{cordon.root.name}"
    inside(cordon, f"mkdir -p {above}/project/kit; echo y > {above}/project/kit/private")
    assert "is hidden" in cordon("cp", f"work:{above}", cordon.root.parent, status=125).stderr
    assert (cordon.read(".env"), cordon.read("kit/private")) == ("mine", "x")
    cordon("cp", "work:README.md", "kit/private", "--approve", "kit/private")
    assert cordon.read("kit/private") == "hello\n"
    assert "does not exist" in cordon("cp", "work:missing", ".", status=125).stderr
    # A link that is already on the host is not written through.
    (cordon.root / "elsewhere/out").mkdir(parents=True)
    (cordon.root / "elsewhere/out/sub").symlink_to(cordon.home)
    cordon("cp", "work:/tmp/out", cordon.root / "elsewhere", status=1)
    assert not (cordon.home / "run").exists()
    # Nor does a link of the project's decide what a path means.
    (cordon.project / "docs").symlink_to(cordon.home)
    for words in (["docs/copy", "work:"], ["work:README.md", "docs"], ["work:README.md", "docs/x"]):
        assert "docs is a link" in cordon("cp", *words, status=125).stderr


def ask(port, data, address="127.0.0.1"):
    with socket.create_connection((address, port), timeout=200) as client:
        client.sendall(data)
        client.shutdown(socket.SHUT_WR)
        return client.makefile("rb").read()


def test_a_guest_server_is_on_the_hosts_loopback_only(cordon):
    # Below the range that the kernel hands out, so nothing else in the test run takes them.
    first, second = 23001, 23002
    flags = ("--name", "work", "-p", f"{first}:3000")
    run = cordon.start("run", *flags, "--", "python3", "-S", "-c", ECHO_SERVER)
    assert run.stdout.readline() == "up\n"
    assert ask(first, b"x" * 1000000) == b"echo " + b"x" * 1000000
    with pytest.raises(ConnectionRefusedError):
        ask(first, b"", "127.0.0.2")

    with socket.create_server(("127.0.0.1", second)):
        for words in (["port", "work", f"{second}:3000"], ["run", "-p", str(second), "--", "true"]):
            assert f"127.0.0.1:{second}: Address already" in cordon(*words, status=125).stderr
    cordon("port", "work", f"{second}:3000")
    assert ask(second, b"hi") == b"echo hi"
    cordon("port", "work", str(first), "--remove")
    assert cordon.json("port", "work") == [{"host": second, "guest": 3000}]
    with pytest.raises(ConnectionRefusedError):
        ask(first, b"")


def test_openssh_runs_a_command_and_copies_a_file(cordon):
    cordon("create", "work", "-e", "GREETING=it's me")
    done = cordon("ssh", "work", "--", 'echo "$GREETING $USER $PWD"; exit 3', status=3)
    assert done.stdout == f"it's me user {cordon.project}\n"

    terminal = Terminal(cordon, "ssh", "work")
    terminal.expect(b"$ ")
    terminal.type(rb"printf '\033]52;c;aG''k=\a\033[31m'; stty size; exit 4" + b"\r")
    terminal.expect(b"\x1b[31m40 120")
    assert terminal.wait() == 4 and terminal.restored()
    assert b"aGk=" not in terminal.output

    terminal = Terminal(cordon, "ssh", "work", "--", r"printf '\033[?1049hup'; sleep 1000")
    terminal.expect(b"up")
    terminal.process.terminate()
    assert terminal.wait() > 0 and b"\x1b[?1049l" in terminal.output

    config = cordon.home / "config"
    config.write_text(cordon("ssh", "work", "--config").stdout)
    (cordon.home / "file").write_text("copied")

    def client(program, *words):
        options = {"env": {"PATH": "/usr/bin:/bin"}, "stdin": subprocess.DEVNULL, "timeout": 250}
        return subprocess.run([program, "-F", config, *words], capture_output=True, **options)

    assert client("scp", cordon.home / "file", "cordon-work:").returncode == 0
    assert inside(cordon, "cat file") == "copied"
    back = client("ssh", "-oExitOnForwardFailure=yes", "-R2222:localhost:9", "cordon-work", "true")
    assert b"forwarding failed" in back.stderr
    settings = client("ssh", "-G", "cordon-work").stdout
    assert b"forwardagent no" in settings and b"pubkeyauthentication false" in settings


def write_entry(cordon):
    config = cordon.home / "config"
    # A final Match, as Fedora has, makes ssh read everything twice.
    config.write_text(cordon("ssh", "work", "--config").stdout + "Match final all\n")
    return config


def test_the_users_own_ssh_gets_a_filtered_terminal_and_lends_nothing(cordon):
    cordon("create", "work")
    config = write_entry(cordon)
    entry = config.read_text()
    attack = r"printf '\033]52;c;aG''k=\a\033[31m'"

    def ssh(*words, **options):
        return Terminal(cordon, "-F", config, *words, executable="/usr/bin/ssh", **options)

    first = ssh("cordon-work")
    second = ssh("cordon-work", f"{attack} >&2; exit 5", stdout=subprocess.DEVNULL)
    first.expect(b"$ ")
    first.type(f"{attack}; stty size; exit 4\r".encode())
    first.expect(b"stty size")
    first.expect(b"\x1b[31m40 120")
    assert first.wait() == 4 and first.restored()
    assert second.wait() == 5 and b"\x1b[31m" in second.output
    assert b"aGk=" not in first.output + second.output

    copy = Terminal(cordon, "-F", config, config, "cordon-work:/tmp/", executable="/usr/bin/scp")
    assert copy.wait() == 0 and inside(cordon, "cat /tmp/config") == entry
    closed = ssh("-W", "localhost:9", "cordon-work")
    closed.wait()
    assert b"stdio forwarding failed" in closed.output and b"mux" not in closed.output

    for text, said in [
        (entry[entry.index("Host ") :], b"unfiltered"),
        (entry + "RemoteForward 2222 localhost:9\n", b"remote port forwarding"),
        ("ForwardAgent yes\n" + entry, b"agent forwarding"),
        (entry.replace("ControlMaster no", "ControlMaster auto"), b"ControlMaster"),
        (entry + "SendEnv LANG MY_*\n", b"$MY_KEY"),
    ]:
        config.write_text(text)
        refused = ssh("cordon-work", "touch reached", env={"MY_KEY": "private"})
        assert refused.wait() == 255 and said in refused.output
    assert inside(cordon, "ls") == "README.md\n"


@pytest.mark.parametrize("own", [False, True])
def test_ssh_is_suspended_and_resumed_as_one_job(cordon, own):
    cordon("create", "work")
    command = f"ssh -F {write_entry(cordon)} cordon-work" if own else f"{cordon.program} ssh work"
    shell = Terminal(cordon, "--norc", "-i", executable="/bin/bash")
    shell.type(f"{command}\recho in-$USER\r".encode())
    shell.expect(b"in-user")
    shell.type(b"\r~\x1a")
    shell.expect(b"Stopped")
    shell.expect(b"$ ")
    shell.type(b"fg; exit\r")
    shell.expect(command[-8:].encode())
    shell.type(b"[ $USER = user ] && exit 7\r")
    assert shell.wait() == 7
