"""What has been intercepted so far, in this process."""

from collections.abc import Mapping
from types import FunctionType
from typing import NamedTuple
from weakref import WeakKeyDictionary

from plurai import backend
from plurai.problem import HarnessError, unknown_tool
from plurai.spec import ToolSpec, config_name


class Interception(NamedTuple):
    tool: str
    #: Still has the real code.
    original: object


functions: WeakKeyDictionary[FunctionType, Interception] = WeakKeyDictionary()
#: Tools whose real code was found, and intercepted.
intercepted: set[str] = set()
#: By tool, its name for each parameter that its function calls otherwise.
renamed: dict[str, Mapping[str, str]] = {}
#: Tools that the harness says it answers by name.
declared: set[str] = set()
#: By tool: what the harness asked for, or None where it left everything to the config.
wishes: dict[str, ToolSpec | None] = {}


def wish(name: str, wished: ToolSpec | None) -> None:
    """Puts a tool under the SDK's control. Under a runner, the config must agree."""
    name = config_name(name)
    if backend.runner:
        configured = backend.runner.tools.get(name) or backend.stop(unknown_tool(name))
        if wished and wished.is_mock and not configured.is_mock:
            message = f"the harness mocks {name}, but its mode in the config is {configured.mode}"
            backend.stop(HarnessError("invalid_harness", message, "Give it the same mode in both."))
    wishes[name] = wished or wishes.get(name)


def is_controlled(name: str) -> bool:
    name = config_name(name)
    return name in wishes or (backend.runner is not None and name in backend.runner.tools)


def spec_of(name: str, active: backend.Backend) -> ToolSpec:
    name = config_name(name)
    configured = active.tools.get(name) or active.stop(unknown_tool(name))
    wished = wishes.get(name)
    return configured.with_wishes(wished) if wished else configured


def tool_of(function: object) -> str | None:
    entry = functions.get(function) if isinstance(function, FunctionType) else None
    return entry.tool if entry else None
