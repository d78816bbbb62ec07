"""Runs baseline_app.py under uvicorn."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .. import processes
from ..client import Client, Reply, Request, Session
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


@contextmanager
def start(settings: Settings, reparse: bool = False) -> Iterator[Baseline]:
    port = processes.free_port()
    command = [sys.executable, "-m", "uvicorn", f"{__package__}.baseline_app:app"]
    command += ["--host", processes.HOST, "--port", str(port), "--loop", "uvloop", "--http", "httptools"]
    command += ["--no-access-log", "--no-proxy-headers", "--no-server-header"]
    with processes.server(command, port, {"RETAIL": str(settings.retail), "OWNER_TOKEN": settings.token}) as pid:
        yield Baseline(Client(port), pid, settings.token, reparse)
