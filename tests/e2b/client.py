"""Uses a server through E2B's Python client, both sync and async."""

import asyncio
import contextlib
import io
import random
import time
import urllib.request

import e2b
from e2b import AsyncSandbox, PtySize, Sandbox, SandboxQuery, SandboxState

NOISE = random.Random(1).randbytes(300_000) + b"\r\n--\r\n"


@contextlib.contextmanager
def raises(kind, words=""):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def listed(**query):
    pages, found = Sandbox.list(SandboxQuery(**query), limit=1), []
    while pages.has_next:
        found += [each.sandbox_id for each in pages.next_items()]
    return found


def commands(sandbox):
    run = sandbox.commands.run
    done = run("echo $USER $PWD $A $B é; echo oops >&2", envs={"B": "own"})
    assert (done.stdout, done.stderr) == ("user /home/user a=1 own é\n", "oops\n")
    assert run("echo $USER $PWD", user="root", shell=["sh", "-c"]).stdout == "root /root\n"
    with raises(e2b.CommandExitException, "code 7"):
        run("test $PWD = /tmp && exit 7", cwd="/tmp")
    with raises(e2b.InvalidArgumentException, "/missing"):
        run("true", cwd="/missing")
    with raises(e2b.SandboxException, "does not support the user"):
        run("true", user="nobody")
    with raises(e2b.TimeoutException):
        run("sleep 999", timeout=1)

    cat = run("cat", background=True, stdin=True, timeout=0)
    cat.send_stdin("one ")
    sandbox.commands.stream_input(cat.pid, iter([b"two ", b"three"]))
    assert cat.pid in [each.pid for each in sandbox.commands.list() if each.args[-1] == "cat"]
    cat.close_stdin()
    assert cat.wait().stdout == "one two three"
    assert not cat.kill()

    sleeper = run("sleep 999", background=True, timeout=0)
    with raises(e2b.InvalidArgumentException, "stdin"):
        sleeper.send_stdin("x")
    assert sleeper.kill()
    with raises(e2b.CommandExitException):
        sleeper.wait()

    shell, screen = sandbox.pty.create(PtySize(rows=10, cols=50), timeout=0), []
    sandbox.pty.resize(shell.pid, PtySize(rows=11, cols=70))
    sandbox.pty.send_stdin(shell.pid, b"stty size; exit\n")
    shell.wait(on_pty=screen.append)
    assert b"11 70" in b"".join(screen)


def files(sandbox):
    files = sandbox.files
    odd = 'a "b" \\ é%.txt'
    written = files.write_files(
        [
            {"path": f"/app/{name}", "data": data}
            for name, data in [("e", ""), (odd, NOISE), ("f", "")]
        ]
    )
    assert [each.name for each in written] == ["e", odd, "f"]
    assert files.read(f"/app/{odd}", format="bytes") == NOISE and files.read("/app/e") == ""
    assert files.write("z", io.BytesIO(NOISE * 3), gzip=True).path == "/home/user/z"
    assert b"".join(files.read("~/z", format="stream")) == NOISE * 3
    assert files.write("m", "x", user="root", metadata={"Kind": "a b"}).metadata == {"kind": "a b"}

    info = files.get_info("/app/e")
    assert (info.owner, info.size, info.mode, info.permissions) == ("user", 0, 0o644, "-rw-r--r--")
    assert files.get_info("/root/m").owner == "root"
    assert files.make_dir("/app/d/d") and not files.make_dir("/app/d")
    assert files.rename("/app/f", "/app/d/f").name == "f" and not files.exists("/app/f")
    assert [each.name for each in files.list("/app", depth=2)] == [odd, "d", "d", "f", "e"]
    with raises(e2b.FileNotFoundException):
        files.read("missing")
    with raises(e2b.InvalidArgumentException):
        files.write("/app", NOISE * 10)
    with urllib.request.urlopen(sandbox.download_url("m", "root", 600)) as response:
        assert response.read() == b"x"

    watcher = files.watch_dir("/app", recursive=True, include_entry=True)
    files.write("/app/d/d/new", "x")
    files.remove("/app/d")
    events = [(each.type.value, each.name) for each in watcher.get_new_events()]
    assert {("create", "d/d/new"), ("write", "d/d/new"), ("remove", "d")} <= set(events), events
    assert watcher.get_new_events() == []
    watcher.stop()


def lifecycle(sandbox):
    waiting = sandbox.commands.run("head -1", background=True, stdin=True, timeout=0)
    assert sandbox.pause() and not sandbox.pause() and not sandbox.is_running()
    assert listed(state=[SandboxState.PAUSED]) == [sandbox.sandbox_id]
    sandbox.connect(timeout=3000)

    [fork] = sandbox.fork(timeout=3000)
    snapshot = sandbox.create_snapshot(name="team/ready")
    assert listed(metadata={"a b&": "100% é"}) == [fork.sandbox_id, sandbox.sandbox_id]
    assert listed(metadata={"a b&": "other"}) == []
    fork.update_network({"deny_out": ["0.0.0.0/0"]})
    assert fork.commands.run("curl -s one.test; true").stdout != "page"
    assert sandbox.commands.run("curl -s one.test").stdout == "page"

    assert sandbox.kill() and not sandbox.kill()
    with raises(e2b.SandboxNotFoundException):
        sandbox.connect()
    with raises(e2b.TimeoutException, "was not found"):
        sandbox.commands.run("true")
    assert [each.names for each in Sandbox.list_snapshots().next_items()] == [["team/ready"]]
    restored = Sandbox.create("team/ready", lifecycle={"on_timeout": "pause", "auto_resume": True})
    assert Sandbox.delete_snapshot(snapshot.snapshot_id)
    restored.set_timeout(0)
    while restored.get_info().state != SandboxState.PAUSED:
        time.sleep(0.1)

    for copy in (fork, restored):
        again = copy.commands.connect(waiting.pid, timeout=0)
        again.send_stdin(copy.sandbox_id + "\n")
        assert again.wait().stdout == copy.sandbox_id + "\n"
    assert restored.commands.run("echo $A").stdout == "a=1\n"
    restored.kill()
    return fork


async def asynchronously(sandbox_id):
    sandbox = await AsyncSandbox.connect(sandbox_id)
    events = asyncio.Queue()
    watcher = await sandbox.files.watch_dir("/app", events.put_nowait, timeout=0)
    await asyncio.gather(*(sandbox.files.write(f"/app/{n}", n) for n in "123"))
    names = set()
    while names != set("123"):
        names.add((await events.get()).name)
    await watcher.stop()
    assert (await sandbox.commands.run("cat /app/[123]")).stdout == "123"

    sleeper = await sandbox.commands.run("sleep 999", background=True, timeout=0)
    await sandbox.kill()
    with raises(e2b.TimeoutException, "killed"):
        await sleeper.wait()


def main():
    with raises(e2b.AuthenticationException):
        Sandbox.create(api_key="e2b_" + "0" * 40)
    with raises(e2b.SandboxException, "does not grant"):
        Sandbox.create(network={"allow_out": ["two.test"]})
    options = {"metadata": {"a b&": "100% é"}, "envs": {"A": "a=1"}, "idempotency_key": "once"}
    sandbox = Sandbox.create(timeout=3000, **options)
    assert Sandbox.create(timeout=3000, **options).sandbox_id == sandbox.sandbox_id
    with raises(e2b.SandboxException, "does not support"):
        sandbox.get_metrics()
    commands(sandbox)
    files(sandbox)
    asyncio.run(asynchronously(lifecycle(sandbox).sandbox_id))


main()
