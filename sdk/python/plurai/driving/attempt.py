"""What lasts for one attempt, in a process that serves many."""

import copy
import inspect
from collections import deque
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar, cast

from plurai import backend
from plurai.problem import HarnessError

Kept = TypeVar("Kept")

#: A folder that the runner removes when this process ends, however it ends.
scratch: str | None = None
_closers: list[Callable[[], object]] = []
_resets: list[Callable[[], object]] = []


def keep(key: Hashable, make: Callable[[], Kept]) -> Kept:
    """What `make` returned when this attempt first asked for `key`."""
    kept = backend.require("keeping a conversation").kept
    if key not in kept:
        kept[key] = make()
    return cast(Kept, kept[key])


def at_end(close: Callable[[], object]) -> None:
    """Calls `close`, which may be async, once: before the next attempt begins."""
    _closers.append(close)


def before_each(reset: Callable[[], object]) -> None:
    _resets.append(reset)


def restore_attribute(owner: object, name: str) -> None:
    """`restore_each_time` for a variable, which the agent may also assign to."""
    value = getattr(owner, name)
    if isinstance(value, list | dict | set | deque):
        restore_each_time(value)
    before_each(lambda: setattr(owner, name, value))


def restore_each_time(holder: Any) -> None:
    """Gives a list, dict or set the contents that it has now, before each attempt."""
    start = copied(holder)

    def restore() -> None:
        holder.clear()
        (holder.update if hasattr(holder, "update") else holder.extend)(copied(start))

    before_each(restore)


def pending_steps() -> list[Callable[[], object]]:
    """What must be called before an attempt begins, so that it sees nothing of the last."""
    steps = [*reversed(_closers), *_resets]
    _closers.clear()
    return steps


def fill(function: Callable[..., Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `values` that a function or class has a parameter for."""
    parameters = inspect.signature(function).parameters.values()
    names = (p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
    return {name: values[name] for name in names if name in values}


def build(kind: Callable[..., Kept], context: Mapping[str, Any]) -> Kept:
    """The agent's class for what it knows of the user, from the scenario's context."""
    try:
        return kind(**fill(kind, context))
    except (TypeError, ValueError) as error:
        message = f"the scenario's context does not make a {kind.__name__}: {error}"
        raise HarnessError("attempt_failed", message, "Give its fields under the scenario's `context`.") from None


def copied(value: Any) -> Any:
    """The containers are new. Anything else in them, which may be a client, is shared."""
    if not isinstance(value, list | dict | set | deque):
        return value
    duplicate = copy.copy(value)
    if not isinstance(duplicate, set):
        for key, item in list(duplicate.items() if isinstance(duplicate, dict) else enumerate(duplicate)):
            duplicate[key] = copied(item)
    return duplicate
