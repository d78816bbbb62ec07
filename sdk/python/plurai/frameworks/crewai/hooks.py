"""Intercepting by name at each tool's `_run` and `_arun`, behind CrewAI's validation, hooks and usage limits."""

import asyncio
import inspect
from typing import Any

from crewai.agents.cache.cache_handler import CacheHandler
from crewai.tools.base_tool import BaseTool, Tool
from crewai.utilities.string_utils import sanitize_tool_name

from plurai.frameworks.crewai.flows import state_writer
from plurai.frameworks.crewai.tools import intercept, is_routing, name_of
from plurai.frameworks.hooking import NamedCall, around, is_routed
from plurai.frameworks.restoring import after_attempt
from plurai.frameworks.tool_classes import Census, Hook, around_each
from plurai.mocking import ledger

_census = Census(intercept)
live_tools = _census.tools


def install() -> None:
    _census.watch(BaseTool)
    # It does what the inherited one does, except that it skips `_run`.
    if "run" in vars(Tool):
        del Tool.run
    for method in ("_run", "_arun"):
        around_each(BaseTool, method, _run, _arun)
    around(CacheHandler, "read")(_read_cache)


def _run(body: Hook, tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
    def real() -> Any:
        returned = body(tool, *args, **kwargs)
        return asyncio.run(returned) if inspect.iscoroutine(returned) else returned

    call = _call(body, tool, args, kwargs)
    return call.run(real) if call else body(tool, *args, **kwargs)


async def _arun(body: Hook, tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
    call = _call(body, tool, args, kwargs)
    return await (call.arun(lambda: body(tool, *args, **kwargs)) if call else body(tool, *args, **kwargs))


def _call(body: Hook, tool: BaseTool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> NamedCall | None:
    name = name_of(tool)
    if not is_routed(name, lambda: is_routing(tool)):
        return None
    # Not `model_json_schema`, which fails on a field of an arbitrary class.
    fields = tool.args_schema.model_fields
    schema = {"properties": {key: {"default": field.default} for key, field in fields.items()}}
    given = {**dict(zip(fields, args, strict=False)), **kwargs}
    return NamedCall(name, given, schema, tool.func if isinstance(tool, Tool) else body, state_writer())


def _read_cache(read: Hook, cache: CacheHandler, tool: str, input: str) -> Any:
    """A hit would hide a repeated call from the journal, and could answer from an earlier attempt's world."""
    # A @CrewBase class caches the agents and tasks that it builds, by a tuple's text. A tool's input is an object's.
    if input.startswith("(("):
        after_attempt(cache, cache._cache.copy, lambda start: setattr(cache, "_cache", start))
    elif ledger.is_controlled(_configured_name(tool)):
        return None
    return read(cache, tool, input)


def _configured_name(shown: str) -> str:
    return next((name_of(tool) for tool in _census.tools() if sanitize_tool_name(tool.name) == shown), shown)
