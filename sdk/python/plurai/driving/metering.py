"""Counting the tokens of the model calls that an agent makes, whichever library is on top of the client."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from plurai import imports
from plurai.frameworks.hooking import around
from plurai.harness.messages import field, usage_entry

Entry = dict[str, Any]

_meters: list[list[Entry]] = []
#: By HTTP response, as a stream gives its counts in several events.
_entries: WeakKeyDictionary[Any, Entry] = WeakKeyDictionary()
#: Of the replies that were counted in this turn.
_ids: set[object] = set()


@contextmanager
def metered() -> Iterator[list[Entry]]:
    """The list gains an entry for each model call that is made inside, in any thread."""
    hook_on_import()
    _ids.clear()
    _meters.append([])
    try:
        yield _meters[-1]
    finally:
        _meters.pop()


def record(counts: object, model: object) -> Entry:
    """For an adapter whose framework has a model client of its own."""
    entry = usage_entry(counts, model)
    if _meters:
        _meters[-1].append(entry)
    return entry


@cache
def hook_on_import() -> None:
    for client in ("openai", "anthropic"):
        imports.when_imported(f"{client}._base_client", _hook_client)
    imports.when_imported("litellm", _hook_litellm)


def _hook_client(module: ModuleType) -> None:
    # Every JSON body and every event of a stream passes here. Without it, usage is only missing from the report.
    if not hasattr(vars(module).get("BaseClient"), "_process_response_data"):
        return

    @around(module.BaseClient, "_process_response_data")
    def read(process: Callable[..., Any], client: object, **given: Any) -> Any:
        if isinstance(data := given.get("data"), dict):
            _read_usage(data, given["response"])
        return process(client, **given)


def _hook_litellm(module: ModuleType) -> None:
    """It reaches most providers without their own clients."""

    def counted(reply: object) -> object:
        if field(reply, "choices") and field(reply, "usage") and field(reply, "id") not in _ids:
            _ids.add(field(reply, "id"))
            record(field(reply, "usage"), field(reply, "model"))
        return reply

    @around(module, "completion")
    def complete(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> object:
        return counted(original(*args, **kwargs))

    @around(module, "acompletion")
    async def acomplete(original: Callable[..., Any], /, *args: Any, **kwargs: Any) -> object:
        return counted(await original(*args, **kwargs))


def _read_usage(data: Entry, response: object) -> None:
    body = next((data[key] for key in ("response", "message") if isinstance(data.get(key), dict)), data)
    if not isinstance(counts := body.get("usage"), dict):
        return
    _ids.add(body.get("id"))
    if entry := _entries.get(response):
        later = usage_entry(counts, entry["model"])
        entry.update({key: value for key, value in later.items() if value})
    else:
        _entries[response] = record(counts, field(body, "model"))
