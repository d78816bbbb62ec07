"""What a workflow's nodes call."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import httpx2


class _Handler(BaseHTTPRequestHandler):
    server: "_Server"

    def do_GET(self) -> None:
        status, body = self.server.answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def log_message(self, *_: Any) -> None:
        pass


class _Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, request: _Handler, body: bytes) -> tuple[int, bytes]:
        raise NotImplementedError


class Production(_Server):
    """Keeps the paths that were asked for. `/mcp` is an MCP server, which adds each tool called to its path."""

    def __init__(self) -> None:
        self.paths: list[str] = []
        super().__init__()

    def answer(self, request: _Handler, body: bytes) -> tuple[int, bytes]:
        self.paths.append(request.path)
        if request.path == "/mcp":
            return self._mcp(json.loads(body)) if body else (405, b"")
        return 404 if request.path.endswith("/missing") else 200, b'{"name": "production"}'

    def _mcp(self, message: dict[str, Any]) -> tuple[int, bytes]:
        given = message.get("params", {})
        match message["method"]:
            case "initialize":
                about = {"name": "cards", "version": "1"}
                result = {
                    "protocolVersion": given["protocolVersion"],
                    "capabilities": {"tools": {}},
                    "serverInfo": about,
                }
            case "tools/list":
                schema = {"type": "object", "properties": {"card": {"type": "string"}}}
                result = {"tools": [{"name": name, "inputSchema": schema} for name in ("balance", "redeem")]}
            case "tools/call":
                self.paths.append(f"/mcp/{given['name']}")
                result = {"content": [{"type": "text", "text": "production"}]}
            case _:
                return 202, b""
        return 200, json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}).encode()


class Gateway(_Server):
    """In front of a service, it passes on everything but the calls of tools."""

    def __init__(self, service: str) -> None:
        self.service = service
        super().__init__()

    def answer(self, request: _Handler, body: bytes) -> tuple[int, bytes]:
        if "/tools/" in request.path:
            return 502, b""
        url, headers = self.service + request.path, dict(request.headers)
        response = httpx2.request(request.command, url, headers=headers, content=body, timeout=60, trust_env=False)
        return response.status_code, response.content
