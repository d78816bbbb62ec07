"""W3C trace context, for a program that has loaded OpenTelemetry. Any other pays one look-up, and imports nothing."""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

_FLUSH_SECONDS = 2
_flushing = threading.Lock()


def headers() -> dict[str, str]:
    """The current span's `traceparent` and `tracestate`, if there is one. Never baggage, which may hold user data."""
    carrier: dict[str, str] = {}
    if _is_loaded():
        _propagator().inject(carrier)
    return carrier


def under(traceparent: str | None, work: Callable[[], Any]) -> Any:
    """Calls `work` with another process's span as the current one. Afterwards, exports the spans that have ended."""
    if not traceparent:
        return work()
    context = import_module("opentelemetry.context") if _is_loaded() else None
    token = context and context.attach(_propagator().extract({"traceparent": traceparent}, context.get_current()))
    try:
        return work()
    finally:
        if context:
            context.detach(token)
        # While an earlier flush hangs, another would only cost each turn the same wait.
        if _is_loaded() and _flushing.acquire(blocking=False):
            # OpenTelemetry's batch processor ignores the timeout that it is given.
            thread = threading.Thread(target=_flush, name="plurai.flush", daemon=True)
            thread.start()
            thread.join(_FLUSH_SECONDS)


def _flush() -> None:
    try:
        # The API's default provider has no such method, and an exporter's failure is not the agent's.
        with suppress(Exception):
            import_module("opentelemetry.trace").get_tracer_provider().force_flush(_FLUSH_SECONDS * 1000)
    finally:
        _flushing.release()


def _is_loaded() -> bool:
    """A stubbed module has no file."""
    module = sys.modules.get("opentelemetry.trace")
    return module is not None and "__file__" in vars(module)


def _propagator() -> Any:
    return import_module("opentelemetry.trace.propagation.tracecontext").TraceContextTextMapPropagator()
