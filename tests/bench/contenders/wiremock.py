"""WireMock, with a stub for each record and each pending order's write, matched on the id in the body."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from .. import processes, retail
from ..client import Client
from ..retail import Call, World
from ..settings import Settings
from .base import Contender, State


def _stub(world: World, call: Call) -> dict[str, object]:
    pattern = {"equalToJson": {f"{call.entity}_id": call.id}, "ignoreExtraElements": True}
    body = json.dumps({"result": world[call.entity][call.id]}, separators=(",", ":"))
    return {
        "request": {"method": "POST", "url": call.as_tool().path, "bodyPatterns": [pattern]},
        "response": {"status": 200, "headers": {"Content-Type": "application/json"}, "body": body},
    }


@contextmanager
def start(settings: Settings, world: World) -> Iterator[Contender]:
    calls = [Call(entity, id) for entity, records in world.items() for id in records]
    calls += [retail.move(id, "1") for id in retail.pending_orders(world)]
    port, root = processes.free_port(), settings.new_folder()
    (root / "mappings").mkdir()
    (root / "mappings/retail.json").write_text(json.dumps({"mappings": [_stub(world, call) for call in calls]}))
    # The npm package's launcher only runs this jar.
    (jar,) = settings.node_modules.glob("wiremock/build/*.jar")
    options = ["--bind-address", processes.HOST, "--port", str(port), "--root-dir", str(root)]
    options += ["--no-request-journal", "--disable-request-logging", "--disable-response-templating", "--disable-gzip"]
    with processes.server(["java", "-jar", jar, *options], port):
        yield Contender(f"WireMock, {len(calls):,} stubs matched on the body", State.CANNED, Client(port))
