"""Gemini's generateContent API on loopback, in front of the rig's scripted model."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rig import Call, Model, Request


@contextmanager
def serving(model: Model) -> Iterator[None]:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            name = self.path.rpartition("/")[2].partition(":")[0]
            model.requests.append(request := Request(self.path, {**body, "model": name, "messages": _messages(body)}))
            reply = model.script(request)
            part = {"functionCall": vars(reply)} if isinstance(reply, Call) else {"text": reply}
            answer = {
                "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 2},
                "modelVersion": name,
            }
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        model.env.update(GOOGLE_GEMINI_BASE_URL=f"http://127.0.0.1:{server.server_port}", GOOGLE_API_KEY="scripted")
        try:
            yield
        finally:
            server.shutdown()


def _messages(body):
    found = []
    for content in [{**body["systemInstruction"], "role": "system"}, *body["contents"]]:
        for part in content["parts"]:
            if "functionResponse" in part:
                response = part["functionResponse"]["response"]  # ADK puts any other value than a dict under `result`.
                found.append({"role": "tool", "content": str(response.get("result") or json.dumps(response))})
            else:
                found.append({"role": content["role"].replace("model", "assistant"), "content": part.get("text", "")})
    return found
