"""The same calls as plain HTTP and as MCP."""

import random

from .. import wrk
from ..client import Request
from ..measure import require_equal
from ..service import Service
from .warehouse import WRITE_TOOL, Warehouse

NOTE = f"Starlark handlers on the small world, 3 reads to 1 write, {wrk.CONNECTIONS} connections."


def measure(service: Service, env_id: str, world: Warehouse) -> list[list[str]]:
    item = world.item(0)
    reply = service.client.send(service.open(env_id), Request.tool("read_item", item_id=item["item_id"]).as_mcp())
    require_equal(reply.body["result"]["structuredContent"], item, "the result over MCP")

    draws = random.Random(service.settings.seed)
    ids = [world.item(draws.randrange(world.size))["item_id"] for _ in range(4_000)]
    plain = [
        Request.tool("read_item", item_id=id) if turn % 4 else Request.tool(WRITE_TOOL, item_id=id, label=wrk.NUMBER)
        for turn, id in enumerate(ids)
    ]
    mixes = {"HTTP": plain, "MCP `tools/call`": [request.as_mcp() for request in plain]}

    def one_round(requests: list[Request], seconds: int) -> wrk.Round:
        sessions = [service.open(env_id) for _ in range(wrk.SESSIONS)]
        result = wrk.load(service.client.port, sessions, requests, seconds)
        service.audit(sessions, result.completed, WRITE_TOOL)
        service.discard(sessions)
        return result

    one_round(plain, seconds=1)  # Starts the workers.
    rounds: dict[str, list[wrk.Round]] = {name: [] for name in mixes}
    for _ in range(service.settings.rounds):
        for name, requests in mixes.items():
            rounds[name].append(one_round(requests, service.settings.seconds))
    return [[service.store, name, *wrk.cells(results)] for name, results in rounds.items()]
