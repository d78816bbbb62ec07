"""An OTLP/HTTP receiver that only keeps what it is sent, and reads it between rounds."""

import threading
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from ..processes import HOST

# The protobuf fields that lead from an export to its spans' names: resource_spans, scope_spans, spans, name.
SPAN_NAMES = (1, 2, 2, 5)
VARINT, FIXED_64, BYTES, FIXED_32 = 0, 1, 2, 5


class Sink:
    def __init__(self) -> None:
        self.url = ""
        self.unread: deque[tuple[str, bytes]] = deque()
        self.spans: Counter[str] = Counter()
        self.metric_exports = 0

    def read(self) -> None:
        while self.unread:
            path, body = self.unread.popleft()
            if path == "/v1/traces":
                self.spans.update(name.decode() for name in _find(body, SPAN_NAMES))
            self.metric_exports += path == "/v1/metrics"


@contextmanager
def start() -> Iterator[Sink]:
    sink = Sink()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self) -> None:
            sink.unread.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: application/x-protobuf\r\nContent-Length: 0\r\n\r\n")

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        sink.url = f"http://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever).start()
        try:
            yield sink
        finally:
            server.shutdown()


def _find(message: bytes, path: tuple[int, ...]) -> Iterator[bytes]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == VARINT:
            _, at = _varint(message, at)
            continue
        size, at = _varint(message, at) if tag & 7 == BYTES else ({FIXED_64: 8, FIXED_32: 4}[tag & 7], at)
        if tag >> 3 == path[0]:
            field = message[at : at + size]
            yield from _find(field, path[1:]) if path[1:] else [field]
        at += size


def _varint(message: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while message[at] & 0x80:
        value, shift, at = value | (message[at] & 0x7F) << shift, shift + 7, at + 1
    return value | message[at] << shift, at + 1
