"""Budgets end a run; the record and the closing summary say what happened."""

import contextlib
import json
import os
import resource
import signal
import subprocess

import pytest
from harness import PATIENCE, descendants, holder_of, wait_for
from netguest import Guest, record
from servers import HttpServer, TcpServer
from standin import StandIns

# bash makes connections without the cost of starting a client.
GET = "exec 3<>/dev/tcp/web.test/80; printf 'GET /%s HTTP/1.0\\r\\n\\r\\n' $1 >&3; cat <&3"


def run_until_spent(cordon, script, *flags):
    script = f"get() {{ {GET}; }}; echo work > done.txt; {script}; sleep 1000"
    said = cordon("run", *flags, "--", "bash", "-c", script, status=124).stderr
    assert flags[0] in said
    assert "+work" in cordon("diff").stdout
    assert [entry for entry in record(cordon) if entry["event"] == "budget"]


def test_request_budget_stops_a_loop(cordon):
    with HttpServer() as server:
        flags = ["--max-requests", "3", "--allow", "web.test", *server.resolve("web.test")]
        run_until_spent(cordon, "while :; do get; done", *flags)
    assert len(server.seen) == 3


def test_urls_count_as_upload(cordon):
    with HttpServer() as server:
        flags = ["--max-upload", "10K", "--allow", "web.test", *server.resolve("web.test")]
        run_until_spent(cordon, f"while :; do get {'x' * 4000}; done", *flags)
    assert len(server.seen) == 2


def test_upload_budget_holds_for_tcp(cordon):
    received = []

    def drain(peer):
        received.extend(iter(lambda: peer.recv(65536), b""))

    with TcpServer(drain) as server:
        flags = ["--max-upload", "1M", "--allow", "tcp:db.test:7", *server.resolve("db.test", 7)]
        run_until_spent(cordon, "cat /dev/zero >/dev/tcp/db.test/7", *flags)
    assert 0 < sum(map(len, received)) <= 1 << 20


def test_connection_budget(cordon):
    script = "for n in 1 2 3 4 5; do exec {fd}<>/dev/tcp/web.test/80; done"
    run_until_spent(cordon, script, "--max-connections", "4", "--allow", "web.test")


def test_record_and_summary(cordon):
    def answer(request):
        if request.path == "/unfinished":
            request.begin(200, {})
            request.wait_for_hangup()
        else:
            request.reply(b"private-reply")

    with HttpServer(answer) as server:
        guest = Guest.run(cordon, "--allow", "web.test", *server.resolve("web.test"))
        guest.ask("http://web.test/a?private-query", "A: private-value", body="private-body")
        follower = cordon.start("log", "net", "--follow", "--json")
        assert json.loads(follower.stdout.readline())["version"] == 1
        guest.ask("http://refused.test/")
        guest(
            "p = dial('web.test', 80); p.send(b'GET /unfinished HTTP/1.0\\r\\n\\r\\n')\nread(p, b'200')"
        )
        said = guest.close()

    assert "1 connection refused" in said and "cordon allow net refused.test" in said
    assert "refused.test" in follower.stdout.read() and follower.wait(PATIENCE) == 0
    request = guest.entry("request", path="/a", method="GET", verdict="allowed", status=200)
    assert request["sent"] > len("private-body") and request["received"] == len("private-reply")
    guest.entry("request", path="/unfinished")
    guest.entry("lookup", host="web.test", verdict="allowed")
    assert guest.entry("start")["command"][0] == "python3"
    assert "private-" not in cordon("log", "--json").stdout
    assert "GET http://web.test/a 200" in cordon("log").stdout
    assert "--allow" in cordon("allow", "net", "refused.test", status=125).stderr

    with (cordon.workspaces / "net" / "record.jsonl").open("a") as file:
        print('{"version":1,"time":"","event":"x","a":"\\u001b[2J"}\n{"cut', file=file, flush=True)
        assert "\x1b" not in cordon("log").stdout
        print('{"version":2}', file=file, flush=True)
        assert "newer" in cordon("log", status=125, stdout=subprocess.DEVNULL).stderr


