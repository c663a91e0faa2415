"""One running workspace that many network tests share, and a way to run code in it."""

import json
import re
import subprocess
import textwrap
from pathlib import Path
from typing import Any

import http2
from harness import PATIENCE, Cordon, Word, descendants, wait_for

# Runs in the guest. Its own TLS trusts only the workspace's CA, which loads much faster than the
# whole bundle; what stock clients trust is tested with those clients.
DRIVER = """
import json, os, socket, ssl, subprocess, sys, traceback
socket.setdefaulttimeout(200)
context = ssl.create_default_context(cafile="/run/cordon/ca.pem")
context.check_hostname = False

def dial(host, port, tls=False, sni=None, offer=()):
    context.set_alpn_protocols(offer)
    peer = socket.create_connection((host, port))
    return context.wrap_socket(peer, server_hostname=sni or host) if tls else peer

def read(peer, until=None):
    data = b""
    while not (until and until in data) and (piece := peer.recv(65536)):
        data += piece
    return data.decode("latin-1")

def talk(text, host, port, tls=False, sni=None, offer=()):
    with dial(host, port, tls, sni, offer) as peer:
        peer.sendall(text.encode("latin-1"))
        try:
            return read(peer)
        except ConnectionResetError:
            return ""

def sh(script):
    return subprocess.run(["sh", "-ec", script], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True).stdout

for line in sys.stdin:
    try:
        *steps, last = json.loads(line).splitlines()
        exec("\\n".join(steps))
        print(json.dumps({"value": eval(last)}), flush=True)
    except Exception:
        print(json.dumps({"error": traceback.format_exc()}), flush=True)
"""
COMMAND = ("python3", "-c", DRIVER)
CURL = "curl -sS --cacert /run/cordon/ca.pem"
PROTOCOLS = ("http1.1", "http2")  # as curl's options


class Guest:
    def __init__(self, user: Cordon, name: str, process: "subprocess.Popen[str]") -> None:
        self.user, self.name, self.process = user, name, process
        self.protocol = PROTOCOLS[0]  # of ask()

    @classmethod
    def run(cls, user: Cordon, *flags: Word, **options: Any) -> "Guest":
        arguments = ("run", "--name", "net", *flags, "--", *COMMAND)
        return cls(user, "net", user.start(*arguments, stdin=subprocess.PIPE, **options))

    def __call__(self, code: str) -> Any:
        """Runs Python in the guest and returns the value of its last line."""
        assert self.process.stdin and self.process.stdout and self.process.stderr
        print(json.dumps(textwrap.dedent(code).strip()), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read()
        answer = json.loads(line)
        assert "error" not in answer, answer["error"]
        return answer["value"]

    def sh(self, script: str) -> str:
        return str(self(f"sh({script!r})"))

    def ask(self, url: str, *headers: str, method: str = "GET", body: str = "") -> str:
        """Sends one request, with its path exactly as given. Returns the raw response."""
        if self.protocol == "http2":
            pairs = [header.split(": ", 1) for header in headers]
            fields = [(name.lower(), value) for name, value in pairs]
            frames = http2.request(url, *fields, method=method, body=body.encode("latin-1"))
            return self.send_frames(url, frames)[1].text()
        scheme, _, authority, path = url.split("/", 3)
        tls = scheme == "https:"
        host, _, port = authority.partition(":")
        lines = [f"{method} /{path} HTTP/1.1", f"Host: {authority}", "Connection: close", *headers]
        lines += [f"Content-Length: {len(body)}"] * bool(body) + ["", body]
        text = "\r\n".join(lines)
        return str(self(f"talk({text!r}, {host!r}, {port or (443 if tls else 80)}, {tls})"))

    def send_frames(
        self, url: str, frames: bytes, sni: str | None = None
    ) -> dict[int, http2.Reply]:
        """Sends HTTP/2 frames to the URL's server. Returns what came back, by stream."""
        tls = url.startswith("https:")
        host, _, port = url.split("/")[2].partition(":")
        text = (http2.HELLO + frames + http2.GOODBYE).decode("latin-1")
        where = (host, int(port or (443 if tls else 80)), tls, sni, ["h2"])
        return http2.read_replies(self(f"talk({text!r}, *{where!r})").encode("latin-1"))

    def entry(self, event: str, **fields: object) -> dict[str, Any]:
        """Waits for an entry of the record that has these fields, and returns the latest."""
        wanted = fields | {"event": event}
        return wait_for(
            lambda: [
                entry
                for entry in record(self.user, self.name)
                if all(entry.get(key) == value for key, value in wanted.items())
            ],
            str(wanted),
            60,
        )[-1]

    def gateway_peak(self) -> int:
        """The most bytes that the gateway has had resident."""
        names = descendants(self.process.pid)
        pid = next(pid for pid, name in names.items() if name == "cordon-gateway")
        return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) << 10

    def close(self, status: int = 0) -> str:
        """Ends the run and returns what cordon said."""
        said = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == status, said
        return said


def record(user: Cordon, *name: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in user("log", *name, "--json").stdout.splitlines()]


def status_of(response: str) -> int:
    return int(response.split(" ", 2)[1])
