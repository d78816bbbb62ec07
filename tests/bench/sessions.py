"""The `sessions` section: how long one takes to open, and what an idle one holds."""

import itertools
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from . import report, retail
from .client import Reply, Session
from .contenders import baseline
from .contenders.base import Contender
from .contenders.mockyard import Mockyard
from .processes import resident_bytes
from .report import Target
from .service import Store, serve
from .settings import Settings

IDLE_BYTES_GOAL = 10_000


@dataclass(frozen=True)
class Cost:
    name: str
    sessions: int
    opening_seconds: float
    server_bytes: float
    store_bytes: float

    @property
    def idle_bytes(self) -> float:
        return self.server_bytes + self.store_bytes


def run(settings: Settings) -> list[Target]:
    # Each on a new process: one that has been under load has freed memory, which would hide growth.
    mix = retail.mix(retail.read_world(settings.retail), settings.seed)
    ours = {store: _mockyard(settings, store, mix) for store in Store}
    deep_copy, reparse = _baseline(settings, mix, reparse=False), _baseline(settings, mix, reparse=True)
    report.table(
        "Sessions",
        "Opening is the median over one keep-alive connection. Memory is growth for each idle session that has made "
        "one call of the mix: the server's and its workers' resident memory, and Redis's `used_memory` or SQLite's "
        "pages. The last row, a faster way to copy than `copy.deepcopy`, is for information.",
        ["Server", "Sessions", "Open", "Idle: server", "Idle: store", "Idle: total"],
        (
            [
                cost.name,
                f"{cost.sessions:,}",
                report.duration(cost.opening_seconds),
                *map(report.size, [cost.server_bytes, cost.store_bytes, cost.idle_bytes]),
            ]
            for cost in [*ours.values(), deep_copy, reparse]
        ),
    )
    judged = ours[Store.REDIS]
    return [
        Target(
            f"{judged.name}: an idle session costs under {report.size(IDLE_BYTES_GOAL)}",
            report.size(judged.idle_bytes),
            judged.idle_bytes < IDLE_BYTES_GOAL,
        ),
    ]


def _mockyard(settings: Settings, store: Store, mix: list[retail.Call]) -> Cost:
    with serve(settings, store) as service:
        ours = Mockyard(service)
        return _cost(
            ours,
            mix,
            max(settings.scaled(10_000), 2_000),
            lambda: service.opening(ours.env_id),
            lambda: (resident_bytes(service.pid), service.stored_bytes()),
        )


def _baseline(settings: Settings, mix: list[retail.Call], reparse: bool) -> Cost:
    with baseline.start(settings, reparse) as peer:
        return _cost(peer, mix, max(settings.scaled(60), 20), peer.opening, lambda: (resident_bytes(peer.pid), 0))


def _cost(
    contender: Contender,
    mix: list[retail.Call],
    count: int,
    opening: Callable[[], Reply],
    weigh: Callable[[], tuple[int, int]],
) -> Cost:
    report.progress(f"sessions: {contender.name}")
    # One session first loads what all of them share: workers, and the cache of default records.
    (first,) = contender.open(1)
    for call in mix:
        contender.client.send(first, contender.request(call))
    before, seconds = weigh(), []
    for call in itertools.islice(itertools.cycle(mix), count):
        reply = opening()
        seconds.append(reply.seconds)
        contender.client.send(Session.opened(reply.body), contender.request(call))
    server, store = ((now - then) / count for now, then in zip(weigh(), before, strict=True))
    return Cost(contender.name, count, statistics.median(seconds), max(server, 0), max(store, 0))
