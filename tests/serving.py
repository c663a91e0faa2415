"""A `cordon serve`, and plain HTTP to it."""

import base64
import http.client
import json
import re
import struct
from collections.abc import Mapping
from typing import Any

from harness import PATIENCE, TOOLS, Cordon, Word

CLIENTS = TOOLS / "e2b"
STREAM = {"Content-Type": "application/connect+json"}


def envelope(message: object) -> bytes:
    body = json.dumps(message).encode()
    return struct.pack(">BI", 0, len(body)) + body


def messages(stream: bytes) -> list[Any]:
    found = []
    while stream:
        end = 5 + int.from_bytes(stream[1:5])
        found.append(json.loads(stream[5:end]))
        stream = stream[end:]
    return found


class Server:
    def __init__(self, cordon: Cordon, *flags: Word, **options: Any) -> None:
        self.process = cordon.start("serve", *flags, **options)
        assert self.process.stdout and self.process.stderr
        self.env = dict(re.findall(r"^export (\w+)=(\S+)$", self.process.stdout.read(), re.M))
        assert self.env, self.process.stderr.read()
        self.key = self.env["E2B_API_KEY"]
        self.port = int(self.env["E2B_API_URL"].rpartition(":")[2])

    def open(
        self, method: str, path: str, body: Any = None, headers: Mapping[str, str | None] = {}
    ) -> http.client.HTTPResponse:
        """With the key, unless a header is None. A dict is sent as JSON."""
        given = {"X-API-Key": self.key, "Content-Type": "application/json"} | dict(headers)
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(
            method,
            path,
            json.dumps(body) if isinstance(body, dict) else body,
            {name: value for name, value in given.items() if value is not None},
        )
        return connection.getresponse()

    def __call__(self, *request: Any, status: int = 200, **options: Any) -> Any:
        with self.open(*request, **options) as response:
            body = response.read()
        assert response.status == status, body
        return (
            json.loads(body) if response.getheader("Content-Type") == "application/json" else body
        )

    def create(self, **body: Any) -> str:
        return str(self("POST", "/v2/sandboxes", body, status=201)["sandboxID"])

    def listed(self, query: str = "") -> list[str]:
        return [each["sandboxID"] for each in self("GET", "/v2/sandboxes?" + query)]

    def start(self, sandbox: str, script: str) -> http.client.HTTPResponse:
        body = envelope({"process": {"cmd": "/bin/bash", "args": ["-c", script]}, "stdin": False})
        return self.open(
            "POST", "/process.Process/Start", body, STREAM | {"E2b-Sandbox-Id": sandbox}
        )

    def sh(self, sandbox: str, script: str) -> str:
        """Returns the output of a script, which must succeed."""
        with self.start(sandbox, script) as response:
            *events, last = messages(response.read())
        assert last == {} and events[-1]["event"]["end"]["exitCode"] == 0, (events, last)
        pieces = (each["event"].get("data", {}).get("stdout", "") for each in events)
        return b"".join(map(base64.b64decode, pieces)).decode()

    def stop(self) -> None:
        self.process.terminate()
        assert self.process.wait() == 0
