"""Acting on a module as soon as it has run, before whoever imports it can bind its names."""

import sys
from collections.abc import Callable
from importlib.machinery import ExtensionFileLoader, SourceFileLoader, SourcelessFileLoader
from types import ModuleType
from typing import Any

Listener = Callable[[ModuleType], None]
_listeners: list[Listener] = []


def after_each_import(listener: Listener) -> None:
    if not _listeners:
        # Unlike a finder, a loader also sees a file that is loaded by its path.
        for loader in (SourceFileLoader, SourcelessFileLoader, ExtensionFileLoader):
            _announce_modules_of(loader)
    if listener not in _listeners:
        _listeners.append(listener)


def when_imported(name: str, listener: Listener) -> None:
    """Calls `listener` now if the module is loaded, and whenever it is loaded or reloaded."""
    after_each_import(lambda module: listener(module) if getattr(module, "__name__", None) == name else None)
    if module := sys.modules.get(name):
        listener(module)


def _announce_modules_of(loader: Any) -> None:
    run_module = loader.exec_module

    def exec_module(self: object, module: ModuleType) -> None:
        run_module(self, module)
        for listener in tuple(_listeners):
            listener(module)

    loader.exec_module = exec_module
