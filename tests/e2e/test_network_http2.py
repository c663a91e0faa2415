"""HTTP/2 on either side of the gateway. The rules and secrets are tested beside HTTP/1.1's."""

import contextlib
import hashlib
import itertools
import json
import queue
import re
import threading
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import unquote

import http2
import pytest
from harness import descendants, scratch_user, wait_for
from http2 import (
    CONTINUATION,
    DATA,
    END_HEADERS,
    END_STREAM,
    HEADERS,
    Http2Server,
    frame,
    head,
    request,
    request_fields,
)
from netguest import CURL, Guest, status_of
from servers import Authority, HttpServer

pytestmark = pytest.mark.slow

REAL = "sk-dummy-0123456789abcdef"
OLD, NEW, KEYED = "https://old.test/", "https://new.test/", "https://keyed.test/"
GRPC = ("content-type", "application/grpc")
BLOCK = bytes(range(250)) * 400
together = threading.Barrier(5, timeout=200)
crowd = threading.Barrier(20, timeout=200)
cues = queue.Queue()


def message(payload, compressed=False):
    return bytes([compressed]) + len(payload).to_bytes(4) + payload


def answer(request):
    """For both kinds of server."""
    if request.path == "/together":
        together.wait()
    if request.path == "/crowd":
        crowd.wait()
    if request.path.startswith("/blocks/"):
        request.stream([BLOCK] * int(request.path.split("/")[2]))
    else:
        digest = hashlib.sha256()
        for piece in request.read_body():
            digest.update(piece)
        request.reply(digest.hexdigest().encode() if request.command == "POST" else b"ok\n")


def answer_in_http2(stream):
    key = stream.headers.get("x-api-key", "")
    if stream.path == "/echo":
        stream.begin(103, {})
        stream.begin(200, dict([GRPC]))
        stream.write(message(key.encode()))
        stream.end([("grpc-status", "0"), ("grpc-message", key), ("set-cookie", "a=b")])
    elif stream.path == "/word":
        stream.begin(200, dict([GRPC]))
        stream.write(message(b"unfinished"))
        cues.put(stream.cancelled.wait(200))
    elif stream.path == "/compressed":
        stream.stream([message(b"opaque", compressed=True)], GRPC[1])
    elif stream.path == "/cut":
        stream.begin(200, {})
        stream.write(b"part")
        stream.reset(2)
    elif stream.path == "/empty":
        stream.begin(200, {}, last=True)
    elif stream.path == "/declined" and not cues.empty():
        stream.reset(cues.get())
    else:
        answer(stream)


@pytest.fixture(scope="module")
def shared():
    with scratch_user() as user, contextlib.ExitStack() as stack:
        authority = Authority(user.root)
        old, plain_old, new, plain_new = (
            stack.enter_context(kind(answers, tls, read_bodies=False))
            for kind, answers, tls in (
                (HttpServer, answer, authority.context("old.test")),
                (HttpServer, answer, None),
                (Http2Server, answer_in_http2, authority.context("new.test", "keyed.test")),
                (Http2Server, answer_in_http2, None),
            )
        )
        flags = [*authority.flags, "--secret", "KEY@keyed.test", *new.resolve("keyed.test")]
        flags += ["--allow", "old.test", *old.resolve("old.test"), *plain_old.resolve("old.test")]
        flags += ["--allow", "new.test", *new.resolve("new.test"), *plain_new.resolve("new.test")]
        flags += ["--allow", "GET some.test/a", *plain_new.resolve("some.test")]
        flags += plain_new.resolve("later.test")
        guest = Guest.run(user, *flags, env={"KEY": REAL})
        key = ("x-api-key", guest("os.environ['KEY']"))
        yield SimpleNamespace(
            guest=guest, key=key, old=old, new=new, plain_old=plain_old, plain_new=plain_new
        )
        guest.close()


