"""An exact number of requests, from wrk. Every one must succeed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import wrk
from ..client import Request, Session
from ..measure import require
from ..service import Service


@dataclass(frozen=True)
class Batch:
    rate: float
    replies: list[Any]


def send(
    service: Service, sessions: Sequence[Session], requests: Sequence[Request], each: int, keep: bool = False
) -> Batch:
    """Sends `each` requests to every session. The replies are returned only with `keep`."""
    script, count = Path(__file__).with_name("batch.lua"), each * len(sessions)
    options, arguments = ["-t1", f"-c{wrk.CONNECTIONS}", "-d800s"], [str(count), "replies" if keep else "time"]
    *lines, last = wrk.run(script, options, service.client.port, sessions, requests, *arguments).splitlines()
    require(last.startswith("took "), f"not all of {count:,} requests were answered: {last}")
    return Batch(count / float(last.split()[1]), [json.loads(line) for line in lines if line.startswith("{")])


def open_sessions(service: Service, env_id: str, count: int) -> tuple[float, list[Session]]:
    """Returns how many opened each second, and the sessions."""
    mock = Session(f"/mock/{env_id}", service.settings.token)
    opened = send(service, [mock], [Request("POST", "/sessions", {})], count, keep=True)
    return opened.rate, [Session.opened(reply) for reply in opened.replies]


def journalled(service: Service, sessions: Sequence[Session]) -> list[int]:
    """How many calls each session has had, in no order."""
    return [reply["seq"] for reply in send(service, _owned(service, sessions), [Request("GET", "")], 1, True).replies]


def delete(service: Service, sessions: Sequence[Session]) -> None:
    send(service, _owned(service, sessions), [Request("DELETE", "")], 1)


def _owned(service: Service, sessions: Sequence[Session]) -> list[Session]:
    return [Session(session.path, service.settings.token) for session in sessions]
