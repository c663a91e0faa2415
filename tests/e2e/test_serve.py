"""cordon serve through plain HTTP: who is let in, what a client can have, and what lasts."""

import base64
import hashlib
import http.client
import itertools
import json
import random
import shutil
import socket
import time
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

import oci
import pytest
from harness import wait_for
from servers import HttpServer
from serving import STREAM, Server, envelope, messages

NO_KEY = {"X-API-Key": None}

TOKEN = "sk-access-" + "0123456789abcdef" * 3
WITH_LOGIN = """
start: eval "$1"
login:
  sign-in: mkdir ~/.tool; cat > ~/.tool/login.json
  files: .tool/login.json
  allow: [POST api.test/v1]
"""


def signed(token, path, operation="read", expiry=None):
    parts = [path, operation, "", token] + [str(expiry)] * (expiry is not None)
    digest = base64.b64encode(hashlib.sha256(":".join(parts).encode()).digest()).decode()
    query = {"path": path, "signature": "v1_" + digest.rstrip("=")}
    return "/files?" + urlencode(query | ({"signature_expiration": expiry} if expiry else {}))


def check_strangers(server, sandbox, token):
    inside = NO_KEY | {"E2b-Sandbox-Id": sandbox}
    for key in (None, "", server.key[:-1], server.key + "0", token):
        server("GET", "/v2/sandboxes", headers={"X-API-Key": key}, status=401)
    server("POST", "/v2/sandboxes", {}, NO_KEY, status=401)
    server("GET", "/nothing", headers=NO_KEY, status=401)
    server("GET", "/health", headers=inside, status=401)
    server("POST", "/process.Process/Start", envelope({}), inside | STREAM, status=401)

    # A token opens the inside of one sandbox, and nothing else.
    holder = inside | {"X-Access-Token": token}
    server("GET", "/health", headers=holder, status=204)
    server("GET", "/health", headers=holder | {"E2b-Sandbox-Id": "other"}, status=401)
    server("GET", "/v2/sandboxes", headers=holder, status=501)
    server("DELETE", f"/sandboxes/{sandbox}", headers=holder, status=501)

    for header in (
        {"Origin": "http://site.test"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{server.port}"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": f"site.test:{server.port}"},
        {"Host": "localhost.site.test"},
        {"Host": "127.0.0.1.site.test"},
    ):
        server("GET", "/v2/sandboxes", headers=header, status=403)
    server("OPTIONS", "/v2/sandboxes", headers={"Origin": "http://site.test"}, status=403)
    server("GET", "/v2/sandboxes", headers={"Host": "localhost:1"})
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", server.port))


def check_signatures(server, token):
    upload = NO_KEY | {"Content-Type": "application/octet-stream"}
    server("POST", signed(token, "note", "write"), b"<b>hi</b>", upload)
    with server.open("GET", signed(token, "note", expiry=2**40), headers=NO_KEY) as response:
        assert response.read() == b"<b>hi</b>"
        assert response.getheader("Content-Type") == "application/octet-stream"
    for url in (
        signed(token, "note", "write"),
        signed(token, "note", expiry=1),
        signed("", "note"),
        signed(token, "note").replace("note", "other"),
        signed(token, "note") + "&username=root",
    ):
        server("GET", url, headers=NO_KEY, status=401)
    server("GET", signed(token, "note") + "&path=other", headers=NO_KEY, status=400)


def check_wishes(server):
    for status, body in (
        (403, {"network": {"allowOut": ["other.test"]}}),
        (403, {"memoryMB": 1 << 20}),
        (403, {"cpuCount": 65}),
        (404, {"templateID": "../images/default"}),
        (404, {"templateID": "/etc/passwd"}),
        (404, {"templateID": "built"}),
        (501, {"network": {"denyOut": ["192.0.2.0/24"]}}),
        (501, {"network": {"allowOut": ["GET one.test/x"]}}),
        (501, {"network": {"allowPublicTraffic": True}}),
        (501, {"volumeMounts": [{"name": "/", "path": "/host"}]}),
        (501, {"allow": ["other.test"]}),
        (400, {"timeout": -1}),
        (400, {"timeout": 1 << 62}),
        (400, {"metadata": {"big": "x" * 70_000}}),
        (400, {"envVars": {"A=B": "c"}}),
        (400, b"{"),
        (413, b" " * (9 << 20)),
    ):
        answer = server("POST", "/v2/sandboxes", body, status=status)
        assert answer["code"] == status and answer["message"]


