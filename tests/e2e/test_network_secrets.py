"""Real keys reach their own host, and nothing else: not the guest, not a file, not another host."""

import base64
import errno
import fcntl
import gzip
import json
import mmap
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import descendants, open_memory, scratch_user
from netguest import COMMAND, CURL, PROTOCOLS, Guest, status_of
from servers import Authority, HttpServer

REAL = "sk-dummy-" + os.urandom(12).hex()
FROM_FILE, FROM_COMMAND = "dummy-from-a-file", "github_pat_dummy-from-a-command"


def reflect(request):
    headers = str(request.headers).encode()
    if request.path == "/split":
        request.stream(bytes([byte]) for byte in headers)
    elif request.path == "/gzip":
        request.reply(gzip.compress(headers), headers={"Content-Encoding": "gzip"})
    elif request.path == "/socket":
        request.begin(101, {"Connection": "Upgrade", "Upgrade": "websocket"})
        request.wfile.write(headers + b"end " + REAL[:3].encode())
        request.wait_for_hangup()
    else:
        request.reply(headers, headers={"X-Echo": request.headers.get("X-Api-Key", "")})


@pytest.fixture(scope="module")
def shared():
    with scratch_user() as user:
        authority = Authority(user.root)
        tls = authority.context("api.test", "other.test", "more.test")
        (user.home / "key").write_text(FROM_FILE + "\n")
        user.configure(
            "secret:\n"
            f"  - {{name: FILED, host: more.test, file: {user.home}/key}}\n"
            f"  - {{name: TOLD, host: more.test, command: echo {FROM_COMMAND}}}\n"
        )
        with HttpServer(reflect, tls) as secure, HttpServer(reflect) as plain:
            flags = ["--secret", "KEY@api.test", "--allow", "other.test", *authority.flags]
            for host in ("api.test", "other.test", "more.test"):
                flags += [*secure.resolve(host), *plain.resolve(host)]
            guest = Guest.run(user, *flags, env={"KEY": REAL})
            key = guest("os.environ['KEY']")
            yield SimpleNamespace(guest=guest, secure=secure, plain=plain, key=key)
            guest.close()


@pytest.fixture(params=PROTOCOLS)
def net(request, shared):
    shared.guest.protocol = request.param
    shared.curl = f"{CURL} --{request.param}"
    return shared


def test_bound_host_gets_the_real_key(net):
    assert REAL not in net.key
    net.guest.sh(f'{net.curl} -H "Authorization: Bearer $KEY" -d "$KEY" "https://api.test/?q=$KEY"')
    seen = net.secure.seen[-1]
    assert seen.headers["Authorization"] == f"Bearer {REAL}"
    assert (seen.path, seen.body.decode()) == (f"/?q={net.key}", net.key)
    assert net.guest.entry("request", host="api.test", method="POST")["secrets"] == ["KEY"]

    echoed = net.guest.sh(f'{net.curl} -u "git:$KEY" https://api.test/')
    pair = base64.b64encode(f"git:{REAL}".encode()).decode()
    assert net.secure.seen[-1].headers["Authorization"] == f"Basic {pair}"
    assert "Basic" in echoed and pair[8:-4] not in echoed


def test_secrets_from_a_file_and_a_command(net):
    filed, told = net.guest("[os.environ['FILED'], os.environ['TOLD']]")
    net.guest.ask("https://more.test/", f"X-Api-Key: {filed}", f"Authorization: token {told}")
    assert filed.startswith("cordon-") and told.startswith("github_pat_cordon-")
    assert net.secure.seen[-1].headers["X-Api-Key"] == FROM_FILE
    assert net.secure.seen[-1].headers["Authorization"] == f"token {FROM_COMMAND}"


def test_other_hosts_and_plain_http_get_the_placeholder(net):
    for url, server in (("https://other.test/", net.secure), ("http://api.test/", net.plain)):
        assert status_of(net.guest.ask(url, f"X-Api-Key: {net.key}")) == 200
        assert server.seen[-1].headers["X-Api-Key"] == net.key


