"""Servers for the tests to reach, or to prove that they did not."""

import contextlib
import os
import socket
import socketserver
import threading
from http.server import BaseHTTPRequestHandler


class Handler(BaseHTTPRequestHandler):
    """Answers `ok`. As a proxy it forwards nothing: it answers for the host, inside a tunnel too."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append(f"GET {self.path}")
        self.answer(200, b"ok")

    def do_CONNECT(self):
        self.server.requests.append(f"CONNECT {self.path}")
        self.send_response(200)
        self.end_headers()
        self.close_connection = False
        if self.server.tunnel_tls:
            self.request = self.server.tunnel_tls.wrap_socket(self.request, server_side=True)
            self.setup()

    def answer(self, status, body, headers=()):
        self.send_response(status)
        for name, value in [("Content-Length", len(body)), *headers]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, handler=Handler, *, tls=None, tunnel_tls=None):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.connections = 0
        self.requests = []
        self.tunnel_tls = tunnel_tls
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True


@contextlib.contextmanager
def untouched(family=socket.AF_INET, kind=socket.SOCK_STREAM, address=("127.0.0.1", 0)):
    """Yields the address of a socket, and then asserts that nothing came to it."""
    with socket.socket(family, kind) as sock:
        sock.bind(address)
        sock.setblocking(False)
        if kind == socket.SOCK_STREAM:
            sock.listen()
        yield sock.getsockname()
        with contextlib.suppress(BlockingIOError):
            received = sock.accept() if kind == socket.SOCK_STREAM else sock.recv(100)
            raise AssertionError(f"the socket got {received}")


def without_proxies():
    return {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