def test_only_the_key_opens_it_and_a_client_can_only_narrow(cordon):
    cordon.write({"cordon.yaml": "env: [FROM_PROJECT=1]\n"})
    record = json.loads((cordon.data / "images/default.json").read_text())
    (cordon.data / "images/built.json").write_text(json.dumps(record | {"source": "Dockerfile"}))
    for flag in ("--ro=/etc", "--include=x", "--publish=80", "--live", "--name=x"):
        assert "is not for `cordon serve`" in cordon("serve", flag, status=125).stderr
    assert "--port takes" in cordon("serve", "--port=65536", status=125).stderr

    with HttpServer(lambda request: request.reply(b"page")) as site:
        routes = site.resolve("one.test", 80) + site.resolve("two.test", 80)
        flags = ["--allow=one.test", "--secret=KEY@two.test", "--max-sandboxes=1", *routes]
        server = Server(cordon, *flags, env={"KEY": "host-key", "OTHER": "host-value"})
        check_wishes(server)
        sandbox = server.create(network={"allowOut": ["one.test"]}, metadata={"name": "../x"})
        seen = server.sh(
            sandbox,
            f"curl -s one.test; curl -s two.test; pwd; env; ! ls {cordon.root} 2>/dev/null",
        )
    assert seen.startswith("page") and "/home/user\n" in seen and len(site.seen) == 1
    assert not any(word in seen for word in ("FROM_PROJECT", "host-key", "host-value", "KEY="))
    assert "--max-sandboxes" in server("POST", "/v2/sandboxes", {}, status=429)["message"]
    assert "choose another --port" in cordon("serve", f"--port={server.port}", status=125).stderr

    token = server("GET", f"/sandboxes/{sandbox}")["envdAccessToken"]
    check_strangers(server, sandbox, token)
    check_signatures(server, token)
    inside = {"E2b-Sandbox-Id": sandbox}
    server(
        "GET",
        "/files?" + urlencode({"path": cordon.project / "README.md"}),
        None,
        inside,
        status=404,
    )
    server("GET", f"/sandboxes/{sandbox}/metrics", status=501)
    server("GET", "/", headers=inside | {"E2b-Sandbox-Port": "8000"}, status=501)
    tagged = envelope({"process": {"cmd": "true"}, "tag": "x"})
    [last] = messages(server("POST", "/process.Process/Start", tagged, inside | STREAM))
    assert last["error"]["code"] == "unimplemented"

    server("DELETE", f"/sandboxes/{sandbox}", status=204)
    server("DELETE", f"/sandboxes/{sandbox}", status=404)
    server("GET", "/health", headers=inside, status=502)
    assert not (cordon.workspaces / sandbox / "machine").exists()
    log = cordon("log", sandbox).stdout
    assert "curl -s one.test" in log and "GET http://one.test/ 200" in log and "kill" in log


def check_forms(server, sandbox):
    """Files arrive whole, however the form is cut up and whatever in them looks like its bounds."""
    chance, wanted = random.Random(1), {}
    bits = [
        b"",
        b"\r",
        b"\r\n",
        b"\r\n-",
        b"\r\n--",
        b"\r\n--boun",
        b"--bound\r\n",
        b"\0",
        b"x" * 65530,
    ]
    headers = {"E2b-Sandbox-Id": sandbox, "Content-Type": "multipart/form-data; boundary=bound"}
    for turn in range(6):
        form = b""
        for name in (f"/tmp/forms/{turn}-{number}" for number in range(20)):
            data = b"".join(
                b"." * bool(bit) + bit for bit in chance.choices(bits, k=chance.randrange(4))
            )
            wanted[name] = hashlib.md5(data).hexdigest()
            head = f'--bound\r\nContent-Disposition: form-data; name="file"; filename="{name}"'
            form += head.encode() + b"\r\n\r\n" + data + b"\r\n"
        form += b"--bound--\r\n"
        cuts = [0, *sorted(chance.sample(range(1, len(form)), 500)), len(form)]
        pieces = (form[start:end] for start, end in itertools.pairwise(cuts))
        assert len(server("POST", "/files", pieces, headers)) == 20
    sums = server.sh(sandbox, "md5sum /tmp/forms/*").splitlines()
    assert {name: digest for digest, name in map(str.split, sums)} == wanted
    server("POST", "/files", form[:-20], headers, status=400)