def test_echoes_are_blanked(net):
    header = f"X-Api-Key: {net.key}"
    response = net.guest.ask("https://api.test/", header, "Accept-Encoding: gzip")
    assert response.count("*" * len(REAL)) == 2 and REAL not in response
    assert net.secure.seen[-1].headers["Accept-Encoding"] == "identity"
    assert "*" * len(REAL) in net.guest.sh(f"{net.curl} -H '{header}' https://api.test/split")
    assert status_of(net.guest.ask("https://api.test/gzip", header)) == 502

    head = "GET /socket HTTP/1.1\r\nHost: api.test\r\nConnection: Upgrade\r\nUpgrade: websocket"
    request = f"{head}\r\n{header}\r\n\r\n".encode()
    frames = net.guest(f"p = dial('api.test', 443, True); p.send({request})\nread(p, b'end sk-')")
    assert "*" * len(REAL) in frames and REAL not in frames


@pytest.mark.parametrize(
    ("query", "header"),
    [
        ("", "Authorization: Bearer strangers-key"),
        ("", "X-Goog-Api-Key: strangers-key"),
        ("", "Authorization: Basic dXNlcjpzdHJhbmdlcnMta2V5"),
        ("", "Cookie: session=strangers-key"),
        ("", "Api-Key-Bin: strangers-key"),
        ("?key=strangers-key", "Accept: */*"),
    ],
)
def test_strangers_key_is_refused(net, query, header):
    before = len(net.secure.seen)
    response = net.guest.ask(f"https://api.test/{query}", f"X-Api-Key: {net.key}", header)
    assert status_of(response) == 403 and "credential" in response
    assert len(net.secure.seen) == before
    assert status_of(net.guest.ask(f"https://other.test/{query}", header)) == 200
    assert "strangers-key" not in net.guest.user("log", "net", "--json").stdout


def test_unusable_secret_stops_the_run_before_it_starts(cordon):
    assert "KEY" in cordon.sh("true", "--secret", "KEY@api.test", status=125).stderr
    said = cordon.sh("true", "--secret", "KEY@api.test", env={"KEY": "top\x1bsecret"}, status=125)
    assert "header" in said.stderr and "top" not in said.stderr


def holds(path, text):
    """Searches the parts of a sparse file that hold data."""
    with open(path, "rb") as file:
        if not path.stat().st_size:
            return False
        with mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as content:
            end = 0
            while True:
                try:
                    start = os.lseek(file.fileno(), end, os.SEEK_DATA)
                except OSError as error:
                    assert error.errno == errno.ENXIO
                    return False
                end = os.lseek(file.fileno(), start, os.SEEK_HOLE)
                if content.find(text.encode(), start, end) >= 0:
                    return True


def test_key_is_in_no_memory_disk_or_argument_and_placeholder_lasts(cordon):
    authority = Authority(cordon.root)
    with HttpServer(reflect, authority.context("api.test"), address="::1") as server:
        flags = ["--secret", "KEY@api.test", *server.resolve("api.test"), *authority.flags]
        cordon("create", "kept", *flags, env={"KEY": REAL})
        process = cordon.start("exec", "kept", "--", *COMMAND, stdin=subprocess.PIPE)
        guest = Guest(cordon, "kept", process)
        key = guest("os.environ['KEY']")
        guest.sh(f'{CURL} -i -H "X-Api-Key: $KEY" https://api.test/ | tee ~/echo >/dev/shm/echo')
        guest.close()
        assert server.seen[0].headers["X-Api-Key"] == REAL
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                assert REAL.encode() not in path.read_bytes()
            except OSError:
                continue

        # A stopped workspace's folder holds the guest's whole memory and disk.
        cordon("stop", "kept")
        files = [path for path in cordon.workspaces.rglob("*") if path.is_file()]
        assert sum(holds(path, "x-echo: " + "*" * len(REAL)) for path in files) >= 2
        assert not [path for path in files if holds(path, REAL)]

        cordon("start", "kept", env={"KEY": "a-rotated-key"})
        cordon("exec", "kept", "--", *CURL.split(), "-H", f"X-Api-Key: {key}", "https://api.test/")
        assert server.seen[1].headers["X-Api-Key"] == "a-rotated-key"

        cordon("fork", "kept", "twin", env={"KEY": "the-forks-key"})
        cordon("exec", "twin", "--", *CURL.split(), "-H", f"X-Api-Key: {key}", "https://api.test/")
        assert server.seen[2].headers["X-Api-Key"] == "the-forks-key"