@pytest.mark.parametrize("everything", [False, True])
def test_a_crash_hides_no_request(cordon, everything):
    file = cordon.workspaces / "net" / "record.jsonl"
    on_arrival = []

    def answer(request):
        on_arrival.append(request.path in file.read_text())
        if request.path == "/cut":
            request.begin(200, {})
            request.wait_for_hangup()
        else:
            request.reply()

    def requests():
        return [entry for entry in record(cordon, "net") if "path" in entry]

    with HttpServer(answer) as server:
        guest = Guest.run(cordon, "--allow", "web.test", *server.resolve("web.test"))
        guest.ask("http://web.test/whole")
        guest.entry("request", path="/whole")
        guest("p = dial('web.test', 80); p.send(b'GET /cut HTTP/1.0\\r\\n\\r\\n')\nread(p, b'200')")
        assert [entry["event"] for entry in requests()] == ["request", "begin"]
        victims = descendants(guest.process.pid).items()
        victims = [pid for pid, name in victims if everything or name == "cordon-gateway"]
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for pid in victims:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, number)
        guest.process.communicate(timeout=PATIENCE)

    assert on_arrival == [True, True]
    wait_for(lambda: all(entry["event"] == "request" for entry in requests()))
    told = [(entry["path"], entry["status"], "unfinished" in entry) for entry in requests()]
    assert told == [("/whole", 200, False), ("/cut", 0, True)]
    assert "GET http://web.test/cut unfinished" in cordon("log", "net").stdout


def test_a_request_that_cannot_be_recorded_is_not_sent(cordon):
    file = cordon.workspaces / "net" / "record.jsonl"
    with HttpServer() as server:
        guest = Guest.run(cordon, "--allow", "web.test", *server.resolve("web.test"))
        guest.ask("http://web.test/recorded")
        # The record becomes the one file that is too large for its writer to add to.
        os.truncate(file, 1 << 26)
        resource.prlimit(holder_of(file), resource.RLIMIT_FSIZE, (1 << 26, 1 << 26))
        print(
            json.dumps("talk('GET /unseen HTTP/1.0\\r\\n\\r\\n', 'web.test', 80)"),
            file=guest.process.stdin,
            flush=True,
        )
        assert "no room for another request" in guest.close(124)
    assert [seen.path for seen in server.seen] == ["/recorded"]


@pytest.mark.slow
def test_flood_neither_grows_the_record_nor_hides_requests(cordon):
    with HttpServer() as server:
        guest = Guest.run(cordon, "--allow", "web.test", *server.resolve("web.test"))
        guest.ask("http://web.test/before")
        guest(
            """
            resolver = socket.socket(type=socket.SOCK_DGRAM)
            resolver.connect((open("/etc/resolv.conf").read().split("nameserver")[1].split()[0], 53))
            for n in range(10000):
                name = (b"\\x3c%060d" % n) * 4
                resolver.send(b"\\0\\1\\1\\0\\0\\1" + bytes(6) + name + b"\\0\\0\\x10\\0\\1")
                resolver.recv(1024)
            0
            """
        )
        guest.ask("http://web.test/after")
        guest.close()
    assert (cordon.workspaces / "net" / "record.jsonl").stat().st_size < 2.1 * 2**20
    entries = record(cordon)
    assert [entry["path"] for entry in entries if "path" in entry] == ["/before", "/after"]
    assert guest.entry("omitted", kind="lookups")["count"] > 0


@pytest.mark.parametrize(
    "lie",
    [
        "m | {'event': 'apply'}",
        "m | {'fields': m['fields'] | {'fix': 'forged'}}",
        "m | {'fields': m['fields'] | {'reason': 'forged' * 2000}}",
    ],
)
def test_a_gateway_that_breaks_the_rules_ends_the_run(cordon, lie):
    script = f"relay(lambda m: {lie} if m['op'] == 'record' else m)"
    StandIns(cordon).replace("cordon-gateway", script)
    said = cordon("run", "--", "bash", "-c", f"{GET}; sleep 1000", status=125).stderr
    assert "the gateway sent a malformed message" in said
    entries = record(cordon)
    assert "forged" not in str(entries) and "apply" not in [entry["event"] for entry in entries]


def test_long_refusals_do_not_silence_the_supervisor(cordon):
    edit = "m | {'fields': m['fields'] | {'reason': 'x' * 8000}} if m['op'] == 'record' else m"
    StandIns(cordon).replace("cordon-gateway", f"relay(lambda m: {edit})")
    script = "for n in {1..20}; do " + GET.replace("web.test", "h$n.test") + "; done"
    said = cordon("run", "--", "bash", "-c", script).stderr
    assert "20 connections refused" in said and "x" * 400 in said


def test_what_a_gateway_says_is_made_safe_before_it_is_stored(cordon):
    edit = r"m | {'fields': m['fields'] | {'reason': '\x1b[2J'}} if m['op'] == 'record' else m"
    StandIns(cordon).replace("cordon-gateway", f"relay(lambda m: {edit})")
    said = cordon("run", "--", "bash", "-c", GET).stderr
    assert r"\x1b[2J" in said and "\x1b" not in said
    assert [entry["reason"] for entry in record(cordon) if entry["event"] == "connection"] == [
        r"\x1b[2J"
    ]
