"""Servers on the host's loopback that stand in for the outside world.

def hello(request: Request) -> None:
    request.reply(b"hello")

authority = Authority(tmp_path)
with HttpServer(hello, tls=authority.context("api.test")) as server:
    flags = ["--allow", "api.test", *server.resolve("api.test"), *authority.flags]
    ...
    assert server.seen[0].path == "/"
"""

import base64
import json
import select
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, Self


class Authority:
    """A certificate authority whose files are kept in `folder`."""

    def __init__(self, folder: Path, name: str = "test-ca") -> None:
        self.folder = folder
        self.name = name
        self.certificate, self.key = self._make(name, "-addext", "keyUsage=keyCertSign")
        self.flags = ["--upstream-ca", str(self.certificate)]

    def _make(self, name: str, *extra: str | Path) -> tuple[Path, Path]:
        certificate = self.folder / f"{self.name}-{name}.pem"
        key = certificate.with_suffix(".key")
        command = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        subprocess.run(
            [*command.split(), "-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *extra],
            check=True,
            capture_output=True,
        )
        return certificate, key

    def issue(self, *hosts: str) -> tuple[Path, Path]:
        """The files of a certificate for `hosts`, and of its key."""
        names = ",".join(f"DNS:{host}" for host in hosts)
        return self._make(
            hosts[0],
            *("-CA", self.certificate, "-CAkey", self.key),
            *("-addext", f"subjectAltName={names}"),
            *("-addext", "basicConstraints=critical,CA:FALSE"),
        )

    def context(self, *hosts: str) -> ssl.SSLContext:
        """A server's TLS settings, with a certificate for `hosts`."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*self.issue(*hosts))
        return context


class Request(BaseHTTPRequestHandler):
    """One request: `command`, `path`, `headers`, `body`, and ways to answer."""

    protocol_version = "HTTP/1.1"
    body = b""

    def read_body(self) -> Iterator[bytes]:
        """Yields the body piece by piece; for servers made with `read_bodies=False`."""
        if self.headers.get("Transfer-Encoding") != "chunked":
            yield from self._read(int(self.headers.get("Content-Length", 0)))
            return
        while size := int(self.rfile.readline() or b"-1", 16):
            yield from self._read(size)
            self.rfile.readline()
        self.rfile.readline()

    def _read(self, size: int) -> Iterator[bytes]:
        while size:
            piece = self.rfile.read(min(size, 1 << 16)) if size > 0 else b""
            if not piece:
                raise ConnectionAbortedError("the request was cut short")
            size -= len(piece)
            yield piece

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def reply(
        self, body: bytes = b"", status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        self.begin(status, {"Content-Length": str(len(body)), **(headers or {})})
        if self.command != "HEAD":
            self.wfile.write(body)

    def reply_json(self, value: object, status: int = 200) -> None:
        self.reply(json.dumps(value).encode(), status, {"Content-Type": "application/json"})

    def stream(self, pieces: Iterable[bytes], content_type: str = "text/event-stream") -> None:
        """Sends each piece as a chunk as soon as it is produced."""
        self.begin(200, {"Content-Type": content_type, "Transfer-Encoding": "chunked"})
        for piece in pieces:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def wait_for_hangup(self, timeout: float = 120) -> bool:
        """Whether the client closed the connection within `timeout` seconds."""
        self.close_connection = True
        try:
            return bool(select.select([self.connection], [], [], timeout)[0]) and not (
                self.rfile.read(1)
            )
        except OSError:
            return True

    def _serve(self) -> None:
        assert isinstance(self.server, HttpServer)
        if self.server.read_bodies:
            self.body = b"".join(self.read_body())
        # One handler object serves a whole connection, so keep this request's state apart.
        seen = object.__new__(Request)
        seen.__dict__.update(self.__dict__)
        self.server.seen.append(seen)
        self.server.answer(self)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_CONNECT = _serve

    def log_message(self, format: str, *args: Any) -> None:
        pass


class TcpServer(socketserver.ThreadingTCPServer):
    """Calls `talk` with each connection, on a thread. Serves inside a `with` block."""

    daemon_threads = True
    block_on_close = False
    allow_reuse_address = True
    request_queue_size = 1024

    def __init__(
        self,
        talk: Callable[[socket.socket], object],
        tls: ssl.SSLContext | None = None,
        address: str = "127.0.0.1",
        port: int = 0,
    ) -> None:
        self.address_family = socket.AF_INET6 if ":" in address else socket.AF_INET
        super().__init__((address, port), socketserver.BaseRequestHandler)
        self.talk = talk
        self.tls = tls
        self.port: int = self.socket.getsockname()[1]
        self.address = f"[{address}]:{self.port}" if ":" in address else f"{address}:{self.port}"
        self.connections: list[object] = []

    def resolve(self, host: str, port: int | None = None) -> list[str]:
        """The flag that makes `host` lead here, on port 443 or 80 unless told."""
        return ["--resolve", f"{host}:{port or (443 if self.tls else 80)}={self.address}"]

    def finish_request(self, request: Any, client_address: Any) -> None:
        self.connections.append(client_address)
        request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self.tls.wrap_socket(request, server_side=True) if self.tls else request as connection:
            self.talk(connection)

    def handle_error(self, request: Any, client_address: Any) -> None:
        # Clients that hang up or distrust the certificate are part of many tests.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class HttpServer(TcpServer):
    """Calls `answer` with each request, after adding it to `seen`."""

    def __init__(
        self,
        answer: Callable[[Request], object] = lambda request: request.reply(b"ok\n"),
        tls: ssl.SSLContext | None = None,
        address: str = "127.0.0.1",
        port: int = 0,
        read_bodies: bool = True,
    ) -> None:
        super().__init__(lambda peer: Request(peer, peer.getpeername(), self), tls, address, port)
        self.answer = answer
        self.read_bodies = read_bodies
        self.seen: list[Request] = []
        self.url = f"{'https' if tls else 'http'}://{self.address}"


def git_backend(root: Path, token: str) -> Callable[[Request], None]:
    """git's own HTTP server, behind a login."""
    login = "Basic " + base64.b64encode(f"x-access-token:{token}".encode()).decode()

    def answer(request: Request) -> None:
        if request.headers.get("Authorization") != login:
            return request.reply(status=401, headers={"WWW-Authenticate": 'Basic realm="git"'})
        path, _, query = request.path.partition("?")
        env = {
            "GIT_PROJECT_ROOT": str(root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "me",
            "REQUEST_METHOD": request.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.body, env=env, capture_output=True, check=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        return request.reply(
            body, headers=dict(line.split(": ", 1) for line in head.decode().splitlines())
        )

    return answer
