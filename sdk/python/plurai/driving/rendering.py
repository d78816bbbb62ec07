"""Collecting a turn's render actions, in each form that `mockyard scan` declares."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from plurai import imports, project
from plurai.frameworks.hooking import around
from plurai.harness.messages import is_chat_message
from plurai.mocking import ledger
from plurai.values import contents_of, to_json

Action = dict[str, Any]

_NAME_KEYS = ("type", "action", "name", "kind", "event")
_VERBS = ("show_", "render_", "display_")

#: In order. A UI message is under its id, as a later one may revise it. None where nothing would read them.
_shown: dict[object, Action] | None = None


def hook_on_import() -> None:
    imports.when_imported("langgraph.runtime", _hook_stream_writers)
    imports.when_imported("langchain_core.callbacks.manager", _hook_custom_events)


def begin_turn() -> None:
    global _shown
    _shown = {}


def shown() -> list[Action]:
    return list((_shown or {}).values())


def find_in(value: object) -> None:
    """Collects the dicts in `value` that describe an action, such as `{"type": "show_table", "rows": 3}`."""
    for action in _described((project.owns(type(value)) and contents_of(value)) or value):
        _show(action)


def find_in_change(before: object, after: object) -> None:
    """The same for a graph's state, which still holds what earlier turns wrote."""
    earlier = before if isinstance(before, Mapping) else {}
    for key, value in after.items() if isinstance(after, Mapping) else ():
        old, new = (list(_described({key: held})) for held in (earlier.get(key), value))
        for action in new[len(old) :] if new[: len(old)] == old else new:
            _show(action)


def _show(action: Action, key: object = None) -> None:
    if _shown is not None:
        _shown[key or object()] = action


def _action(name: str, data: object) -> Action:
    args = to_json(data)
    return {"name": name, "args": args if isinstance(args, dict) else {} if args is None else {"data": args}}


def _described(value: object, parents: tuple[int, ...] = ()) -> Iterator[Action]:
    if not isinstance(value, Mapping | list | tuple) or id(value) in parents:
        return
    if isinstance(value, Mapping):
        if value.get("type") == "ui":  # It was collected when it was pushed.
            return
        if key := _naming_key(value):
            rest = {name: item for name, item in value.items() if name != key}
            yield _action(value[key], rest.get("args", rest))
            return
        items = list(value.values())
    else:  # Messages in a list are a history, with what earlier turns showed.
        items = [item for item in value if not (isinstance(item, Mapping) and is_chat_message(item))]
    for item in items:
        yield from _described(item, (*parents, id(value)))


def _naming_key(fields: Mapping[Any, Any]) -> str | None:
    for key in ("render_action", *_NAME_KEYS):
        name = fields.get(key)
        is_action = isinstance(name, str) and name and (key == "render_action" or name.startswith(_VERBS))
        if is_action and not ledger.is_controlled(fields[key]):
            return key
    return None


@dataclass(frozen=True)
class _Writer:
    write: Callable[[Any], None]

    def __call__(self, chunk: Any) -> None:
        if isinstance(chunk, Mapping) and chunk.get("type") == "ui" and "name" in chunk:
            action, key = _action(str(chunk["name"]), chunk.get("props")), chunk.get("id")
            if _shown and key in _shown and (chunk.get("metadata") or {}).get("merge"):
                action["args"] = {**_shown[key]["args"], **action["args"]}
            _show(action, key)
        else:
            find_in(chunk)
        self.write(chunk)


def _hook_stream_writers(module: ModuleType) -> None:
    """`push_ui_message` writes to the graph's custom stream, whether or not anything reads that."""

    @around(module.Runtime, "__init__")
    def build(original: Callable[..., None], runtime: Any, /, *args: Any, **kwargs: Any) -> None:
        original(runtime, *args, **kwargs)
        writer = runtime.stream_writer
        # LangGraph knows its default writer by identity, when it merges two runtimes.
        if not isinstance(writer, _Writer) and getattr(writer, "__module__", None) != module.__name__:
            object.__setattr__(runtime, "stream_writer", _Writer(writer))


def _hook_custom_events(module: ModuleType) -> None:
    def emit(original: Callable[..., Any], manager: object, /, name: str, data: Any, *args: Any, **kwargs: Any) -> Any:
        _show(_action(name, data))
        return original(manager, name, data, *args, **kwargs)

    for manager in (module.CallbackManager, module.AsyncCallbackManager):
        around(manager, "on_custom_event")(emit)
