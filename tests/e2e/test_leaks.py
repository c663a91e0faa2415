"""The programs that last do varied work, some of which fails, and must have lost no memory."""

import pytest
from calls import Call, read_answers, write_calls
from harness import BUILD
from http2 import Http2Server
from leaks import Leaks
from servers import Authority, HttpServer
from serving import Server
from terminal import Terminal
from test_bridge_rules import ask, bridged, ollama
from test_mcp import META, Client

pytestmark = pytest.mark.skipif(
    b"__asan_init" not in (BUILD / "cordon").read_bytes(), reason="needs `make test-sanitized`"
)

CALLS = [
    *(Call("https://old.test/", b"body", http1=http1) for http1 in (False, True)),
    *(Call("https://new.test/", b"body", http1=http1) for http1 in (False, True)),
    Call("https://old.test/denied"),
    Call("http://plain.test/"),
    Call("https://down.test/"),
    Call("https://other.test/"),
    ask(messages=[{"role": "user", "content": "hello"}]),
    ask(model="private"),
    Call("/v1/chat/completions", b"{"),
]


def use_the_tools(client):
    client.ask("server/discover", _meta=META)
    client.ask("initialize")
    client.ask("tools/list", _meta=META)
    client.ask("tools/call", name="absent")
    client.write("{")
    client.read()
    client.cancel(
        client.send("tools/call", name="run_command", arguments={"command": "sleep 1000"})
    )
    client.call("write_file", path="note", content="text")
    client.call("read_file", path="note")
    client.call("read_file", path="absent")
    client.call("run_command", command=7)
    client.run("seq 100000; git add note; git commit -qm note")
    assert not client.call("diff")["isError"]


def test_a_workspace_and_its_clients_leak_nothing(cordon):
    leaks, authority = Leaks(cordon), Authority(cordon.root)
    with (
        HttpServer(tls=authority.context("old.test")) as old,
        Http2Server(tls=authority.context("new.test")) as new,
        HttpServer() as plain,
        ollama() as model,
    ):
        command = write_calls(cordon.project, CALLS)
        flags = [*old.resolve("old.test"), *new.resolve("new.test"), *plain.resolve("plain.test")]
        flags += ["--allow=old.test", "--deny=old.test/denied", "--secret=KEY@new.test"]
        flags += ["--allow=plain.test", "--allow=down.test", "--resolve=down.test:443=127.0.0.1:9"]
        flags += [*authority.flags, *bridged(model), f"--host-port={plain.port}", "--live"]
        cordon("create", "work", *flags, env={"KEY": "sk-dummy-0123456789abcdef"})

        answers = read_answers(cordon("exec", "work", "--", *command, status=None).stdout)
        assert [each.status for each in answers[:6]] == [200, 200, 200, 200, 403, 200]
        assert answers[8].status == 200
        cordon("exec", "work", "--", "curl", "-s", f"localhost:{plain.port}")

    cordon("allow", "work", "late.test")
    cordon("port", "work", "18080:80")
    cordon("port", "work", "18080", "--remove")
    cordon("snapshot", "work", "saved")
    cordon("exec", "work", "--", "absent", status=127)
    cordon("ls")
    cordon.write({"README.md": "edited\n"})
    client = Client(cordon, "work")
    use_the_tools(client)
    script = r"printf '\033]52;c;eA==\a\033[?1049h'; echo shown; exec sleep 1000"
    Terminal(cordon, "exec", "work", "--", "sh", "-c", script).expect(b"shown")

    leaks.check("cordon", "cordon-supervisor", "cordon-gateway", "cordon-channel")
    client.close()


def test_the_server_of_sandboxes_leaks_nothing(cordon):
    leaks = Leaks(cordon)
    server = Server(cordon, "--allow=one.test", "--allow=two.test")
    wishes = {"metadata": {"a": "b"}, "envVars": {"A": "b"}, "network": {"allowOut": ["one.test"]}}
    sandbox = server.create(timeout=3600, **wishes)
    inside = {"E2b-Sandbox-Id": sandbox}
    server.sh(sandbox, "seq 100000")
    server.start(sandbox, "yes").close()
    server(
        "POST", "/files?path=note", b"text", inside | {"Content-Type": "application/octet-stream"}
    )
    server("GET", "/files?path=note", headers=inside)
    server("GET", "/files?path=absent", headers=inside, status=404)
    server("GET", "/v2/sandboxes", headers={"X-API-Key": None}, status=401)
    server("POST", "/v2/sandboxes", b"{", status=400)
    server("POST", "/v2/sandboxes", {"network": {"allowOut": ["other.test"]}}, status=403)
    server("POST", f"/sandboxes/{sandbox}/pause", {}, status=204)
    server("POST", f"/v2/sandboxes/{sandbox}/connect", {"timeout": 3600}, status=201)
    server("POST", f"/sandboxes/{sandbox}/fork", {}, status=201)
    server("DELETE", f"/sandboxes/{sandbox}", status=204)
    assert len(server.listed("metadata=a%3Db")) == 1

    leaks.check("cordon-serve")
    server.stop()
