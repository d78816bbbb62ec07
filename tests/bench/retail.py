"""τ-bench's retail world, and the seeded mix of calls that every server gets."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .client import Request
from .wrk import NUMBER

ENTITIES = ["order", "user", "product"]
WRITE_TOOL = "modify_pending_order_address"
World = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Call:
    """A read of one record or, with an address, a write to a pending order."""

    entity: str
    id: str
    address: dict[str, str] | None = None

    def as_tool(self) -> Request:
        tool = WRITE_TOOL if self.address else f"get_{self.entity}_details"
        return Request.tool(tool, **{f"{self.entity}_id": self.id}, **(self.address or {}))


def read_world(retail: Path) -> World:
    return {entity: json.loads((retail / f"plurai_sim/records/{entity}s.json").read_bytes()) for entity in ENTITIES}


def pending_orders(world: World) -> list[str]:
    return [id for id, order in world["order"].items() if order["status"] == "pending"]


def move(order_id: str, house: str) -> Call:
    rest = {"address2": "", "city": "Austin", "state": "TX", "country": "USA", "zip": "78701"}
    return Call("order", order_id, {"address1": f"{house} Elm Street", **rest})


def mix(world: World, seed: int) -> list[Call]:
    """A thousand reads of each entity type and a thousand writes, shuffled."""
    draws = random.Random(seed)
    calls = [Call(entity, id) for entity in ENTITIES for id in draws.choices(list(world[entity]), k=1000)]
    calls += [move(id, NUMBER) for id in draws.choices(pending_orders(world), k=1000)]
    draws.shuffle(calls)
    return calls
