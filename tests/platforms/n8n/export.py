"""Workflow exports to vary, and the production system that their nodes call."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

AI, BASE = "@n8n/n8n-nodes-langchain.", "n8n-nodes-base."
TRIGGER, AGENT, MODEL = "When chat message received", "AI Agent", "OpenAI Chat Model"


class Export:
    def __init__(self, name: str, production: str, credential: str) -> None:
        text = Path(__file__).with_name(name).read_text()
        self.json = json.loads(text.replace("https://shop.example.com", production))
        for node in self.json["nodes"]:
            for reference in node.get("credentials", {}).values():
                reference["id"] = credential

    def __getitem__(self, name: str) -> Json:
        return next(node for node in self.json["nodes"] if node["name"] == name)

    def add(self, name: str, kind: str, version: float, parameters: Json) -> None:
        node = {"name": name, "type": kind, "typeVersion": version, "position": [0, 0], "parameters": parameters}
        self.json["nodes"].append(node)

    def connect(self, source: str, target: str, kind: str = "main") -> None:
        outputs = self.json["connections"].setdefault(source, {}).setdefault(kind, [[]])
        outputs[0].append({"node": target, "type": kind, "index": 0})

    @property
    def body(self) -> Json:
        """What n8n's API takes."""
        return {key: self.json[key] for key in ("name", "nodes", "connections", "settings")}


class Production(ThreadingHTTPServer):
    """Answers everything alike, and keeps the paths that were asked for."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.paths: list[str] = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Production

    def do_GET(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.paths.append(self.path)
        body = json.dumps({"name": "production"}).encode()
        self.send_response(404 if self.path.endswith("/missing") else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def log_message(self, *_: Any) -> None:
        pass
