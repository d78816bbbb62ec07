"""The servers that the agent runs itself. Talking to one is not egress."""

import contextlib
import os
import re
import socket
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakValueDictionary

from .hosts import UNSPECIFIED, Destination

# Where a manager or a fork server listens, in a process of its own.
_MULTIPROCESSING = re.compile(r".*/pymp-[^/]+/[^/]+|\0listener-\d+-\d+")


class OwnServers:
    def __init__(self) -> None:
        self._sockets: WeakValueDictionary[int, socket.socket] = WeakValueDictionary()

    def watch(self, sock: object) -> None:
        """Takes each new socket, not each that binds, as wrapping one in TLS makes another."""
        if isinstance(sock, socket.socket):
            self._sockets[id(sock)] = sock

    def has(self, aliases: Sequence[Destination], kind: int) -> bool:
        for sock, address in self._listening(socket.AF_INET, socket.AF_INET6):
            bound = Destination.of(*address[:2])
            for alias in aliases:
                is_there = alias.machine == bound.machine or (bound.host in UNSPECIFIED and alias.is_local)
                if is_there and bound.port and alias.port == bound.port and sock.type == kind:
                    return True
        return False

    def has_path(self, path: str) -> bool:
        own = {os.path.abspath(os.fsdecode(address)) for _, address in self._listening(socket.AF_UNIX) if address}
        return os.path.abspath(path) in own or bool(_MULTIPROCESSING.fullmatch(path))

    def _listening(self, *families: int) -> Iterator[tuple[socket.socket, Any]]:
        # `valuerefs` is a snapshot, so other threads may open sockets meanwhile.
        for reference in self._sockets.valuerefs():
            sock = reference()
            if sock is not None and sock.family in families and not _is_connected(sock):
                with contextlib.suppress(OSError):  # It is closed.
                    yield sock, sock.getsockname()


def _is_connected(sock: socket.socket) -> bool:
    try:
        sock.getpeername()
    except OSError:
        return False
    return True
