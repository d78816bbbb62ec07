"""Stopping the run when the agent dispatches to a plain function that the config lacks.

Nothing marks a plain function as a tool. The suspects are those that sit beside a configured one, and what gives
one away is how it is called: a helper is called by its name, and a tool is looked up by the name that a model gave.
"""

import sys
from dataclasses import dataclass, field
from types import FrameType, FunctionType, ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from plurai import backend, project
from plurai.mocking import code, holdings, ledger, registries, trampoline
from plurai.mocking.dispatch import running
from plurai.mocking.layers import functions_in
from plurai.problem import unknown_tool

_REFLECTION = {"getattr", "globals", "vars", "__dict__"}
# The runner looks these up by name, and a harness may define tools beside them.
_ENTRY_POINTS = {"invoke_agent", "reset", "read_state"}


@dataclass
class _Suspect:
    function: FunctionType
    name: str
    aliases: set[str] = field(default_factory=set)
    is_registered: bool = False

    def is_dispatched(self, caller: FrameType, by_keyword: bool) -> bool:
        texts = set(code.texts_in(caller.f_code.co_consts))
        is_spelt_out = self.name in texts
        # A chain of `if name == "...":` names the configured tools too.
        if is_spelt_out and any(map(ledger.is_controlled, texts)):
            return True
        is_own_code = project.owns_file(caller.f_code.co_filename)
        names = code.names_in(caller.f_code) if is_own_code else set()
        if any(name in self.aliases or caller.f_globals.get(name) is self.function for name in names):
            return self._is_registered_in(caller)
        if self.is_registered or (is_own_code and self._is_registered_in(caller)):
            return True
        if is_spelt_out or code.is_mentioned(self.name):
            return by_keyword and not names.isdisjoint(_REFLECTION)
        return by_keyword or caller.f_globals is not self.function.__globals__

    def _is_registered_in(self, caller: FrameType) -> bool:
        if caller.f_code.co_name == "<module>":
            return False
        strangers = registries.strangers_in(caller.f_locals.values())
        return any(self.function in functions_in(stranger.value) for stranger in strangers)


_suspects: WeakKeyDictionary[FunctionType, _Suspect] = WeakKeyDictionary()


def watch(module: ModuleType) -> None:
    """Arms the functions that share a registry, a class or this module with a routed tool."""
    members = holdings.members(module)
    for key, value in registries.strangers_in(member.value for member in members):
        if suspect := _arm(value, key):
            suspect.is_registered = True
    classes = [value for _, value in members if isinstance(value, type) and project.owns(value)]
    for neighbours in [members, *map(_own_members, classes)]:
        defined_here = [entry for entry in neighbours if _is_defined_in(module, entry.value)]
        if any(ledger.tool_of(layer) for entry in defined_here for layer in functions_in(entry.value)):
            for key, value in defined_here:
                if not str(key).startswith("_") and key not in _ENTRY_POINTS:
                    _arm(value, key)


def _own_members(cls: type) -> list[holdings.Entry]:
    """A library calls the methods of its own interface, such as a toolset's `get_tools`, and not as tools."""
    inherited = {name for base in cls.__mro__ if not project.owns(base) for name in vars(base)}
    return [
        entry
        for entry in holdings.members(cls)
        if entry.key not in inherited or any(map(ledger.tool_of, functions_in(entry.value)))
    ]


def _is_defined_in(module: ModuleType, value: object) -> bool:
    return any(layer.__globals__ is vars(module) for layer in functions_in(value))


def _arm(value: object, key: object) -> _Suspect | None:
    layers = functions_in(value)
    if not any(map(project.owns, layers)) or any(map(ledger.tool_of, layers)) or trampoline.is_generator(layers[0]):
        return None
    function, own_name = layers[0], layers[-1].__name__
    if function not in _suspects:
        _suspects[function] = _Suspect(function, key if isinstance(key, str) else own_name, {own_name})
        trampoline.redirect(function, _tripwire(_suspects[function], trampoline.clone(function)))
    if isinstance(key, str):
        _suspects[function].aliases.add(key)
    return _suspects[function]


def _tripwire(suspect: _Suspect, original: FunctionType) -> trampoline.Handler:
    self_count = int(original.__code__.co_varnames[:1] in (("self",), ("cls",)))

    def check(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # What a real tool calls is its own business, and a function may have been wrapped since it was armed.
        is_excused = running.get() or ledger.is_controlled(suspect.name)
        caller = sys._getframe(1).f_back
        if not is_excused and caller and suspect.is_dispatched(caller, by_keyword=len(args) <= self_count):
            problem = unknown_tool(suspect.name)
            problem.hint = f"{problem.hint} If it is only a helper, give it `mode: real`."
            backend.stop(problem)
        return original(*args, **kwargs)

    return check
