"""Whether a session slows down as it grows, and what reading its history costs."""

import statistics
from collections.abc import Callable
from typing import Any

from ..client import Request, Session
from ..measure import require_equal, typical
from ..report import duration
from ..service import Service
from ..settings import Settings
from .warehouse import WRITE_TOOL, Warehouse

CALLS_A_WRITE = 10
PAGE = 100


def changed_records(settings: Settings) -> int:
    return settings.scaled(10_000)


def note(settings: Settings) -> str:
    changed = changed_records(settings)
    return (
        f"{changed * CALLS_A_WRITE:,} Starlark calls, one at a time, that change {changed:,} records of "
        f"{2 * changed:,}. Medians; the first and last calls are a twentieth of them each."
    )


def measure(service: Service) -> dict[str, str]:
    changed = changed_records(service.settings)
    world = Warehouse(service.settings, 2 * changed)
    session = service.open(service.deploy(world.folder))
    rows = _grow(service, session, world, changed) | _look_back(service, session, world, changed)
    service.discard([session])
    return rows


def _labelled(world: Warehouse, index: int) -> dict[str, Any]:
    return world.item(index) | {"label": f"Changed {index}"}


def _grow(service: Service, session: Session, world: Warehouse, changed: int) -> dict[str, str]:
    def call(request: Request, expected: object) -> float:
        reply = service.client.send(session, request)
        require_equal(reply.body["result"], expected, "a result in the long session")
        return reply.seconds

    writes, reads = [], []
    for index in range(changed):
        item = _labelled(world, index)
        writes.append(call(Request.tool(WRITE_TOOL, item_id=item["item_id"], label=item["label"]), item))
        # Reads reach back over all that has been changed so far.
        for step in range(1, CALLS_A_WRITE):
            earlier = _labelled(world, index * step // CALLS_A_WRITE)
            reads.append(call(Request.tool("read_item", item_id=earlier["item_id"]), earlier))
    rows = {}
    for name, seconds in {"reads": reads, "writes": writes}.items():
        window = len(seconds) // 20
        rows[f"The first {name}"] = duration(statistics.median(seconds[:window]))
        rows[f"The last {name}"] = duration(statistics.median(seconds[-window:]))
    return rows


def _look_back(service: Service, session: Session, world: Warehouse, changed: int) -> dict[str, str]:
    half = changed // 2
    middle = half * CALLS_A_WRITE

    def changes(count: int) -> dict[str, Any]:
        return {item["item_id"]: item for item in (_labelled(world, index) for index in range(count))}

    def get(path: str, part: Callable[[Any], object], expected: object) -> str:
        def sample() -> float:
            reply = service.as_owner(session, Request("GET", path))
            require_equal(part(reply.body), expected, f"the reply to {path}")
            return reply.seconds

        return duration(typical(sample, 25))

    forks = []

    def fork() -> float:
        reply = service.as_owner(session, Request("POST", "/fork", {}))
        forks.append(Session.opened(reply.body))
        return reply.seconds

    def first_call(forked: Session) -> float:
        last = _labelled(world, changed - 1)
        reply = service.client.send(forked, Request.tool("read_item", item_id=last["item_id"]))
        require_equal(reply.body, {"seq": changed * CALLS_A_WRITE + 1, "result": last}, "a fork's first reply")
        service.as_owner(forked, Request("DELETE", ""))
        return reply.seconds

    start = {item["item_id"]: item for item in map(world.item, range(world.size))}
    return {
        "`changes`": get("/changes", lambda body: body["changes"]["item"], changes(changed)),
        "`state`": get("/state", lambda body: body["records"]["item"], start | changes(changed)),
        "`state?at=` the middle": get(
            f"/state?at={middle}", lambda body: body["records"]["item"], start | changes(half)
        ),
        f"`journal`, {PAGE} entries from the middle": get(
            f"/journal?after={middle}&limit={PAGE}",
            lambda body: [entry["seq"] for entry in body["entries"]],
            list(range(middle + 1, middle + PAGE + 1)),
        ),
        "`fork`": duration(typical(fork, 3)),
        "A fork's first call": duration(statistics.median(map(first_call, forks))),
    }
