"""Replacing modules, attributes and environment variables, so that an agent loads without production."""

import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from plurai import backend, imports
from plurai.harness import environment
from plurai.harness.stand_ins import attribute_of, stand_in
from plurai.problem import HarnessError

_modules: set[str] = set()


def stub(*modules: str) -> None:
    """Replaces whole modules, with their submodules. They need not be installed."""
    if not _modules:
        sys.meta_path.insert(0, _Finder(_stub_covering))
        # Last, so that `google.cloud.storage` can be stubbed with or without a real `google`.
        sys.meta_path.append(_Finder(_stub_below))
    _modules.update(modules)
    for name, module in list(sys.modules.items()):
        if _stub_covering(name) and not isinstance(module, _StubModule):
            del sys.modules[name]
            parent, _, child = name.rpartition(".")
            getattr(sys.modules.get(parent), "__dict__", {}).pop(child, None)


def stub_attribute(*paths: str) -> None:
    """Replaces each `module.name` as soon as its module has run."""
    for path in paths:
        _stub_attribute(path)


def stub_env(name: str, value: str = "stub") -> None:
    """Sets an environment variable, over any real value."""
    environment.stub(name, value)


def _stub_attribute(path: str) -> None:
    module_name, _, name = path.rpartition(".")

    def replace(module: ModuleType) -> None:
        # A misspelt stub would leave the real thing in use.
        if not hasattr(module, name):
            message = f"the stub {path} replaces nothing, as {module_name} has no {name}"
            backend.stop(HarnessError("invalid_harness", message))
        setattr(module, name, stand_in(path, name))

    if not module_name:
        backend.stop(HarnessError("invalid_harness", f"the stubbed attribute {path} is not of the form module.name"))
    if module_name in sys.builtin_module_names:  # No loader announces these.
        __import__(module_name)
    imports.when_imported(module_name, replace)


def _stub_covering(module: str) -> str | None:
    return next((name for name in _modules if f"{module}.".startswith(f"{name}.")), None)


def _stub_below(package: str) -> str | None:
    return next((name for name in _modules if name.startswith(f"{package}.")), None)


class _StubModule(ModuleType):
    _stub_name: str

    def __getattr__(self, name: str) -> Any:
        return "0" if name == "__version__" else attribute_of(self, self._stub_name, name)


class _Finder:
    """A finder, and the loader of what it finds."""

    def __init__(self, stub_for: Callable[[str], str | None]) -> None:
        self._stub_for = stub_for

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if self._stub_for(name) else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        stub_name = _stub_covering(spec.name)
        # A mere parent stays empty, so that its other submodules are still missing.
        if stub_name is None:
            return ModuleType(spec.name)
        module = _StubModule(spec.name)
        module._stub_name = stub_name
        return module

    def exec_module(self, module: ModuleType) -> None:
        pass
