"""What the clients saw, what was done to the servers, and what the sessions held at the end."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Attempt:
    replica: int
    sent: float
    ended: float
    # None if no reply came.
    status: int | None
    body: Any = None

    @property
    def is_handler_failure(self) -> bool:
        return self.status == 500 and self.body["error"]["code"] == "handler_failed"


@dataclass
class Call:
    client: int
    session: str
    tool: str
    # Its `tag` is unique to the call.
    args: dict
    key: str | None
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def tag(self) -> str:
        return self.args["tag"]

    @property
    def answers(self) -> list[Attempt]:
        return [attempt for attempt in self.attempts if attempt.status == 200]


@dataclass
class Fault:
    name: str
    began: float
    healed: float
    # The next fault begins no sooner.
    watched_until: float


@dataclass
class Outcome:
    journal: list[dict]
    # `GET S/state`, from each replica.
    states: list[dict]


@dataclass
class History:
    clients: int
    replicas: int
    shared_sessions: list[str]
    calls: list[Call] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    # A session that could not be read has none.
    outcomes: dict[str, Outcome] = field(default_factory=dict)
