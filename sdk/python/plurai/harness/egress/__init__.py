"""Keeps the agent's process from reaching any host but the allowed ones.

It guards against accidents, and is no sandbox: `docs/egress.md` lists what it cannot see.
"""

import sys
from collections.abc import Callable, Sequence

from . import libraries, sockets
from .guard import EgressBlockedError, Guard
from .hosts import AllowList

__all__ = ["EgressBlockedError", "install"]


def install(allowed: Sequence[tuple[str, int | None]], report: Callable[[str], None]) -> None:
    """Guards this process, for the rest of its life.

    `allowed` pairs a name, `*.domain` or an address with a port, or with `None` for all ports. Any other destination
    is passed to `report`, as `host:port`, and then raises `EgressBlockedError`.
    """
    guard = Guard(AllowList(allowed), report)
    sys.addaudithook(sockets.audit_hook(guard))
    sockets.wrap_unaudited(guard)
    libraries.keep_on_python_sockets()
