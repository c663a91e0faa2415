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
    for line, code in [("{", -32700), ("[]", -32600), ("[" * 5000, -32700)]:
        client.write(line)
        assert client.read()["error"]["code"] == code
    assert client.ask("apply")["error"]["code"] == -32601
    assert client.ask("tools/call", name="allow")["error"]["code"] == -32602
    assert client.ask("ping")["result"] == {}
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