def test_the_stored_identity_is_kept_as_it_is_or_named_as_damaged(cordon):
    env = {"KEY": REAL}
    cordon("create", "kept", "--secret", "KEY@api.test", env=env)
    cordon("stop", "kept")
    path = cordon.workspaces / "kept/network.json"
    text = path.read_text()
    identity = json.loads(text)
    assert list(identity) == ["certificate", "key", "placeholders", "version"]
    assert path.stat().st_mode & 0o777 == 0o600

    for damaged, said in (
        (text[:-9], "network.json is damaged"),
        (json.dumps(identity | {"key": None}), "network.json is damaged"),
        (json.dumps(identity | {"version": 2}), "network.json was written by a newer cordon"),
    ):
        path.write_text(damaged)
        assert said in cordon("start", "kept", env=env, status=125).stderr
        assert path.read_text() == damaged

    path.write_text(text)
    cordon("start", "kept", env=env)
    placeholder = cordon("exec", "kept", "--", "printenv", "KEY").stdout.strip()
    assert placeholder == identity["placeholders"]["KEY"]
    assert [found.read_text() for found in path.parent.glob("network.json*")] == [text]


def test_only_the_gateway_keeps_a_key(cordon):
    # Of a freed block the allocator overwrites the start, so only the end is searched for.
    keys = {name: "sk-dummy-" + os.urandom(40).hex() for name in ("SET", "FILED", "TOLD")}
    password, bystander = os.urandom(40).hex(), os.urandom(40).hex()
    login = base64.b64encode(f"me:{password}".encode()).decode()
    for name in ("FILED", "TOLD"):
        (cordon.home / name).write_text(keys[name] + "\n")
    cordon.configure(
        "secret:\n"
        f"  - {{name: FILED, host: api.test, file: {cordon.home}/FILED}}\n"
        f"  - {{name: TOLD, host: api.test, command: cat {cordon.home}/TOLD}}\n"
    )
    authority = Authority(cordon.root)
    with ExitStack() as stack:
        server = stack.enter_context(HttpServer(tls=authority.context("api.test")))
        proxy = stack.enter_context(HttpServer())
        flags = ["--secret", "SET@api.test", "--allow", "far.test"]
        flags += [*server.resolve("api.test"), *authority.flags]
        env = {"SET": keys["SET"], "UNUSED_KEY": bystander}
        env["http_proxy"] = f"http://me:{password}@{proxy.address}"
        # cordon waits for this lock before it reads a key.
        with open(cordon.cache / "prune.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            guest = Guest.run(cordon, *flags, env=env)
            read_cordon = open_memory(guest.process.pid, stack)

        for name, value in keys.items():
            guest.sh(f'{CURL} -H "X-Api-Key: ${name}" https://api.test/')
            assert server.seen[-1].headers["X-Api-Key"] == value
        guest.ask("http://far.test/")
        assert proxy.seen[-1].headers["Proxy-Authorization"] == f"Basic {login}"

        names = descendants(guest.process.pid)
        pid = next(pid for pid, name in names.items() if name.startswith("cordon-supervis"))
        in_supervisor = open_memory(pid, stack)() + Path(f"/proc/{pid}/environ").read_bytes()
        in_cordon = read_cordon()
        identity = json.loads((cordon.workspaces / "net/network.json").read_text())
        guest.close()

    def found(memory, **texts):
        return {name for name, text in texts.items() if text[-24:].encode() in memory}

    texts = keys | {"password": password, "login": login, "bystander": bystander}
    texts |= {"ca": identity["key"].splitlines()[1], "placeholder": identity["placeholders"]["SET"]}
    assert found(in_supervisor, **texts) == {"placeholder"}
    # What was in its own environment stays there.
    assert found(in_cordon, **texts) & {"SET", "FILED", "TOLD", "ca"} == {"SET"}
