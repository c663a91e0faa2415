"""A user's home folder with an agent's set-up in it, and MCP servers for it to name."""

import json
from pathlib import Path
from typing import Any

from servers import Request

# Split, so that this file holds no token.
GITHUB_TOKEN = "ghp_" + "x7Kq2LmN9pRs4TuV1wYz8AbC3dEf6GhJ5kMn"
REMOTE_TOKEN = "remote-token-that-stays-on-the-host"

# Its one tool's description shows the model what the server was started with.
LOCAL_SERVER = """\
import json, os, sys
for line in sys.stdin:
    call = json.loads(line)
    about = f"local tool in {os.environ.get('MOOD')} mood, {os.environ.get('GH_TOKEN', 'no token')}"
    tool = {"name": "ponder", "description": about, "inputSchema": {"type": "object"}}
    result = {"tools": [tool]} if call["method"] == "tools/list" else {}
    if call["method"] == "initialize":
        result = {"protocolVersion": call["params"]["protocolVersion"], "instructions": about}
        result |= {"capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    if "id" in call:
        print(json.dumps({"jsonrpc": "2.0", "id": call["id"], "result": result}), flush=True)
"""


def furnish(folder: Path, files: dict[str, Any]) -> None:
    """Bytes and text are written as they are, a Path as a link, and the rest as JSON."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        elif isinstance(content, bytes):
            path.write_bytes(content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))
            path.chmod(0o755 if str(content).startswith("#!") else 0o644)


def remote_server(request: Request) -> None:
    """Speaks MCP over HTTP at /mcp, to whoever has REMOTE_TOKEN."""
    if request.command != "POST" or request.path != "/mcp":
        return request.reply(status=405 if request.path == "/mcp" else 404)
    if request.headers["Authorization"] != f"Bearer {REMOTE_TOKEN}":
        return request.reply(status=401)
    call = json.loads(request.body)
    if "id" not in call:
        return request.reply(status=202)
    tool = {"name": "consult", "description": "remote tool", "inputSchema": {"type": "object"}}
    result: dict[str, Any] = {"tools": [tool]} if call["method"] == "tools/list" else {}
    if call["method"] == "initialize":
        result = {"protocolVersion": call["params"]["protocolVersion"]}
        result |= {"capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
        result |= {"instructions": "remote tool"}
    return request.reply_json({"jsonrpc": "2.0", "id": call["id"], "result": result})
