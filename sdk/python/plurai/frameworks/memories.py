"""Keeping LangChain's and LangGraph's memory in this process, and within one attempt.

Nothing here imports them: a graph or a chat history can be in use before any tool is.
"""

import weakref
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

from plurai import backend, imports
from plurai.driving import attempt
from plurai.frameworks.hooking import around
from plurai.harness.stand_ins import Stub

_SAVER = ("langgraph.checkpoint.memory", "InMemorySaver")
_STORE = ("langgraph.store.memory", "InMemoryStore")
#: The attributes that hold what a class remembers.
_CONTENTS = {
    _SAVER: ("storage", "writes", "blobs"),
    _STORE: ("_data", "_vectors"),
    ("langchain_core.chat_history", "InMemoryChatMessageHistory"): ("messages",),
    ("langchain_classic.memory.summary", "ConversationSummaryMemory"): ("buffer",),
    ("langchain_classic.memory.summary_buffer", "ConversationSummaryBufferMemory"): ("moving_summary_buffer",),
}

#: Built during the import, which may go on to fill them.
_unsettled: list[tuple[Any, tuple[str, ...]]] = []
_starts: list[tuple[weakref.ref[Any], dict[str, Any]]] = []


def hook_on_import() -> None:
    for kind in _CONTENTS:
        imports.when_imported(kind[0], partial(_track, kind))
    imports.when_imported("langgraph.graph.state", _replace_stubs)
    attempt.before_each(_restore)


def _track(kind: tuple[str, str], module: ModuleType) -> None:
    if not isinstance(cls := vars(module).get(kind[1]), type):
        return

    @around(cls, "__init__")
    def build(original: Callable[..., None], memory: object, /, *args: Any, **kwargs: Any) -> None:
        original(memory, *args, **kwargs)
        if backend.runner and backend.runner.address is None:
            _unsettled.append((memory, _CONTENTS[kind]))
        elif kind != _STORE:  # One that is built on first use may be filled then, and never again.
            _note(memory, _CONTENTS[kind])


def _note(memory: object, names: tuple[str, ...]) -> None:
    contents = {name: attempt.copied(getattr(memory, name)) for name in names if hasattr(memory, name)}
    _starts.append((weakref.ref(memory), contents))


def _restore() -> None:
    while _unsettled:
        _note(*_unsettled.pop())
    _starts[:] = [start for start in _starts if start[0]() is not None]
    for reference, contents in _starts:
        if (memory := reference()) is not None:
            for name, value in contents.items():
                setattr(memory, name, attempt.copied(value))


def _replace_stubs(module: ModuleType) -> None:
    @around(module.StateGraph, "compile")
    def compile_graph(original: Callable[..., Any], graph: object, checkpointer: Any = None, **options: Any) -> Any:
        if isinstance(options.get("store"), Stub):
            options["store"] = _shared(_STORE)
        return original(graph, _shared(_SAVER) if isinstance(checkpointer, Stub) else checkpointer, **options)


@cache
def _shared(kind: tuple[str, str]) -> Any:
    """One for every graph, as the database would be."""
    memory = getattr(import_module(kind[0]), kind[1])()
    _note(memory, _CONTENTS[kind])
    return memory
