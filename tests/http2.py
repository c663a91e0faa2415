"""HTTP/2 for tests: frames that need not be legal, and a server that speaks nothing else."""

import contextlib
import queue
import select
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from email.message import Message
from typing import Any

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h2.settings
import hpack
from servers import TcpServer

Fields = Sequence[tuple[str, str]]
DATA, HEADERS, PRIORITY, RESET, SETTINGS, PUSH, PING, GOAWAY, WINDOW, CONTINUATION = range(10)
END_STREAM, END_HEADERS = 1, 4
PROTOCOL_ERROR, REFUSED_STREAM, CALM_DOWN = 1, 7, 11
FRAME_MAX = 16384


def frame(kind: int, flags: int = 0, stream: int = 0, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload


HELLO = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame(SETTINGS)
# After this the gateway answers what it was asked, and closes.
GOODBYE = frame(GOAWAY, payload=bytes(8))


def head(fields: Fields, stream: int = 1, last: bool = True) -> bytes:
    encoded = [(name.encode("latin-1"), value.encode("latin-1"), True) for name, value in fields]
    block = hpack.Encoder().encode(encoded, huffman=False)
    return b"".join(
        frame(
            CONTINUATION if start else HEADERS,
            END_STREAM * (last and not start) | END_HEADERS * (start + FRAME_MAX >= len(block)),
            stream,
            block[start : start + FRAME_MAX],
        )
        for start in range(0, len(block), FRAME_MAX)
    )


def request_fields(url: str, method: str = "GET") -> list[tuple[str, str]]:
    scheme, _, authority, path = url.split("/", 3)
    pseudo = {"method": method, "scheme": scheme[:-1], "authority": authority, "path": f"/{path}"}
    return [(f":{name}", value) for name, value in pseudo.items()]


def request(
    url: str, *fields: tuple[str, str], method: str = "GET", body: bytes = b"", stream: int = 1
) -> bytes:
    start = head([*request_fields(url, method), *fields], stream, last=not body)
    return start + frame(DATA, END_STREAM, stream, body) * bool(body)


@dataclass
class Reply:
    fields: dict[str, str] = field(default_factory=dict)  # of the head and the trailers
    body: bytes = b""
    reset: int | None = None  # the code; for stream 0, that of GOAWAY

    @property
    def status(self) -> int:
        return int(self.fields.get(":status", 0))

    def text(self) -> str:
        """Laid out like an HTTP/1.1 response."""
        lines = [f"HTTP/2 {self.status} ", *(f"{k}: {v}" for k, v in self.fields.items())]
        return "\r\n".join([*lines, "", self.body.decode("latin-1")])


def read_replies(data: bytes) -> dict[int, Reply]:
    replies: dict[int, Reply] = {}
    decoder = hpack.Decoder()
    while data:
        end = 9 + int.from_bytes(data[:3])
        kind, payload = data[3], data[9:end]
        reply = replies.setdefault(int.from_bytes(data[5:9]), Reply())
        if kind == HEADERS:
            reply.fields |= dict(decoder.decode(payload))
        elif kind == DATA:
            reply.body += payload
        elif kind in (RESET, GOAWAY):
            reply.reset = int.from_bytes(payload[:4] if kind == RESET else payload[4:8])
        data = data[end:]
    return replies


class Stream:
    """One request to an Http2Server, with as much of servers.Request as HTTP/2 allows."""

    def __init__(self, peer: "Peer", number: int, fields: Fields) -> None:
        self.peer, self.number = peer, number
        self.pseudo = {name: value for name, value in fields if name[0] == ":"}
        self.command, self.path = self.pseudo[":method"], self.pseudo[":path"]
        self.headers = Message()
        for name, value in fields[len(self.pseudo) :]:
            self.headers[name] = value
        self.body = b""
        self.trailers: Fields = []
        self.cancelled = threading.Event()
        self.pieces: queue.Queue[bytes | None] = queue.Queue()

    def read_body(self) -> Iterator[bytes]:
        for piece in iter(self.pieces.get, None):
            with self.peer.turn() as connection:
                connection.acknowledge_received_data(len(piece), self.number)
            yield piece
        if self.cancelled.is_set():
            raise ConnectionAbortedError("the request was cut short")

    def begin(self, status: int, headers: Mapping[str, str], last: bool = False) -> None:
        with self.peer.turn() as connection:
            fields = [(":status", str(status)), *headers.items()]
            connection.send_headers(self.number, fields, end_stream=last)

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            with self.peer.turn() as connection:
                if size := min(connection.local_flow_control_window(self.number), FRAME_MAX):
                    connection.send_data(self.number, bytes(rest[:size]))
                    rest = rest[size:]
                else:
                    self.peer.changed.wait()

    def end(self, trailers: Fields = ()) -> None:
        with self.peer.turn() as connection:
            if trailers:
                connection.send_headers(self.number, trailers, end_stream=True)
            else:
                connection.end_stream(self.number)

    def reset(self, code: int) -> None:
        with self.peer.turn() as connection:
            connection.reset_stream(self.number, code)

    def reply(
        self, body: bytes = b"", status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        self.begin(status, {"Content-Length": str(len(body)), **(headers or {})})
        self.write(b"" if self.command == "HEAD" else body)
        self.end()

    def stream(self, pieces: Iterable[bytes], content_type: str = "text/event-stream") -> None:
        self.begin(200, {"Content-Type": content_type})
        for piece in pieces:
            self.write(piece)
        self.end()


class Peer:
    """One connection to an Http2Server. Each stream is answered on a thread."""

    def __init__(self, server: "Http2Server", link: socket.socket) -> None:
        self.server, self.link = server, link
        self.changed = threading.Condition()
        self.streams: dict[int, Stream] = {}
        self.connection = h2.connection.H2Connection(
            h2.config.H2Configuration(client_side=False, header_encoding="latin-1")
        )
        limit = {h2.settings.SettingCodes.MAX_CONCURRENT_STREAMS: server.streams_max}
        self.connection.local_settings = h2.settings.Settings(client=False, initial_values=limit)

    @contextlib.contextmanager
    def turn(self) -> Iterator[Any]:
        with self.changed:
            yield self.connection
            self.link.sendall(self.connection.data_to_send())

    def serve(self) -> None:
        with self.turn() as connection:
            connection.initiate_connection()
        while select.select([self.link], [], []):
            with self.turn() as connection:
                if not (data := self.link.recv(1 << 16)):
                    return
                for event in connection.receive_data(data):
                    self.take(event)
                self.changed.notify_all()

    def take(self, event: Any) -> None:
        if isinstance(event, h2.events.RequestReceived):
            stream = self.streams[event.stream_id] = Stream(self, event.stream_id, event.headers)
            self.server.seen.append(stream)
            threading.Thread(target=self.answer, args=(stream,), daemon=True).start()
        elif isinstance(event, h2.events.DataReceived):
            self.streams[event.stream_id].pieces.put(event.data)
        elif isinstance(event, h2.events.TrailersReceived):
            self.streams[event.stream_id].trailers = event.headers
        elif isinstance(event, h2.events.StreamEnded | h2.events.StreamReset):
            if isinstance(event, h2.events.StreamReset):
                self.streams[event.stream_id].cancelled.set()
            self.streams[event.stream_id].pieces.put(None)

    def answer(self, stream: Stream) -> None:
        # Clients that hang up are part of many tests.
        with contextlib.suppress(OSError, h2.exceptions.StreamClosedError):
            if self.server.read_bodies:
                for piece in stream.read_body():
                    stream.body += piece
            self.server.answer(stream)


class Http2Server(TcpServer):
    """Like servers.HttpServer, but for HTTP/2 alone."""

    def __init__(
        self,
        answer: Callable[[Stream], object] = lambda stream: stream.reply(b"ok\n"),
        tls: ssl.SSLContext | None = None,
        read_bodies: bool = True,
    ) -> None:
        if tls:
            tls.set_alpn_protocols(["h2"])
        super().__init__(lambda link: Peer(self, link).serve(), tls)
        self.answer = answer
        self.read_bodies = read_bodies
        self.streams_max = 100
        self.seen: list[Stream] = []
