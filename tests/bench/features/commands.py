"""The command line: `check`, `call`, `deploy` and `serve`."""

import json
import time

from ..client import Request
from ..measure import require_equal, timed, typical
from ..report import duration
from ..service import Service, command, serve
from ..settings import Settings
from .warehouse import Warehouse

SAMPLES = 9


def local(settings: Settings, world: Warehouse) -> dict[str, str]:
    item = world.item(world.size - 1)

    def check() -> float:
        return timed(lambda: command(settings, "check", "--dir", world.folder))[0]

    def call() -> float:
        arguments = json.dumps({"item_id": item["item_id"]})
        seconds, reply = timed(lambda: command(settings, "call", "read_item", arguments, "--dir", world.folder))
        require_equal(reply["result"], item, "the result of `mockyard call`")
        return seconds

    return {
        "`check`": duration(typical(check, SAMPLES)),
        "`call`, the first time": duration(call()),
        "`call`, again": duration(typical(call, SAMPLES)),
    }


def deploy(service: Service, world: Warehouse) -> tuple[str, dict[str, str]]:
    first, env_id = timed(lambda: service.deploy(world.folder, "--new"))

    def again() -> float:
        seconds, same_id = timed(lambda: service.deploy(world.folder))
        require_equal(same_id, env_id, "the environment of a second deploy")
        return seconds

    return env_id, {
        "`deploy`, the first time": duration(first),
        "`deploy`, unchanged": duration(typical(again, SAMPLES)),
    }


def restart(stopped: Service, env_id: str, world: Warehouse) -> dict[str, str]:
    """Starts a new process on a stopped one's store."""
    item = world.item(world.size - 1)

    def first_answer() -> float:
        start = time.perf_counter()
        with serve(stopped.settings, stopped.store, stopped.data_dir) as service:
            reply = service.client.send(service.open(env_id), Request.tool("read_item", item_id=item["item_id"]))
            seconds = time.perf_counter() - start
        require_equal(reply.body["result"], item, "the first result after a restart")
        return seconds

    return {"`serve` again, from its start to a tool's answer": duration(typical(first_answer, SAMPLES))}
