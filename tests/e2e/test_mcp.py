import json
import shutil
import subprocess

import pytest
from harness import PATIENCE, TOOLS, wait_for


class Client:
    def __init__(self, cordon, *args):
        self.server = cordon.start("mcp", *args, stdin=subprocess.PIPE, stderr=None)
        self.count = 0

    def write(self, line):
        self.server.stdin.write(line + "\n")
        self.server.stdin.flush()

    def read(self):
        return json.loads(self.server.stdout.readline())

    def send(self, method, **params):
        self.count += 1
        self.write(
            json.dumps({"jsonrpc": "2.0", "id": self.count, "method": method, "params": params})
        )
        return self.count

    def ask(self, method, **params):
        number = self.send(method, **params)
        reply = self.read()
        assert reply["id"] == number
        return reply

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)["result"]

    def run(self, command, **arguments):
        return self.call("run_command", command=command, **arguments)["structuredContent"]

    def cancel(self, number):
        self.write(
            json.dumps({"method": "notifications/cancelled", "params": {"requestId": number}})
        )

    def close(self):
        self.server.stdin.close()
        assert self.server.wait(PATIENCE) == 0


def text(result):
    return result["content"][0]["text"]


def test_tools_work_in_the_vm_and_changes_wait_for_review(cordon):
    client = Client(cordon)
    tools = client.ask("tools/list")["result"]["tools"]
    assert [tool["name"] for tool in tools] == ["run_command", "read_file", "write_file", "diff"]

    assert not client.call("write_file", path="a/-b c.txt", content="né\0w\n")["isError"]
    assert text(client.call("read_file", path="a/-b c.txt", offset=1)) == "é\0w\n"
    assert client.call("read_file", path="missing")["isError"]
    assert client.call("run_command", command=7)["isError"]
    done = client.run("echo x >>../README.md; printf 'o\\377'; echo e >&2; exit 3", cwd="a")
    assert (done["status"], done["stdout"], done["stderr"]) == (3, "o\ufffd", "e\n")
    done = client.run("head -c 300000 /dev/zero | tr '\\0' y | tee /tmp/big")
    assert done["truncated"] and len(done["stdout"]) == 65536
    assert "offset 65536" in client.call("read_file", path="/tmp/big")["content"][1]["text"]
    client.call("write_file", path="/tmp/wide", content="€" * 30000)
    page, note = client.call("read_file", path="/tmp/wide")["content"]
    assert "offset 65535" in note["text"]
    assert (
        page["text"] + text(client.call("read_file", path="/tmp/wide", offset=65535)) == "€" * 30000
    )
    assert client.run("sleep 1000", timeout_seconds=1)["end"] == "timeout"

    slow = {"command": "echo $$ >/tmp/pid; exec sleep 1000"}
    number = client.send("tools/call", name="run_command", arguments=slow)
    wait_for(lambda: client.run("test -s /tmp/pid")["status"] == 0)
    client.cancel(number)
    wait_for(lambda: client.run("test -d /proc/$(cat /tmp/pid)")["status"] != 0)

    assert "\n+x\n" in text(client.call("diff"))
    client.close()
    assert cordon.read("README.md") == "hello\n"
    cordon("apply")
    assert cordon.read("README.md") == "hello\nx\n"


def test_a_diff_stalled_by_the_guests_git_can_be_cancelled(cordon):
    client = Client(cordon)
    stall = "#!/bin/sh\necho $$ >/tmp/pid; exec sleep 1000\n"
    client.call("write_file", path="/tmp/git", content=stall)
    client.run("echo x >>README.md; git commit -qam x; sudo install /tmp/git /usr/local/bin")

    number = client.send("tools/call", name="diff", arguments={})
    wait_for(lambda: client.run("test -s /tmp/pid")["status"] == 0)
    client.cancel(number)
    wait_for(lambda: client.run("test -d /proc/$(cat /tmp/pid)")["status"] != 0)

    client.run("sudo rm /usr/local/bin/git")
    assert "\n+x\n" in text(client.call("diff"))
    client.close()


def test_bad_messages_get_errors(cordon):
    client = Client(cordon)
    for line, code in [
        ("{", -32700),
        ("[]", -32600),
        ("[" * 5000, -32700),
        ('{"id": null, "method": "ping"}', -32600),
    ]:
        client.write(line)
        assert client.read()["error"]["code"] == code
    assert client.ask("apply")["error"]["code"] == -32601
    assert client.ask("tools/call", name="allow")["error"]["code"] == -32602
    assert client.ask("ping")["result"] == {}
    client.close()


VERSION, CAPABILITIES = (
    f"io.modelcontextprotocol/{key}" for key in ("protocolVersion", "clientCapabilities")
)
META = {VERSION: "2026-07-28", CAPABILITIES: {}}


def test_a_client_that_only_discovers_starts_no_machine(cordon):
    client = Client(cordon)
    assert "2026-07-28" in client.ask("server/discover", _meta=META)["result"]["supportedVersions"]
    assert client.ask("server/discover")["error"]["code"] == -32602
    client.close()
    assert cordon.json("ls", "--all") == []


