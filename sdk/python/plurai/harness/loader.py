"""Importing `simulate.py` behind the guard and the stubs, and checking what was loaded."""

import importlib.util
import inspect
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from types import ModuleType

from plurai import frameworks, imports, project
from plurai.driving import metering, rendering
from plurai.frameworks import memories
from plurai.harness import egress, environment, stubs, tracebacks
from plurai.harness.channel import Message
from plurai.harness.fixes import Blocked, for_failed_import, for_missed_tools
from plurai.harness.runner import Runner
from plurai.mocking import early_calls, patch, proof, tripwires
from plurai.problem import HarnessError, unknown_tool


def load(runner: Runner, request: Message) -> ModuleType:
    path = Path(request["harness"])
    own_folders = [str(Path(file).parent) for file in (path, request.get("entry_wrapper")) if file]
    import_paths = list(dict.fromkeys([*request.get("import_paths", ()), *own_folders]))
    sys.path[:0] = import_paths
    sys.argv = [str(path)]

    blocked = _guard(runner, request.get("allow_hosts") or [])
    _apply_stubs(request.get("stubs") or {})
    for hooks in (frameworks, memories, metering, rendering):
        hooks.hook_on_import()
    mocks = [name for name, spec in runner.tools.items() if spec.is_mock]
    try:
        with early_calls.refused(mocks):
            harness = _import(path)
    except HarnessError as problem:
        runner.stop(problem)
    except BaseException as error:
        print(tracebacks.text(error), file=sys.stderr)
        runner.stop(for_failed_import(error, path, blocked, runner.tools))

    for name in ("invoke_agent", "reset") if request.get("needs_reset") else ("invoke_agent",):
        function = getattr(harness, name, None)
        hint = f"Define `{'reset(slot, state)' if name == 'reset' else 'invoke_agent(payload, config)'}` in it."
        if not callable(function):
            runner.stop(HarnessError("invalid_harness", f"{path.name} has no {name}", hint))
        if not _takes_two_arguments(function):
            runner.stop(HarnessError("invalid_harness", f"{name} in {path.name} does not take two arguments", hint))

    def check(modules: Sequence[ModuleType], unproven: list[str]) -> None:
        patch.intercept_overrides(modules)
        namesakes = proof.namesakes(mocks, modules)
        if unproven or namesakes:
            runner.stop(for_missed_tools(unproven, namesakes, path, import_paths))
        if unknown := proof.unknown_tools(modules):
            runner.stop(unknown_tool(*unknown))
        for module in modules:
            tripwires.watch(module)

    check(project.modules(), [] if proof.is_left_to_framework(harness.invoke_agent) else proof.unproven(mocks))
    # The harness may import the agent as late as its first turn.
    imports.after_each_import(lambda module: check([module], []) if project.owns(module) else None)
    return harness


def _takes_two_arguments(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function, follow_wrapped=False).bind(None, None)
    except (TypeError, ValueError) as error:
        return isinstance(error, ValueError)  # Written in C, with no signature to read.
    return True


def _guard(runner: Runner, allow_hosts: list[Message]) -> list[Blocked]:
    """Returns the list that gathers the connections that are blocked during the import."""
    blocked: list[Blocked] = []

    def report(address: str) -> None:
        if not runner.in_attempt:
            blocked.append(Blocked.here(address))
        runner.notice("egress_blocked", address)

    egress.install([(entry["host"], entry.get("port")) for entry in allow_hosts], report)
    return blocked


def _apply_stubs(configured: Message) -> None:
    environment.watch()
    for name, value in (configured.get("env") or {}).items():
        stubs.stub_env(name, value)
    if modules := configured.get("modules"):
        stubs.stub(*modules)
    stubs.stub_attribute(*configured.get("attributes") or ())


def _import(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    assert spec is not None, "the harness is a .py file"
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    # Not through the loader: its cache would litter plurai_sim/, and can miss a fix made within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module
