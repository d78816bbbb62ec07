"""Mockyard, with the Starlark handlers that the τ-bench tests use, or with none."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from ..client import Request, Session
from ..retail import WRITE_TOOL, Call
from ..service import Service
from ..settings import ROOT
from .base import Contender, State


class Mockyard(Contender):
    handlers = "Starlark"

    def __init__(self, service: Service) -> None:
        super().__init__(f"Mockyard, {service.store}, {self.handlers}", State.JOURNALLED, service.client)
        folder, source = service.settings.new_folder(), service.settings.retail / "plurai_sim"
        # File by file, since the source may be read-only and a copied tree would be too.
        (folder / "records").mkdir()
        for file in [source / "plurai.config.yaml", *source.glob("records/*")]:
            shutil.copyfile(file, folder / file.relative_to(source))
        self.add_handlers(folder)
        self.service, self.env_id = service, service.deploy(folder)

    def add_handlers(self, folder: Path) -> None:
        shutil.copyfile(ROOT / "tests/tau/retail.star", folder / "mocks.star")

    def open(self, count: int) -> list[Session]:
        return [self.service.open(self.env_id) for _ in range(count)]

    def discard(self, sessions: Sequence[Session]) -> None:
        self.service.discard(sessions)

    def audit(self, sessions: Sequence[Session], completed: int) -> None:
        self.service.audit(sessions, completed, WRITE_TOOL)


class MockyardOverMcp(Mockyard):
    handlers = "Starlark, MCP"

    def request(self, call: Call) -> Request:
        return call.as_tool().as_mcp()

    def record(self, reply: Any) -> Any:
        return reply["result"]["structuredContent"]


class MockyardWithoutCode(Mockyard):
    """The reads are inferred. The write is a declared update, so it takes the address as one argument."""

    handlers = "no code"

    def add_handlers(self, folder: Path) -> None:
        file = folder / "plurai.config.yaml"
        config = yaml.safe_load(file.read_text())
        tool = config["tools"][WRITE_TOOL]
        arguments = tool["descriptor"]["args"]
        order_id = arguments.pop("order_id")
        tool["descriptor"]["args"] = {"order_id": order_id, "address": {"type": "dict", "fields": arguments}}
        tool["behavior"] = {"update": "order", "where": {"status": "pending"}}
        file.write_text(yaml.safe_dump(config, sort_keys=False))

    def request(self, call: Call) -> Request:
        return Request.tool(WRITE_TOOL, order_id=call.id, address=call.address) if call.address else call.as_tool()
