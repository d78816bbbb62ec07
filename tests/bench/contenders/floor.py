"""The floor, in ../floor: axum and one Redis append, with no token, no world and no result."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .. import processes, redis
from ..client import Client, Request, Session
from ..measure import require_equal
from ..retail import World
from ..settings import Settings
from .base import Contender, State


class Floor(Contender):
    def __init__(self, client: Client, redis_url: str) -> None:
        super().__init__("The floor: axum and one Redis append", State.ABSENT, client)
        self._redis_url = redis_url

    def open(self, count: int) -> list[Session]:
        return [Session(f"/s{number}") for number in range(count)]

    def discard(self, sessions: Sequence[Session]) -> None:
        redis.flush(self._redis_url)

    def verify(self, world: World) -> None:
        first, second = sessions = self.open(2)
        seqs = [self.client.send(session, Request.tool("any")).body["seq"] for session in [first, first, second]]
        require_equal(seqs, [1, 2, 1], "the floor's count of appends")
        self.discard(sessions)


@contextmanager
def start(settings: Settings) -> Iterator[Floor]:
    port = processes.free_port()
    binary = settings.bin_dir / "mockyard-bench-floor"
    with processes.server([binary, f"{processes.HOST}:{port}", settings.redis_url], port):
        yield Floor(Client(port), settings.redis_url)
