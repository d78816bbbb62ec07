"""Showing, before the first turn, that no mock tool's real code can run and that no tool lacks a mode."""

from collections.abc import Collection, Sequence
from pathlib import Path
from types import FunctionType, ModuleType

from plurai import frameworks, project
from plurai.mocking import code, definitions, holdings, ledger, registries
from plurai.mocking.definitions import Definition
from plurai.mocking.layers import functions_in


def unknown_tools(modules: Sequence[ModuleType]) -> list[str]:
    """The framework tools that the agent holds, and the config lacks."""
    held = [entry.value for entry in registries.strangers_in(_values(modules))]
    held += [tool for adapter in frameworks.adapters() for tool in adapter.dispatchable_tools()]
    names = ((frameworks.tool_name(tool), tool) for tool in held)
    return sorted({name for name, tool in names if name and frameworks.needs_mode(tool)})


def is_left_to_framework(invoke_agent: object) -> bool:
    """Whether a framework dispatches the tools. Those of a library or an MCP server have no source to show."""
    used = set().union(*(code.names_in(layer.__code__) for layer in functions_in(invoke_agent)))
    return "run_agent" in used or (not used.isdisjoint({"run_function", "run_console"}) and bool(frameworks.adapters()))


def unproven(mocks: Collection[str]) -> list[str]:
    """The mock tools of which there is no sign that they are intercepted."""
    built = {frameworks.tool_name(tool) for adapter in frameworks.adapters() for tool in adapter.live_tools()}
    missing = [name for name in mocks if name not in ledger.intercepted | ledger.declared | built]
    # A framework's tool is intercepted by name, so one that a factory will build later is safe already.
    sources = (Path(project.file_of(module)) for module in project.modules()) if missing else ()
    to_be_built = {found.name for found in definitions.find(missing, sources) if found.kind == "framework"}
    return [name for name in missing if name not in to_be_built]


def namesakes(mocks: Collection[str], modules: Sequence[ModuleType]) -> list[Definition]:
    """The user's functions that bear a mock tool's name and are not intercepted.

    One that a tool's own body calls, such as `db.get_user` behind `get_user`, is fine unless a registry offers it.
    """
    offered = _real_functions(mocks, [entry.value for entry in registries.strangers_in(_values(modules))])
    defined = _real_functions(mocks, _values(modules))
    if defined:
        behind_tools = code.reachable_from(list(ledger.functions))
        used = set().union(*(code.names_in(code.real(function).__code__) for function in behind_tools))
        defined = {function for function in defined - behind_tools if function.__name__ not in used}
    return sorted(
        Definition(found.__name__, "reachable", Path(found.__code__.co_filename), found.__code__.co_firstlineno)
        for found in offered | defined
    )


def _real_functions(names: Collection[str], values: list[object]) -> set[FunctionType]:
    innermost = (layer for value in values for layer in functions_in(value)[-1:])
    return {
        found for found in innermost if found.__name__ in names and project.owns(found) and not ledger.tool_of(found)
    }


def _values(modules: Sequence[ModuleType]) -> list[object]:
    return [member.value for module in modules for member in holdings.members(module)]
