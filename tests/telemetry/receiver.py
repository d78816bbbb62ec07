"""An OTLP/HTTP endpoint that keeps every byte, and decodes it with OpenTelemetry's own protobuf classes."""

import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


class Loopback:
    """Answers each POST with `self.answer(path, headers, body)`, which gives a content type and a body."""

    def __init__(self):
        answer = self.answer

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                kind, body = answer(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
                self.send_response(200)
                self.send_header("Content-Type", kind)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def plain(value):
    kind = value.WhichOneof("value")
    return [plain(item) for item in value.array_value.values] if kind == "array_value" else getattr(value, kind)


def attributes(message):
    found = {pair.key: plain(pair.value) for pair in message.attributes}
    assert len(found) == len(message.attributes), f"a key is repeated: {message.attributes}"
    return found


@dataclass
class Span:
    name: str
    trace: str
    id: str
    parent: str
    attributes: dict
    resource: dict
    raw: object

    @property
    def failed(self):
        return self.raw.status.code == self.raw.status.STATUS_CODE_ERROR

    def events(self, name):
        return [attributes(event) for event in self.raw.events if event.name == name]

    def __repr__(self):
        return f"Span({self.name!r}, id={self.id}, parent={self.parent}, {self.attributes})"


class Receiver(Loopback):
    def __init__(self):
        super().__init__()
        self.posts = []
        self.env = {"OTEL_EXPORTER_OTLP_ENDPOINT": self.url}

    def answer(self, path, headers, body):
        self.posts.append((path, headers, body))
        return "application/x-protobuf", b""

    def everything(self):
        # A search of compressed bytes would find nothing, whatever they held.
        assert not any(headers["Content-Encoding"] for _, headers, _ in self.posts)
        return b"".join(headers.as_bytes() + body for _, headers, body in self.posts)

    def _decoded(self, signal, kind):
        posts = [(headers, body) for path, headers, body in self.posts if path.endswith(signal)]
        assert all(headers["Content-Type"] == "application/x-protobuf" for headers, _ in posts)
        return [kind.FromString(body) for _, body in posts]

    def spans(self, prefix=""):
        """Those whose name starts so, in the order in which they began."""
        found = [
            Span(
                span.name,
                span.trace_id.hex(),
                span.span_id.hex(),
                span.parent_span_id.hex(),
                attributes(span),
                attributes(group.resource),
                span,
            )
            for request in self._decoded("traces", ExportTraceServiceRequest)
            for group in request.resource_spans
            for scope in group.scope_spans
            for span in scope.spans
            if span.name.startswith(prefix)
        ]
        return sorted(found, key=lambda span: span.raw.start_time_unix_nano)

    def ancestry(self, span):
        """The names from the topmost span that was exported down to this one."""
        parent = next((other for other in self.spans() if (other.trace, other.id) == (span.trace, span.parent)), None)
        return [*(self.ancestry(parent) if parent else []), span.name]

    def metrics(self):
        """The latest of each, by name."""
        return {
            metric.name: metric
            for request in self._decoded("metrics", ExportMetricsServiceRequest)
            for group in request.resource_metrics
            for scope in group.scope_metrics
            for metric in scope.metrics
        }


def eventually(probe, seconds=10):
    deadline = time.monotonic() + seconds
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found