@pytest.fixture
def net(shared):
    for server in (shared.old, shared.new, shared.plain_old, shared.plain_new):
        server.seen.clear()
        server.connections.clear()
    return shared


@pytest.fixture
def guest(net):
    return net.guest


def gateway_status(guest):
    processes = descendants(guest.process.pid)
    pid = next(pid for pid, name in processes.items() if name == "cordon-gateway")
    return dict(re.findall(r"(\w+):\s+(\S+)", Path(f"/proc/{pid}/status").read_text()))


def converse(guest, frames, until):
    """Goes on with the guest's connection `p`, until it has heard those bytes."""
    return guest(f"p.sendall({frames!r})\nread(p, {until!r})").encode("latin-1")


def hear(guest, frames, answers):
    """The same, until so many requests have had their answer."""
    heard = converse(guest, frames, b"ok\n")
    while heard.count(b"ok\n") < answers:
        heard += converse(guest, b"", b"ok\n")


def burst(url, count):
    return b"".join(request(url, stream=n) for n in range(1, 2 * count, 2))


def timers_toward(server):
    """The kernel's timer, as its kind and its seconds, for each open connection to the server."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    timers = [row[5] for row in rows if row[2].endswith(f":{server.port:04X}") and row[3] == "01"]
    return [(int(timer[:2], 16), int(timer[3:], 16) / 100) for timer in timers]


@contextlib.contextmanager
def stalled_handshakes(server, but=0):
    go_on, count = threading.Event(), itertools.count()

    def stall(*_):
        if next(count) >= but:
            go_on.wait(200)

    server.tls.sni_callback = stall
    try:
        yield
    finally:
        go_on.set()


def test_curl_in_every_pairing(net, guest):
    ways = [f"--{version} {url}" for version in ("http2", "http1.1") for url in (OLD, NEW)]
    ways += ["--http2 https://other.test/"]
    each = "-sS --cacert /run/cordon/ca.pem -d body -w ' %{http_version} %{http_code}\\n'"
    said = [guest.sh(f"curl {each} {way}") for way in ways]
    digest = hashlib.sha256(b"body").hexdigest()
    assert said[:4] == [f"{digest} {version} 200\n" for version in ("2", "2", "1.1", "1.1")]
    assert said[4].endswith("cordon allow net other.test\n 2 403\n")
    assert len(net.old.seen) == len(net.new.seen) == 2
    assert guest.entry("request", host="new.test", method="POST")["received"] == len(digest)


def test_prior_knowledge_sends_an_old_server_no_frame_of_the_guests(net, guest):
    for url, server in (("http://new.test/", net.plain_new), ("http://old.test/", net.plain_old)):
        assert guest.send_frames(url, request(url))[1].body == b"ok\n"
        assert [seen.path for seen in server.seen] == ["/"]
    assert net.plain_new.seen[0].pseudo[":scheme"] == "http"


def test_streams_run_at_once_and_share_what_can_be_shared(net, guest):
    for url, server, connections in ((NEW, net.new, 1), (OLD, net.old, 5)):
        frames = b"".join(request(url + "together", stream=n) for n in range(1, 11, 2))
        replies = guest.send_frames(url, frames)
        assert [replies[n].body for n in range(1, 11, 2)] == [b"ok\n"] * 5
        assert len(server.connections) == connections


def test_streams_past_the_servers_limit_get_another_connection(net, guest, monkeypatch):
    monkeypatch.setattr(net.new, "streams_max", 2)
    replies = guest.send_frames(NEW, burst(NEW + "together", 5))
    assert [replies[n].body for n in range(1, 11, 2)] == [b"ok\n"] * 5
    assert len(net.new.connections) == 3


def test_a_burst_does_not_flood_an_old_server_with_connections(net, guest):
    guest("p = dial('old.test', 443, True, offer=['h2'])\n0")
    with stalled_handshakes(net.old, but=1):
        hear(guest, http2.HELLO + burst(OLD, 30), answers=26)
        assert len(net.old.connections) <= 5
    wait_for(lambda: len(net.old.seen) == 30, "the other requests", 60)
    guest("p.close()")


def test_few_connections_stay_idle_and_those_are_kept_alive(net, guest):
    guest("p = dial('old.test', 443, True, offer=['h2'])\n0")
    hear(guest, http2.HELLO + burst(OLD + "crowd", 20), answers=20)
    keep_alive = 2
    wait_for(
        lambda: [kind for kind, _ in timers_toward(net.old)] == [keep_alive] * 8,
        "all but eight connections to close",
        60,
    )
    assert all(seconds <= 45 for _, seconds in timers_toward(net.old))
    guest("p.close()")


@pytest.mark.parametrize("name", ["old", "new"])
def test_a_request_cancelled_while_it_waits_costs_no_connection(net, guest, name):
    server, url = getattr(net, name), f"https://{name}.test/"
    guest(f"p = dial('{name}.test', 443, True, offer=['h2'])\n0")
    with stalled_handshakes(server):
        guest(f"p.sendall({http2.HELLO + request(url + 'cancelled')!r})")
        wait_for(lambda: server.connections, "the gateway to dial", 60)
        ping = frame(http2.PING, payload=b"noticed?")
        converse(guest, frame(http2.RESET, 0, 1, bytes(4)) + ping, b"noticed?")
    guest.entry("request", host=f"{name}.test", path="/cancelled", status=0)
    hear(guest, request(url + "next", stream=3), answers=1)
    guest("p.close()")
    assert [seen.path for seen in server.seen] == ["/next"] and len(server.connections) == 1


def test_each_stream_names_the_host_that_was_dialled(net, guest):
    others = (NEW, "https://old.test:444/", "https://new.test@old.test/")
    frames = b"".join(request(url, stream=n) for n, url in zip((1, 3, 5), others, strict=True))
    frames += request(OLD, ("host", "new.test"), stream=7) + request(OLD, stream=9)
    replies = guest.send_frames(OLD, frames)
    assert [replies[n].status for n in (1, 3, 5, 7, 9)] == [403, 403, 403, 400, 200]
    assert guest.send_frames(OLD, request(OLD), sni="new.test")[1].status == 403
    assert len(net.old.seen) == 1 and not net.new.seen


def post(*fields, **pseudo):
    start = dict(request_fields(OLD, "POST")) | {f":{k}": v for k, v in pseudo.items()}
    return head([*start.items(), *fields], last=False) + frame(DATA, END_STREAM, 1, b"abc")


MALFORMED = {
    "line in a value": post(("a", "b\r\nHost: new.test")),
    "NUL in a value": post(("a", "b\0c")),
    "control in a value": post(("a", "b\x0bc")),
    "colon in a name": post(("a:b", "c")),
    "capital in a name": post(("Transfer-Encoding", "chunked")),
    "transfer-encoding": post(("transfer-encoding", "chunked")),
    "upgrade": post(("connection", "upgrade"), ("upgrade", "websocket")),
    "length too short": post(("content-length", "2")),
    "length too long": post(("content-length", "4")),
    "signed length": post(("content-length", "+3")),
    "two lengths": post(("content-length", "3"), ("content-length", "3")),
    "two hosts": post(("host", "old.test"), ("host", "new.test")),
    "request line in the path": post(path="/ HTTP/1.1\r\nA: b"),
    "space in the path": post(path="/a /b"),
    "URL for a path": post(path="http://new.test/", scheme="x"),
    "fragment": post(path="/a#b"),
    "request line in the method": post(method="GET /other"),
    "method in lower case": post(method="get"),
    "a rule's word for a method": post(method="WEBSOCKET"),
    "CONNECT": head([(":method", "CONNECT"), (":authority", "old.test:443")], last=False),
    "extended CONNECT": post(method="CONNECT", protocol="websocket"),
    "too many headers": post(*[("a", "b")] * 300),
    "huge head": post(*[("a", "b" * 35000)] * 2),
}


@pytest.mark.parametrize("case", MALFORMED)
def test_malformed_stream_reaches_no_server_and_spares_the_next(net, guest, case):
    replies = guest.send_frames(OLD, MALFORMED[case] + request(OLD + "next", stream=3))
    assert replies[1].status == 400 or replies[1].reset == http2.PROTOCOL_ERROR
    assert replies[3].status == 200
    assert [seen.path for seen in net.old.seen] == ["/next"]


def test_cookies_are_joined_and_request_trailers_dropped(net, guest):
    for url in (OLD, NEW):
        fields = [*request_fields(url, "POST"), ("cookie", "a=1"), ("cookie", "b=2")]
        frames = head(fields, last=False) + frame(DATA, 0, 1, b"x") + head([("late", "word")])
        assert guest.send_frames(url, frames)[1].status == 200
    assert net.old.seen[0].headers.get_all("Cookie") == ["a=1; b=2"]
    assert not net.new.seen[0].trailers
    crumbs = ("cookie", net.key[1]), ("cookie", "session=strangers")
    assert guest.send_frames(KEYED, request(KEYED, *crumbs))[1].status == 403


def test_keys_are_blanked_in_messages_and_trailers(net, guest):
    def call(path):
        fields = net.key, GRPC, ("te", "trailers"), ("grpc-accept-encoding", "gzip")
        frames = request(KEYED + path, *fields, method="POST", body=message(b""))
        return guest.send_frames(KEYED, frames)[1]

    reply, stars = call("echo"), "*" * len(REAL)
    assert (reply.status, reply.body) == (200, message(stars.encode()))
    assert reply.fields["grpc-message"] == stars and "set-cookie" not in reply.fields
    headers = net.new.seen[0].headers
    assert (headers["x-api-key"], headers["te"]) == (REAL, "trailers")
    assert headers["grpc-accept-encoding"] == "identity"
    reply = call("compressed")
    assert not reply.body and "compressed" in reply.fields["grpc-message"]


def test_a_message_is_not_held_back_and_a_reset_reaches_the_server(guest):
    guest("p = dial('keyed.test', 443, True, offer=['h2'])\n0")
    call = head([*request_fields(KEYED + "word", "POST"), GRPC], last=False)
    assert converse(guest, http2.HELLO + call, b"unfinished").endswith(b"unfinished")
    guest(f"p.sendall({frame(http2.RESET, 0, 1, bytes(4))!r})")
    assert cues.get(timeout=200) is True
    guest("p.close()")


def test_odd_replies_keep_their_meaning(net, guest):
    cut = guest.send_frames(NEW, request(NEW + "cut"))[1]
    assert (cut.body, cut.reset) == (b"part", 2)
    assert guest.ask(NEW + "cut").endswith("\r\n4\r\npart\r\n")
    assert guest.ask(NEW + "empty").endswith("\r\n\r\n0\r\n\r\n")
    assert guest.ask(NEW, method="HEAD").endswith("Length: 3\r\nConnection: close\r\n\r\n")
    cues.put(http2.REFUSED_STREAM)
    assert status_of(guest.ask(NEW + "declined")) == 200
    cues.put(http2.REFUSED_STREAM)
    upload = request(NEW + "declined", method="POST", body=b"gone")
    assert guest.send_frames(NEW, upload)[1].reset == http2.REFUSED_STREAM
    cues.put(http2.CALM_DOWN)
    assert "502 cordon got no answer from new.test: it reset the stream (ENHANCE" in guest.ask(
        NEW + "declined"
    )


def test_a_grant_reaches_connections_that_are_open(guest):
    url = "http://some.test/b"
    guest("p = dial('some.test', 80)\n0")
    assert b"cordon allow" in converse(guest, http2.HELLO + request(url), b"/b'\n")
    guest.user("allow", "net", "GET some.test/b")
    assert converse(guest, request(url, stream=3), b"ok\n")

    # One to a host with no grant at all is closed, so that its client makes another.
    url = "http://later.test/s/Method"
    call = request(url, GRPC, method="POST", body=message(b""))
    guest("p.close(); p = dial('later.test', 80)\n0")
    replies = http2.read_replies(converse(guest, http2.HELLO + call, None))
    guest("p.close()")
    assert (replies[1].status, replies[1].fields["grpc-status"], replies[0].reset) == (200, "7", 0)
    assert unquote(replies[1].fields["grpc-message"]).endswith("cordon allow net later.test")


UNFINISHED = frame(HEADERS, END_STREAM, 1, request("http://old.test/")[9:])
# One field of 4000 bytes goes into the table, and each further byte repeats it.
BOMB = b"\x40\x01a\x7f\xa1\x1e" + b"b" * 4000 + b"\xbe" * 9000
FLOODS = {
    "in more than 9 frames": UNFINISHED + frame(CONTINUATION, 0, 1) * 50,
    "unpacks to more": UNFINISHED + frame(CONTINUATION, END_HEADERS, 1, BOMB),
    "pings": frame(http2.PING, payload=bytes(8)) * 3000,
    "settings": frame(http2.SETTINGS) * 3000,
    "carry nothing": frame(0x77) * 3000,
    "were reset": request("http://old.test/") + frame(http2.RESET, 0, 1, bytes(4)) * 3000,
    "push": frame(http2.PUSH, END_HEADERS, 1, (2).to_bytes(4)),
}


@pytest.mark.parametrize("reason", FLOODS)
def test_a_flood_ends_its_connection(guest, reason):
    replies = guest.send_frames("http://old.test/", FLOODS[reason])
    assert replies[0].reset == http2.CALM_DOWN
    entry = guest.entry("connection", host="old.test", verdict="refused")
    assert reason in entry["reason"]


def test_streams_past_the_limit_are_declined(guest):
    url, numbers = "http://old.test/", range(1, 221, 2)
    frames = b"".join(head(request_fields(url, "POST"), n, last=False) for n in numbers)
    frames += b"".join(frame(http2.RESET, 0, n, bytes(4)) for n in numbers[:100])
    replies = guest.send_frames(url, frames + request(url, stream=221))
    assert replies[221].status == 200
    assert [n for n in replies if replies[n].reset == http2.REFUSED_STREAM] == [*numbers[100:]]


@pytest.mark.parametrize("host", ["old.test", "new.test"])
def test_large_bodies_arrive_whole_in_flat_memory(guest, host):
    blocks = 400
    curl = f"{CURL} --http2-prior-knowledge http://{host}"
    before = int(gateway_status(guest)["VmHWM"])
    said = guest.sh(f"{curl}/blocks/{blocks} | {curl}/ -X POST -T - -H 'Expect: 100-continue'")
    assert said == hashlib.sha256(BLOCK * blocks).hexdigest()
    assert int(gateway_status(guest)["VmHWM"]) - before < 20_000  # KiB; half of the body


def test_gateway_lets_go_of_every_stream(guest):
    wait_for(lambda: gateway_status(guest)["Threads"] == "1", "the gateway's threads to end", 60)


def test_budgets_count_streams(cordon):
    authority = Authority(cordon.root)
    with HttpServer(tls=authority.context("old.test")) as server:
        flags = [*authority.flags, "--allow", "old.test", *server.resolve("old.test")]
        guest = Guest.run(cordon, *flags, "--max-connections", "2", "--max-requests", "10")
        guest("p = dial('old.test', 443, True, offer=['h2'])\n0")
        hear(guest, http2.HELLO + burst(OLD, 10), answers=10)
        last = f"p.sendall({request(OLD, stream=21)!r}) or __import__('time').sleep(1000)"
        print(json.dumps(last), file=guest.process.stdin, flush=True)
        assert "--max-requests" in guest.close(124)
    assert len(server.seen) == 10 and len(server.connections) <= 2
