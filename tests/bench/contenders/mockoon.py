"""Mockoon's CLI, with a CRUD route and a data bucket for each entity type."""

import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

from .. import processes
from ..client import Client, Request
from ..retail import Call, World
from ..settings import Settings
from .base import Contender, State

# The file format that the pinned release reads. It fills in every key that is left out.
FORMAT = 33


class Mockoon(Contender):
    def request(self, call: Call) -> Request:
        path = f"/{call.entity}s/{quote(call.id)}"
        return Request("PATCH", path, {"address": call.address}) if call.address else Request("GET", path)

    def record(self, reply: Any) -> Any:
        return reply


def _identified(**fields: object) -> dict[str, object]:
    return {"uuid": str(uuid.uuid4()), **fields}


def _environment(world: World, port: int) -> dict[str, object]:
    buckets, routes = [], []
    for entity, records in world.items():
        bucket, key = entity[:4], f"{entity}_id"
        value = json.dumps([record | {key: id} for id, record in records.items()])
        buckets.append(_identified(id=bucket, name=entity, value=value))
        response = _identified(default=True, bodyType="DATABUCKET", databucketID=bucket, crudKey=key)
        routes.append(_identified(type="crud", method="", endpoint=f"{entity}s", responses=[response]))
    children = [{"type": "route", "uuid": route["uuid"]} for route in routes]
    address = {"hostname": processes.HOST, "port": port}
    return _identified(lastMigration=FORMAT, cors=False, data=buckets, routes=routes, rootChildren=children, **address)


@contextmanager
def start(settings: Settings, world: World) -> Iterator[Mockoon]:
    port, file = processes.free_port(), settings.new_folder() / "retail.json"
    file.write_text(json.dumps(_environment(world, port)))
    # No option stops its line for each request on stdout, which is discarded.
    quiet = ["--disable-log-to-file", "--disable-admin-api", "--max-transaction-logs", "0"]
    command: processes.Command = [settings.node_modules / ".bin/mockoon-cli", "start", "--data", file, *quiet]
    with processes.server(command, port, {"NODE_ENV": "production"}):
        yield Mockoon("Mockoon, CRUD routes", State.SHARED, Client(port))
