"""What the benchmark needs from a server, and the check that each passes before it is timed."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Any

from .. import retail
from ..client import Client, Request, Session
from ..measure import require_equal
from ..retail import Call, World


class State(StrEnum):
    JOURNALLED = "a world per session, journalled"
    PRIVATE = "a world per session, in memory"
    SHARED = "one world for all, in memory"
    CANNED = "none: a write changes no later read"
    ABSENT = "none: it only appends the request"


class Contender:
    """By default, a server with no sessions that takes tool calls and replies with `{result}`."""

    def __init__(self, name: str, state: State, client: Client) -> None:
        self.name, self.state, self.client = name, state, client

    def open(self, count: int) -> list[Session]:
        return [Session("")] * count

    def discard(self, sessions: Sequence[Session]) -> None:
        """Frees what the sessions hold."""

    def audit(self, sessions: Sequence[Session], completed: int) -> None:
        """Looks for failures under load that no status would show."""

    def request(self, call: Call) -> Request:
        return call.as_tool()

    def record(self, reply: Any) -> Any:
        return reply["result"]

    def verify(self, world: World) -> None:
        first, second = sessions = self.open(2)

        def expect(session: Session, call: Call, expected: dict[str, Any]) -> None:
            record = self.record(self.client.send(session, self.request(call)).body)
            require_equal({key: record.get(key) for key in expected}, expected, f"{self.name}'s answer to {call}")

        for entity, records in world.items():
            for id in list(records)[::25]:
                expect(first, Call(entity, id), records[id])
        id = retail.pending_orders(world)[0]
        write, before = retail.move(id, "1"), world["order"][id]
        after = before if self.state is State.CANNED else before | {"address": write.address}
        expect(first, write, after)
        expect(first, Call("order", id), after)
        expect(second, Call("order", id), after if self.state is State.SHARED else before)
        self.discard(sessions)
