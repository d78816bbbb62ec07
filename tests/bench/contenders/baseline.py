"""Runs baseline_app.py and mcp_app.py under uvicorn."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from .. import processes, wrk
from ..client import Client, Reply, Request, Session
from ..measure import require
from ..retail import Call
from ..settings import Settings
from .base import Contender, State


class Baseline(Contender):
    def __init__(self, client: Client, pid: int, token: str, reparse: bool) -> None:
        name = "FastAPI, copying by `orjson.loads`" if reparse else "FastAPI, a deep copy per session"
        super().__init__(name, State.PRIVATE, client)
        self.pid, self._owner, self._reparse = pid, Session("", token), reparse

    def opening(self) -> Reply:
        return self.client.send(self._owner, Request("POST", f"/sessions?reparse={self._reparse}", {}))

    def open(self, count: int) -> list[Session]:
        return [Session.opened(self.opening().body) for _ in range(count)]

    def discard(self, sessions: Sequence[Session]) -> None:
        for session in sessions:
            self.client.send(session, Request("DELETE", ""))


class McpBaseline(Baseline):
    def __init__(self, client: Client, pid: int, token: str) -> None:
        super().__init__(client, pid, token, reparse=False)
        self.name, self._answered = "The official Python SDK's MCP server", 0

    def request(self, call: Call) -> Request:
        return call.as_tool().as_mcp()

    def record(self, reply: Any) -> Any:
        return reply["result"]["structuredContent"]

    def audit(self, sessions: Sequence[Session], completed: int) -> None:
        """A tool's error is a 200, so the server counts the calls that worked."""
        answered = sum(self.client.send(session, Request("GET", "")).body["seq"] for session in sessions)
        new, self._answered = answered - self._answered, answered
        require(completed <= new <= completed + wrk.CONNECTIONS, f"wrk completed {completed} calls, and {new} worked")


@contextmanager
def start(settings: Settings, reparse: bool = False) -> Iterator[Baseline]:
    port = processes.free_port()
    with _uvicorn(settings, "baseline_app", port) as pid:
        yield Baseline(Client(port), pid, settings.token, reparse)


@contextmanager
def start_mcp(settings: Settings) -> Iterator[McpBaseline]:
    port = processes.free_port()
    with _uvicorn(settings, "mcp_app", port) as pid:
        yield McpBaseline(Client(port), pid, settings.token)


def _uvicorn(settings: Settings, module: str, port: int) -> AbstractContextManager[int]:
    command = [sys.executable, "-m", "uvicorn", f"{__package__}.{module}:app"]
    command += ["--host", processes.HOST, "--port", str(port), "--loop", "uvloop", "--http", "httptools"]
    command += ["--no-access-log", "--no-proxy-headers", "--no-server-header"]
    return processes.server(command, port, {"RETAIL": str(settings.retail), "OWNER_TOKEN": settings.token})
