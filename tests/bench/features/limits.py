"""How long a runaway handler takes to get its error."""

from ..client import Request
from ..measure import require, require_equal
from ..report import duration
from ..service import Service
from .warehouse import Warehouse

NOTE = (
    "The time to `handler_failed`, and in brackets the session's next call. One sample each, since a revision that "
    "keeps killing workers is backed off."
)
# Each with a word of the message that names its limit.
RUNAWAYS = {
    "An endless loop": (Request.tool("endless_loop"), "time"),
    "A 2 GB allocation": (Request.tool("huge_allocation", size=2_000_000_000), "memory"),
    "A 50 MB result": (Request.tool("huge_result", size=50_000_000), "result"),
}


def measure(service: Service, env_id: str, world: Warehouse) -> dict[str, str]:
    session, item = service.open(env_id), world.item(0)
    read = Request.tool("read_item", item_id=item["item_id"])
    service.client.send(session, read)
    rows = {}
    for name, (request, word) in RUNAWAYS.items():
        failed = service.client.attempt(session, request)
        require_equal(failed.status, 500, f"the status of {request}")
        error = failed.body["error"]
        require(error["code"] == "handler_failed" and word in error["message"], f"{request} gave {error}")
        following = service.client.send(session, read)
        require_equal(following.body["result"], item, f"the result after {request}")
        rows[name] = f"{duration(failed.seconds)} ({duration(following.seconds)})"
    service.discard([session])
    return rows
