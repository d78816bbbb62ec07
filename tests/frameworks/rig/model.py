"""A scripted model on loopback, behind OpenAI's Chat Completions and Responses APIs and Anthropic's Messages API."""

import json
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from rig import wire
from rig.wire import Call, Json


def call(tool: str, /, **args: Any) -> Call:
    return Call(tool, args)


@dataclass
class Request:
    """One request, in the same form for each API. `body` is what came."""

    path: str
    body: Json
    #: Each is (role, text). The roles are `system`, `user`, `assistant` and `tool`.
    messages: list[tuple[str, str]] = field(init=False)

    def __post_init__(self) -> None:
        self.messages = wire.messages_in(self.body)

    def texts(self, role: str) -> list[str]:
        return [text for speaker, text in self.messages if speaker == role]

    @property
    def text(self) -> str:
        return "\n".join(text for _, text in self.messages)

    @property
    def tools(self) -> list[str]:
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools") or ()]


Reply = str | Call | list[str | Call]
Script = Callable[[Request], Reply]


def by_turn(replies: dict[str, list[Reply]]) -> Script:
    """Answers the latest user message that holds a key with that key's replies, one for each tool round since.

    It keeps no state, so it serves any number of trials. `{result}` in a text is the latest tool result.
    """

    def script(request: Request) -> Reply:
        rounds, previous = 0, ""
        for role, text in reversed(request.messages):
            if role == "user" and (found := [key for key in replies if key in text]):
                reply = replies[max(found, key=text.rfind)][rounds]
                latest = "".join(request.texts("tool")[-1:])
                return reply.replace("{result}", latest) if isinstance(reply, str) else reply
            rounds += role == "tool" != previous
            previous = role
        raise LookupError(f"the script has no reply to {request.texts('user')}")

    return script


class Model:
    """Each reply reports 10 input tokens and 2 output tokens."""

    def __init__(self) -> None:
        self.script: Script = by_turn({})
        self.requests: list[Request] = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        vars(self._server)["model"] = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_BASE": f"{self.url}/v1",
            "OPENAI_API_KEY": "scripted",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": "scripted",
        }

    def __enter__(self) -> "Model":
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        model: Model = vars(self.server)["model"]
        path, body = self.path.partition("?")[0], json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = wire.APIS.get(path.rpartition("/")[2])
        if api is None:
            return self._refuse(404, f"no such API: {path}")
        model.requests.append(request := Request(path, body))
        try:
            reply = model.script(request)
        except Exception as error:  # As a 400, which no client retries.
            return self._refuse(400, f"the script failed: {error!r}")
        parts = reply if isinstance(reply, list) else [reply]
        text = "".join(part for part in parts if isinstance(part, str))
        calls = {f"call_{uuid.uuid4().hex[:12]}": part for part in parts if isinstance(part, Call)}
        whole, events = api(body, text, calls)
        if not body.get("stream"):
            return self._send(200, "application/json", json.dumps(whole))
        self._send(200, "text/event-stream", wire.stream(events))

    def _refuse(self, status: int, message: str) -> None:
        self._send(status, "application/json", json.dumps({"error": {"type": "invalid_request", "message": message}}))

    def _send(self, status: int, kind: str, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_: Any) -> None:
        pass
