"""The harness's lines that name a part of the agent by its path, as `module:name.name`."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NoReturn

from plurai import backend
from plurai.driving import attempt
from plurai.mocking import closures, ledger, patch
from plurai.mocking.layers import functions_in
from plurai.problem import HarnessError


def route(name: str, path: str, arguments: Mapping[str, str] | None = None) -> None:
    """Makes the function, method or closure at `path` the tool `name`.

    `arguments` has the tool's name for each parameter that the function calls otherwise.
    """
    ledger.wish(name, None)
    ledger.renamed[name] = arguments or {}
    owner, parts = _follow(path)
    target = getattr(owner, parts[0])
    if parts[1:]:
        is_routed = closures.intercept(functions_in(target)[-1], parts[1:], name)
    else:
        is_routed = patch.route_member(owner, parts[0], target, name)
    if not is_routed:
        _stop(path, "no function that can be a tool")
    ledger.intercepted.add(name)


def fresh(*paths: str) -> None:
    """Gives each variable, such as a module's list of messages, its present value again before each attempt."""
    for path in paths:
        owner, parts = _follow(path)
        if parts[1:]:
            _stop(path, "a function's own variable")
        attempt.restore_attribute(owner, parts[0])


def _follow(path: str) -> tuple[Any, list[str]]:
    """The last holder on the way, and the names from there on. There are several if the first is a function's."""
    module, _, names = path.partition(":")
    owner, parts = import_module(module), names.replace(".<locals>", "").split(".")
    while True:
        if not hasattr(owner, parts[0]):
            _stop(path, "nothing")
        value = getattr(owner, parts[0])
        if len(parts) == 1 or functions_in(value):
            return owner, parts
        owner, parts = value, parts[1:]


def _stop(path: str, what: str) -> NoReturn:
    hint = "Write it as `module:name`, or run `mockyard scan` again if the code has moved."
    backend.stop(HarnessError("invalid_harness", f"{path} names {what}", hint))