def resident(server):
    return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * 4096


@pytest.mark.slow
def test_sandboxes_outlive_the_server_and_come_under_the_next_one(cordon):
    cordon("create", "mine", "--no-project")
    with HttpServer(lambda request: request.reply(b"page")) as site:
        routes = site.resolve("one.test", 80)
        server = Server(cordon, "--allow=one.test", *routes)
        for name in ("mine", "..%2Fworkspaces%2Fmine"):
            server("DELETE", f"/sandboxes/{name}", status=404 if name == "mine" else 501)
            server("POST", "/v2/sandboxes", {"templateID": name}, status=404)
        server("GET", "/health", headers={"E2b-Sandbox-Id": "mine"}, status=502)

        kept, brief = server.create(timeout=3000), server.create()
        assert server.sh(kept, "sleep 9999 & echo $! >pid; curl -s one.test") == "page"

        # A client that does not read stalls its command, and nothing else.
        before = resident(server)
        with server.start(kept, "head -c 1G /dev/zero; touch finished"):
            assert server.sh(kept, "sleep 2; ls") == "pid\n"
            assert resident(server) < before + (32 << 20)
            server.sh(kept, "pkill head; pkill -f 'touch [f]inished' || true")

        check_forms(server, kept)

        other = Server(cordon)
        assert other.key != server.key and other.listed() == []
        assert any(f"`kill {other.process.pid}`" in line for line in other.process.stderr)
        other.stop()

        server("POST", f"/sandboxes/{brief}/timeout", {"timeout": 2}, status=204)
        server.process.kill()
        server.process.wait()
        time.sleep(2)
        other = Server(cordon, f"--port={other.port}")
        assert any(f"--port {server.port}` takes" in line for line in other.process.stderr)
        other.stop()
        again = Server(cordon, f"--port={server.port}", *routes)
        assert again.key == server.key and again.listed() == [kept]
        assert not (cordon.workspaces / brief / "machine").exists()
        assert "page" not in again.sh(kept, "kill -0 $(cat pid) && { curl -s one.test; true; }")

    again("POST", f"/sandboxes/{kept}/timeout", {"timeout": 0}, status=204)
    wait_for(lambda: not (cordon.workspaces / kept / "machine").exists())
    assert "reason: timeout" in cordon("log", kept).stdout
    children = Path(f"/proc/{again.process.pid}/task").glob("*/children")
    assert not "".join(each.read_text() for each in children), "every supervisor is reaped"
    cordon("exec", "mine", "--", "true")

    # The way to a new key for one server leaves the others theirs.
    again.stop()
    shutil.rmtree(cordon.workspaces.parent / "serve/0")
    assert Server(cordon).key == other.key


