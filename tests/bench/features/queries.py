"""Reads of one record, of a few and of all."""

import random
from collections.abc import Callable
from functools import partial

from ..client import Request
from ..measure import require_equal, typical
from ..report import duration
from ..service import Service
from .warehouse import ITEMS_A_SHELF, Warehouse

NOTE = (
    f"A list or a find picks {ITEMS_A_SHELF} records by a field that is not the key. A query's figure is the median "
    "over random ids, with its very first call in brackets."
)
# From an item's index to a request, and the result that it must have.
Query = Callable[[int], tuple[Request, object]]


def measure(service: Service, env_id: str, world: Warehouse) -> dict[str, str]:
    session, draws = service.open(env_id), random.Random(service.settings.seed)

    def by_id(tool: str, index: int) -> tuple[Request, object]:
        return Request.tool(tool, item_id=world.item(index)["item_id"]), world.item(index)

    def by_shelf(tool: str, index: int) -> tuple[Request, object]:
        return Request.tool(tool, shelf=world.item(index)["shelf"]), world.shelf_of(index)

    def sample(query: Query) -> float:
        request, expected = query(draws.randrange(world.size))
        reply = service.client.send(session, request)
        require_equal(reply.body["result"], expected, f"the result of {request}")
        return reply.seconds

    queries: dict[str, Query] = {
        "Declared get": partial(by_id, "get_item"),
        "Declared list": partial(by_shelf, "list_items"),
        "Starlark `world.get`": partial(by_id, "read_item"),
        "Starlark `world.find`": partial(by_shelf, "find_items"),
        "Starlark sum over `world.all`": lambda _: (Request.tool("total_stock"), world.total_stock),
    }
    rows = {}
    for name, query in queries.items():
        first = sample(query)
        rows[name] = f"{duration(typical(partial(sample, query), 500))} ({duration(first)})"
    service.discard([session])
    return rows
