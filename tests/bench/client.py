"""A lean keep-alive HTTP client, so that the time measured is mostly the server's."""

import http.client
import json
import select
import time
from dataclasses import dataclass
from typing import Any, Self
from urllib.parse import urlsplit

from .measure import NotMeasured
from .processes import HOST


@dataclass(frozen=True)
class Session:
    """What comes before each request's path, and the token that goes with it."""

    path: str
    token: str = ""

    @classmethod
    def opened(cls, reply: Any) -> Self:
        return cls(urlsplit(reply["url"]).path, reply["token"])


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: Any = None

    @classmethod
    def tool(cls, tool: str, /, **arguments: object) -> Self:
        return cls("POST", f"/tools/{tool}", arguments)

    def as_mcp(self) -> "Request":
        params = {"name": self.path.removeprefix("/tools/"), "arguments": self.body}
        return Request("POST", "/mcp", {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})

    def text(self) -> str:
        return "" if self.body is None else json.dumps(self.body, separators=(",", ":"))


@dataclass(frozen=True)
class Reply:
    status: int
    body: Any
    # Until the last byte arrived. Parsing it is left out.
    seconds: float


def headers(session: Session) -> dict[str, str]:
    """The same for every server. MCP demands this `Accept`."""
    common = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    return common | ({"Authorization": f"Bearer {session.token}"} if session.token else {})


class Client:
    def __init__(self, port: int) -> None:
        self.port = port
        self._connection = http.client.HTTPConnection(HOST, port, timeout=600)

    def attempt(self, session: Session, request: Request) -> Reply:
        connection, body, fields = self._connection, request.text().encode(), headers(session)
        # An idle connection is readable only if the server has closed it.
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()
        start = time.perf_counter()
        connection.request(request.method, session.path + request.path, body or None, fields)
        response = connection.getresponse()
        content = response.read()
        seconds = time.perf_counter() - start
        try:
            return Reply(response.status, json.loads(content), seconds)
        except ValueError:
            return Reply(response.status, content, seconds)

    def send(self, session: Session, request: Request) -> Reply:
        """Demands success, of the request and of any tool that it calls."""
        reply = self.attempt(session, request)
        if reply.status // 100 != 2 or (isinstance(reply.body, dict) and "error" in reply.body):
            raise NotMeasured(f"{request.method} {session.path}{request.path} gave {reply.status} {reply.body!r:.500}")
        return reply