@pytest.mark.slow
def test_a_limit_counts_only_what_is_there_and_a_repeat_must_be_the_same(cordon):
    server = Server(cordon, "--max-sandboxes=1", "--timeout=1h")
    once = {"Idempotency-Key": "once"}
    made = server("POST", "/v2/sandboxes", {"timeout": 7200, "secure": True}, once, status=201)
    first, start, end = made["sandboxID"], made["startedAt"], made["endAt"]
    assert datetime.fromisoformat(end) - datetime.fromisoformat(start) == timedelta(hours=1)
    assert (
        server("POST", "/v2/sandboxes", {"secure": True, "timeout": 7200}, once, status=201) == made
    )
    closed = {"timeout": 7200, "secure": True, "allow_internet_access": False}
    assert first in server("POST", "/v2/sandboxes", closed, once, status=409)["message"]

    server("POST", "/v2/sandboxes", {}, status=429)
    cordon("stop", first)
    second = server.create()
    server("POST", f"/sandboxes/{first}/connect", {}, status=429)
    cordon("rm", second)
    server("POST", f"/sandboxes/{first}/connect", {}, status=201)
    assert server.listed() == [first]
    server("POST", "/v2/sandboxes", {}, status=429)

    cordon("rm", first)
    sleeper = server.create(autoPause=True, autoResume={"enabled": True})
    server("POST", f"/sandboxes/{sleeper}/pause", {}, status=204)
    cordon("stop", server.create())
    assert server.sh(sleeper, "echo awake") == "awake\n"


@pytest.mark.slow
def test_a_spent_budget_stops_a_sandbox_until_a_client_connects(cordon):
    with HttpServer(lambda request: request.reply(b"page")) as site:
        flags = ["--secret=KEY@one.test", "--max-requests=1", *site.resolve("one.test", 80)]
        server = Server(cordon, *flags, env={"KEY": "host-key"})
        sandbox = server.create(allow_internet_access=False)
        server("PUT", f"/sandboxes/{sandbox}/network", {}, status=204)
        with server.start(sandbox, "curl -s one.test one.test; sleep 999") as response:
            with pytest.raises(http.client.IncompleteRead):
                response.read()
        server("POST", f"/sandboxes/{sandbox}/connect", {}, status=201)
        assert server.sh(sandbox, "curl -s one.test; echo $KEY").startswith(
            "pagecordon-placeholder"
        )
    assert len(site.seen) == 2


@pytest.mark.slow
def test_a_sandbox_gets_no_login_although_the_agent_does(cordon):
    (cordon.config / "agents").mkdir()
    (cordon.config / "agents/standin.yaml").write_text(WITH_LOGIN)
    cordon("login", "standin", input=json.dumps({"accessToken": TOKEN}))
    with HttpServer(lambda request: request.reply(b"page")) as site:
        look = f"grep -rlF {TOKEN} /home /tmp /run; env | grep -F {TOKEN}; curl -s api.test/v1"
        flags = ["--allow=api.test", *site.resolve("api.test", 80)]
        assert "login.json" in cordon("standin", "--", f"grep -rlF {TOKEN} /home").stdout
        server = Server(cordon, *flags)
        server("POST", "/v2/sandboxes", {"templateID": "standin"}, status=404)
        assert server.sh(server.create(), f"exec 2>/dev/null; {look}") == "page"
    assert TOKEN not in str(site.seen[0].headers)


@pytest.mark.long
def test_a_kill_that_fails_is_tried_again(cordon):
    server = Server(cordon)
    sandbox = server.create()
    server("POST", f"/sandboxes/{sandbox}/pause", {}, status=204)
    facts = cordon.workspaces / sandbox / "workspace.json"
    facts.chmod(0)
    server("DELETE", f"/sandboxes/{sandbox}", status=500)
    facts.chmod(0o600)
    wait_for(lambda: not (cordon.workspaces / sandbox / "machine").exists())


@pytest.mark.long
def test_an_image_with_only_a_shell_is_a_template(cordon):
    folder = oci.write_folder(cordon.root / "bare", oci.layout([oci.busybox()]))
    cordon("image", "import", folder, "--name", "bare")
    server = Server(cordon)
    sandbox = server.create(templateID="bare")
    inside = {"E2b-Sandbox-Id": sandbox}
    assert server.sh(sandbox, "echo hi >note; echo $0") == "/bin/sh\n"
    listing = server("POST", "/filesystem.Filesystem/ListDir", {"path": "~"}, inside)
    assert [each["owner"] for each in listing["entries"] if each["name"] == "note"] == ["user"]
    server("DELETE", "/templates/bare", status=403)

    pinned = Server(cordon, "--image=bare")
    pinned("POST", "/v2/sandboxes", {"templateID": "default"}, status=404)
