"""What a guest can and cannot reach, and that what it reaches arrives intact."""

import contextlib
import hashlib
import queue
import re
import shlex
import socket
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from harness import descendants, scratch_user, wait_for
from netguest import CURL, PROTOCOLS, Guest, status_of
from servers import Authority, HttpServer, TcpServer

cues = queue.Queue()
hangups = queue.Queue()
RAW_REPLIES = {
    "/until-close": b"HTTP/1.0 200 OK\r\n\r\nto the end",
    "/hints": b"HTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok",
    "/cut": b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\npart\r\n",
    "/junk": b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "/switch": b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
    "/idle-close": b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nbye\n",
}


def echo(peer):
    while piece := peer.recv(65536):
        peer.sendall(piece)
    peer.sendall(b" and goodbye")


def answer(request):
    if request.path in RAW_REPLIES:
        request.wfile.write(RAW_REPLIES[request.path])
        request.close_connection = True
    elif request.headers["Upgrade"]:
        request.begin(101, {"Connection": "Upgrade", "Upgrade": "websocket"})
        echo(request.connection)
    elif request.path == "/events":
        request.stream(iter(cues.get, None))
    elif request.path == "/silent":
        hangups.put("waiting")
        hangups.put(request.wait_for_hangup())
    elif request.path == "/too-large":
        request.reply(b"too large\n", 413)
        list(request.read_body())
    elif request.path.startswith("/repo/"):
        path = request.server.folder / request.path[1:].partition("?")[0]
        request.reply(path.read_bytes()) if path.is_file() else request.reply(status=404)
    elif request.command == "POST":
        digest = hashlib.sha256()
        for count, piece in enumerate(request.read_body()):
            digest.update(piece)
            time.sleep(1 if count == 1 else 0)  # a slow reader, for back pressure
        request.reply(digest.hexdigest().encode())
    else:
        request.reply(b"ok\n")


@pytest.fixture(scope="module")
def net():
    with scratch_user() as user, contextlib.ExitStack() as stack:
        authority, stranger = Authority(user.root), Authority(user.root, "stranger")
        names = ("web.test", "later.test", "paths.test", "a.wild.test")
        plain = stack.enter_context(HttpServer(answer, read_bodies=False))
        secure = stack.enter_context(
            HttpServer(answer, authority.context(*names), read_bodies=False)
        )
        forged = stack.enter_context(HttpServer(tls=stranger.context("forged.test")))
        raw, unlisted = stack.enter_context(TcpServer(echo)), stack.enter_context(TcpServer(echo))
        secure.folder = user.root
        flags = [*authority.flags, "--host-port", str(raw.port), *forged.resolve("forged.test")]
        for name in (*names, "wild.test", "misnamed.test"):
            flags += [*plain.resolve(name), *secure.resolve(name)]
        flags += [*raw.resolve("web.test", 7), *raw.resolve("later.test", 7)]
        deaf = stack.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        flags += ["--resolve", f"down.test:80=127.0.0.1:{deaf.getsockname()[1]}"]
        flags += plain.resolve("web.test", 8080)
        for rule in (
            *("web.test", "web.test:8080", "tcp:web.test:7", "*.wild.test", "down.test"),
            *("POST paths.test/mine/*", "GET paths.test/read/*", "forged.test", "misnamed.test"),
        ):
            flags += ["--allow", rule]
        guest = Guest.run(user, *flags)
        yield SimpleNamespace(
            guest=guest, plain=plain, secure=secure, forged=forged, raw=raw, unlisted=unlisted
        )
        guest.close()


@pytest.fixture
def guest(net):
    net.plain.seen.clear()
    net.secure.seen.clear()
    net.guest.protocol = PROTOCOLS[0]
    return net.guest


@pytest.fixture(params=PROTOCOLS)
def either(request, guest):
    guest.protocol = request.param


@pytest.mark.slow
def test_raw_socket_and_node_need_no_proxy_settings(guest):
    request = "GET / HTTP/1.0\r\n\r\n"
    assert guest(f"talk({request!r}, 'web.test', 80)").endswith("\r\n\r\nok\n")
    fetch = "for (const url of process.argv.slice(1)) console.log(await (await fetch(url)).text())"
    node = f"node --input-type=module -e '{fetch}' http://web.test/"
    # The one variable names the CA: Node reads no system bundle.
    script = f"env -i NODE_EXTRA_CA_CERTS=$NODE_EXTRA_CA_CERTS {node}"
    assert guest.sh(f"{script} https://web.test/").split() == ["ok", "ok"]


def test_curl_git_and_python_trust_the_workspace(guest):
    user = guest.user
    user.git("clone", "-q", "--bare", ".", user.root / "repo")
    user.git("-C", user.root / "repo", "update-server-info")
    assert guest.sh("env -i curl -sS https://web.test/") == "ok\n"
    assert guest.sh("git clone -q https://web.test/repo /tmp/r; cat /tmp/r/README.md") == "hello\n"
    code = "from urllib.request import urlopen\nurlopen('https://web.test/').read().decode()"
    assert guest(code) == "ok\n"