def test_each_request_is_answered_in_its_own_revision(cordon):
    client = Client(cordon)
    # In one write, so that the rest is already read when the machine starts.
    methods = ["server/discover", "tools/list", "server/discover"]
    client.write(
        "\n".join(json.dumps({"id": m, "method": m, "params": {"_meta": META}}) for m in methods)
    )
    for method in methods:
        reply = client.read()
        result = reply["result"]
        assert (reply["id"], result["resultType"]) == (method, "complete")
        assert result["ttlMs"] > 0 and result["cacheScope"] == "public"
        assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "cordon"

    for wanted, given in [("2024-11-05", "2024-11-05"), ("2026-07-28", "2025-11-25")]:
        result = client.ask("initialize", protocolVersion=wanted, _meta=META)["result"]
        assert result["protocolVersion"] == given and "resultType" not in result
    assert list(client.ask("tools/list", _meta={"progressToken": 1})["result"]) == ["tools"]
    failed = client.ask("tools/call", name="read_file", _meta=META)["result"]
    assert failed["isError"] and failed["resultType"] == "complete"

    touch = {"name": "run_command", "arguments": {"command": "touch /tmp/refused"}}
    error = client.ask("tools/call", **touch, _meta={VERSION: "2099-01-01"})["error"]
    assert (error["code"], error["data"]["requested"]) == (-32022, "2099-01-01")
    assert error["data"]["supported"][:2] == ["2026-07-28", "2025-11-25"]
    for meta in [
        {VERSION: "2026-07-28"},
        {CAPABILITIES: {}},
        META | {VERSION: 7},
        META | {CAPABILITIES: []},
    ]:
        assert client.ask("tools/call", **touch, _meta=meta)["error"]["code"] == -32602
    assert client.run("test -e /tmp/refused")["status"] == 1
    assert client.ask("ping", _meta=META)["error"]["code"] == -32601
    client.close()


def test_a_lasting_workspace_is_served_and_left_running(cordon):
    cordon("create", "kept")
    assert "kept" in cordon("mcp", "kept", "--allow", "a.test", status=125).stderr
    client = Client(cordon, "kept")
    client.call("write_file", path="/tmp/note", content="still here")
    client.close()
    assert cordon("exec", "kept", "--", "cat", "/tmp/note").stdout == "still here"


CLIENT = """
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
const [command, args, call] = JSON.parse(process.argv[2]);
const client = new Client({ name: "test", version: "1" });
const patience = { timeout: 280000 };
await client.connect(new StdioClientTransport({ command, args, env: process.env }), patience);
await client.listTools({}, patience);
console.log(JSON.stringify(await client.callTool(call, undefined, patience)));
await client.close();
"""

SERVER = """
import { release } from "node:os";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
const server = new McpServer({ name: "kernel", version: "1" });
server.registerTool("kernel", {}, () => ({ content: [{ type: "text", text: release() }] }));
await server.connect(new StdioServerTransport());
"""


@pytest.mark.slow
def test_the_official_sdk_drives_cordon_and_a_server_confined_by_it(cordon):
    shutil.copytree(TOOLS / "mcp/node_modules", cordon.project / "node_modules", symlinks=True)
    cordon.commit({".gitignore": "node_modules\n", "client.mjs": CLIENT, "server.mjs": SERVER})

    def talk(args, call):
        argv = ["node", "client.mjs", json.dumps([str(cordon.program), args, call])]
        options = {"cwd": cordon.project, "env": cordon.env, "timeout": 2 * PATIENCE}
        return json.loads(subprocess.check_output(argv, **options))

    ours = talk(["mcp"], {"name": "run_command", "arguments": {"command": "uname -r"}})
    confined = ["run", "--discard", "--include", "node_modules", "--", "node", "server.mjs"]
    theirs = talk(confined, {"name": "kernel", "arguments": {}})
    assert "cloud" in text(theirs) and ours["structuredContent"]["stdout"] == text(theirs) + "\n"


# Each prints the revision agreed, the tools, a command's output and the code for an unknown tool.
NEW_TYPESCRIPT = """
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
const [command, mode] = process.argv.slice(1);
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
const patience = { timeout: 280000 };
const transport = new StdioClientTransport({ command, args: ["mcp"], env: process.env });
await client.connect(transport, patience);
const { tools } = await client.listTools({}, patience);
const call = name => client.callTool({ name, arguments: { command: "whoami" } }, patience);
if (mode == "auto") await (await client.listen({ toolsListChanged: true })).closed;
console.log(client.getNegotiatedProtocolVersion(), tools.length.toString(),
    (await call("run_command")).structuredContent.stdout, await call("allow").catch(e => e.code));
await client.close();
"""

NEW_PYTHON = """
import anyio, os, sys
from mcp import Client, MCPError, StdioServerParameters

async def main(command, mode):
    server = StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        tools = (await client.list_tools()).tools
        done = await client.call_tool("run_command", {"command": "whoami"})
        if mode == "auto":
            async with client.listen(tools_list_changed=True) as events:
                assert [event async for event in events] == []
        try:
            await client.call_tool("allow")
        except MCPError as error:
            print(client.protocol_version, len(tools), done.structured_content["stdout"], error.code)

anyio.run(main, *sys.argv[1:])
"""


@pytest.mark.slow
@pytest.mark.parametrize("mode, revision", [("auto", "2026-07-28"), ("legacy", "2025-11-25")])
@pytest.mark.parametrize(
    "client",
    [
        ["node", "--input-type=module", "-e", NEW_TYPESCRIPT],
        [TOOLS / "mcp-python/bin/python", "-c", NEW_PYTHON],
    ],
    ids=["typescript", "python"],
)
def test_the_newest_sdks_speak_either_revision(cordon, client, mode, revision):
    (cordon.project / "node_modules").symlink_to(TOOLS / "mcp/node_modules")
    options = {"cwd": cordon.project, "env": cordon.env, "timeout": PATIENCE, "text": True}
    said = subprocess.check_output([*client, cordon.program, mode], **options)
    assert said.split() == [revision, "4", "user", "-32602"]
    assert len(cordon.json("ls", "--all")) == 1
