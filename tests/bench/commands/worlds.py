"""Commands on a world of growing size. `check`, `call`, `deploy` and `serve` are in the `features` section."""

import sys
from pathlib import Path
from typing import Any

from .. import shop
from ..client import Request
from ..features.warehouse import Warehouse
from ..measure import require_equal
from ..report import Target
from ..service import Store, serve
from ..settings import Settings
from .ladder import Column, climb, require_passes, write_lines

RECORDS = 1_000_000
SCENARIOS = 20


def local(settings: Settings) -> list[Target]:
    note = (
        f"The same number of scenarios, {SCENARIOS}, each of which cancels one order. The store is the command's own."
    )
    climb(settings, "A small suite on a large world", note, RECORDS, "records", _small_suite)
    return []


def _small_suite(column: Column) -> None:
    orders = shop.draw(column.settings, column.size, SCENARIOS)
    folder = shop.write(column.settings, column.size, orders)
    recording = write_lines(folder.parent / "chats.jsonl", [shop.conversation(id, cancels=True) for id in orders])

    def time(row: str, *arguments: str | Path) -> Any:
        return column.time(row, *arguments, "--local", "--dir", folder, env={"MOCKYARD_PYTHON": sys.executable})

    require_equal(time("`audit`", "audit")["scenarios"], SCENARIOS, "the count of audited scenarios")
    require_passes(time("`run`, the first time", "run"), SCENARIOS)
    require_passes(time("`run`, again", "run"), SCENARIOS)
    require_passes(time("`replay`", "replay", recording, "--strict"), SCENARIOS)
    require_passes(time("`report`", "report"), SCENARIOS)


def saved(settings: Settings) -> list[Target]:
    climb(
        settings,
        "Saved environments and backups",
        "Against a service with the embedded store.",
        RECORDS,
        "records",
        _saved,
    )
    return []


def _saved(column: Column) -> None:
    settings = column.settings
    world, pulled = Warehouse(settings, column.size), settings.new_folder() / "plurai_sim"
    with serve(settings, Store.EMBEDDED) as service:

        def time(row: str, *arguments: str, folder: Path = world.folder) -> Any:
            return column.time(row, *arguments, "--dir", folder, env=service.variables)

        env_id = service.deploy(world.folder)
        require_equal(time("`env save`", "env", "save", "one")["env_id"], env_id, "the saved environment")
        (listed,) = time("`env list`", "env", "list")["envs"]
        require_equal((listed["env_id"], listed["drifted"]), (env_id, []), "the listed environment")
        time("`env stop`", "env", "stop")
        require_equal(time("`env switch`", "env", "switch", "one", "--strict")["env_id"], env_id, "the active one")
        with (world.folder / "envs/one/mocks.star").open("a") as handlers:
            handlers.write("\n# Edited.\n")
        time("`deploy`, after editing a handler", "deploy")
        time("`env history`", "env", "history")
        time("`env rollback`", "env", "rollback")
        time("`env pull`", "env", "pull", env_id, "--env", "copy", folder=pulled)
        is_same = (pulled / "envs/copy/items.jsonl").read_bytes() == (world.folder / "items.jsonl").read_bytes()
        require_equal(is_same, True, "whether the pulled records are the deployed ones")
        time("`env delete`", "env", "delete", "copy", folder=pulled)
        time("`whoami`", "whoami")
        time("`member list`", "member", "list")
        time("`token list`", "token", "list")

    backup, restored = settings.new_folder() / "backup", settings.new_folder()
    column.time("`backup`", "backup", backup, "--data-dir", service.data_dir)
    column.time("`restore`", "restore", backup, "--data-dir", restored)
    column.time("`prune`", "prune", "--data-dir", restored)
    column.time("`workspace list`", "workspace", "list", "--data-dir", restored)
    column.time("`init`", "init", "--dir", settings.new_folder() / "plurai_sim")
    column.time("`schema`", "schema")
    with serve(settings, Store.EMBEDDED, restored) as service:
        item = world.item(world.size - 1)
        reply = service.client.send(service.open(env_id), Request.tool("get_item", item_id=item["item_id"]))
        require_equal(reply.body["result"], item, "a record of the restored store")