def test_ports_and_wildcards(guest, either):
    assert status_of(guest.ask("http://web.test:8080/")) == 200
    assert status_of(guest.ask("https://a.wild.test/")) == 200
    assert status_of(guest.ask("http://web.test:8081/")) == 403
    assert status_of(guest.ask("https://wild.test/")) == 403


def test_refusal_names_the_fix_and_the_fix_works(net, guest):
    for url in ("http://later.test/", "https://later.test/"):
        said = guest.sh(f"{CURL} -w %{{http_code}} {url}")
        assert said.endswith("cordon allow net later.test\n403")
    assert guest("talk('\\0hello', 'later.test', 7)") == ""
    assert not net.plain.seen and not net.secure.seen
    for port in (443, 7):
        fix = guest.entry("connection", host="later.test", port=port, verdict="refused")["fix"]
        assert fix in guest.user("log", "net", "--refused").stdout
        guest.user(*shlex.split(fix)[1:])
    assert status_of(guest.ask("http://later.test/")) == 200
    assert status_of(guest.ask("https://later.test/")) == 200
    assert guest("p = dial('later.test', 7); p.send(b'hi')\nread(p, b'hi')") == "hi"
    assert "rule" in guest.user("allow", "net", "not a rule", status=125).stderr


def test_path_rule_cannot_be_walked_out_of(net, guest, either):
    other = f"{guest.protocol}/"
    for path in (other, "mine/../other/", "mine/%2e%2e/other/", "mine/..%2fother", "read/"):
        assert status_of(guest.ask(f"https://paths.test/{path}", method="POST", body="x")) == 403
    upgrade = ("Connection: Upgrade", "Upgrade: websocket")
    if guest.protocol == "http1.1":
        assert status_of(guest.ask("https://paths.test/read/", *upgrade)) == 403
    assert status_of(guest.ask("https://paths.test/read/", "X-HTTP-Method-Override: PUT")) == 403
    assert status_of(guest.ask("https://paths.test/read/", body="PUT / HTTP/1.1")) == 403
    assert not net.secure.seen
    assert status_of(guest.ask("https://paths.test/mine/x", method="POST", body="x")) == 200
    detours = ("X_Original_URL: /detour", "Forwarded: host=detour")
    assert status_of(guest.ask("https://paths.test/read/x", *detours)) == 200
    assert "detour" not in str(net.secure.seen[-1].headers)
    guest.user(*shlex.split(guest.entry("request", path=f"/{other}")["fix"])[1:])
    assert status_of(guest.ask(f"https://paths.test/{other}", method="POST", body="x")) == 200


def test_name_sni_and_host_must_agree(net, guest):
    def ask(host, sni):
        request = f"GET / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"
        return status_of(guest(f"talk({request!r}, 'web.test', 443, True, {sni!r})"))

    assert ask("a.wild.test", "web.test") == ask("web.test", "a.wild.test") == 403
    assert ask("web.test:444", "web.test") == 403
    assert not net.secure.seen
    assert ask("WEB.test.:443", "Web.Test") == 200


MALFORMED = {
    "length with chunked": "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
    "two lengths": "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
    "space before colon": "Content-Length : 1\r\n\r\na",
    "bare LF": "A: b\nC: d\r\n\r\n",
    "bare CR": "A: b\rC: d\r\n\r\n",
    "NUL": "A: b\0c\r\n\r\n",
    "junk after chunk": "Transfer-Encoding: chunked\r\n\r\n1\r\naXX0\r\n\r\n",
    "folded header": "A: b\r\n c\r\n\r\n",
    "two hosts": "Host: a.wild.test\r\n\r\n",
    "too many headers": "A: b\r\n" * 300 + "\r\n",
    "huge head": f"A: {'b' * 70000}\r\n\r\n",
}


@pytest.mark.parametrize("case", MALFORMED)
def test_malformed_request_reaches_no_server(net, guest, case):
    request = f"POST / HTTP/1.1\r\nHost: web.test\r\n{MALFORMED[case]}"
    assert status_of(guest(f"talk({request!r}, 'web.test', 443, True)")) == 400
    assert not net.secure.seen


def test_keep_alive_on_both_sides_with_every_request_judged(net, guest):
    before = len(net.secure.connections)
    requests = "".join(
        f"{line} HTTP/1.1\r\nHost: paths.test\r\n\r\n"
        for line in ("GET /read/1", "HEAD /read/2", "GET /read/3", "GET /hidden")
    )
    replies = guest(f"talk({requests!r}, 'paths.test', 443, True)")
    assert re.findall(r"HTTP/1.1 (\d+)", replies) == ["200", "200", "200", "403"]
    assert [request.path for request in net.secure.seen] == ["/read/1", "/read/2", "/read/3"]
    assert len(net.secure.connections) == before + 1
    assert guest.sh(f"{CURL} http://web.test/idle-close http://web.test/") == "bye\nok\n"


