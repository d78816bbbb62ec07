"""Has the libraries that would connect or resolve in C use Python's sockets, where the guard sees them."""

from importlib import import_module
from typing import Any

from plurai.imports import when_imported


def keep_on_python_sockets() -> None:
    when_imported("uvloop", _use_asyncio_loop)
    when_imported("aiohttp.connector", _use_threaded_resolver)


def _use_asyncio_loop(uvloop: Any) -> None:
    # `uvloop.run`, `new_event_loop` and its policy all go through this name.
    uvloop.Loop = import_module("asyncio").SelectorEventLoop


def _use_threaded_resolver(connector: Any) -> None:
    # With aiodns installed, an allowed name's addresses would be unknown to the guard, and so refused.
    connector.DefaultResolver = import_module("aiohttp.resolver").ThreadedResolver