def test_odd_replies_keep_their_meaning(guest):
    assert guest.sh(f"{CURL} http://web.test/until-close http://web.test/hints") == "to the endok"
    assert guest.ask("http://web.test/cut").endswith("\r\n4\r\npart\r\n")
    for url in ("http://web.test/junk", "http://web.test/switch", "http://down.test/"):
        assert status_of(guest.ask(url)) == 502


def test_upstream_certificate_is_verified(net, guest, either):
    for host in ("forged.test", "misnamed.test"):
        response = guest.ask(f"https://{host}/")
        assert status_of(response) == 502 and "certificate is not trusted" in response
    assert not net.forged.seen and not net.secure.seen


def test_each_event_arrives_before_the_next_is_sent(guest):
    guest("p = dial('web.test', 443, True)\np.send(b'GET /events HTTP/1.0\\r\\n\\r\\n')")
    for number in range(20):
        cues.put(event := b"data: %d\n\n" % number)
        assert guest(f"read(p, {event!r})").endswith(event.decode())
    cues.put(None)
    assert guest("read(p)") == ""


@pytest.mark.parametrize("port", [80, 443])
def test_hangup_reaches_a_silent_server(guest, port):
    guest(f"p = dial('web.test', {port}, {port == 443})\n0")
    guest("p.send(b'GET /silent HTTP/1.1\\r\\nHost: web.test\\r\\n\\r\\n')")
    assert hangups.get(timeout=200) == "waiting"
    guest("p.close()")
    assert hangups.get(timeout=200) is True


def test_websocket_is_relayed_after_the_server_agrees(guest):
    head = b"GET / HTTP/1.1\r\nHost: web.test\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n"
    reply = guest(
        f"p = dial('web.test', 443, True); p.send({head!r} + b'early')\nread(p, b'early')"
    )
    assert status_of(reply) == 101
    assert guest("p.send(b'\\x81\\0late')\nread(p, b'late')") == "\x81\0late"
    guest("p.close()")
    guest.entry("relay", host="web.test", port=443, sent=11)


def test_tcp_and_host_ports_carry_bytes_and_half_closes(net, guest):
    for endpoint in ("'web.test', 7", f"'127.0.0.1', {net.raw.port}"):
        code = f"p = dial({endpoint}); p.send(b'\\0hello'); p.shutdown({socket.SHUT_WR:d})\nread(p)"
        assert guest(code) == "\0hello and goodbye"
    assert guest(f"socket.socket().connect_ex(('127.0.0.1', {net.unlisted.port}))") != 0
    assert not net.unlisted.connections
    assert guest("talk('SSH-2.0-x\\r\\n', 'web.test', 8080)") == ""
    assert guest.entry("connection", port=8080, verdict="refused")["rule"] == "tcp:web.test:8080"


def test_server_can_answer_during_an_upload(guest):
    head = b"POST /too-large HTTP/1.1\r\nHost: web.test\r\nContent-Length: 9999999\r\n\r\n"
    assert status_of(guest(f"p = dial('web.test', 80); p.send({head!r} + b'x')\nread(p)")) == 413
    guest("p.close()")


def gateway_status(guest):
    processes = descendants(guest.process.pid)
    pid = next(pid for pid, name in processes.items() if name == "cordon-gateway")
    return dict(re.findall(r"(\w+):\s+(\S+)", Path(f"/proc/{pid}/status").read_text()))


@pytest.mark.parametrize(
    ("url", "size"),
    [
        ("https://web.test/", 137_000),
        pytest.param("http://web.test/", 10**8, marks=pytest.mark.slow),
    ],
)
def test_uploads_arrive_whole_in_flat_memory(guest, url, size):
    block = bytes(range(250)) * 4
    guest(f"with open('/tmp/up', 'wb') as f: f.write({block!r} * {size // 1000})\n0")
    expected = hashlib.sha256(block * (size // 1000)).hexdigest()
    assert guest.sh(f"{CURL} -X POST -T - {url} </dev/null")
    before = int(gateway_status(guest)["VmHWM"])
    for source in ("/tmp/up", "- </tmp/up"):
        assert guest.sh(f"{CURL} -X POST {url}up -T {source}") == expected
    assert int(gateway_status(guest)["VmHWM"]) - before < 50_000  # KiB; half of one upload


def test_gateway_is_confined_and_lets_go_of_connections(guest):
    guest("p = dial('web.test', 80)\np.close()")
    assert gateway_status(guest)["Seccomp"] == "2"
    guest("import gc\ngc.collect()")
    wait_for(lambda: gateway_status(guest)["Threads"] == "1", "the gateway's threads to end", 60)
