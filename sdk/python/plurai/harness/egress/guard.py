"""Decides on each lookup and connection."""

import contextlib
import errno
import os
import socket
from collections.abc import Callable, Iterable
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

from . import proxies
from .hosts import AllowList, Destination
from .own import OwnServers

_INTERNET = (socket.AF_INET, socket.AF_INET6)


class EgressBlockedError(PermissionError):
    """The agent tried to reach a host that the run does not allow."""


class Guard:
    def __init__(self, allowed: AllowList, report: Callable[[str], None]) -> None:
        self.own_servers = OwnServers()
        self._allowed = allowed
        self._report = report
        #: By address, the names that resolved to it.
        self._names: dict[str, frozenset[str]] = {}
        #: What was looked up to get an address and port, so that a refusal can use the agent's own word.
        self._asked: dict[Destination, Destination] = {}
        #: The connections to a proxy. Until one has carried a request, it maps to the proxy, if that is not allowed.
        self._proxied: WeakKeyDictionary[socket.socket, Destination | None] = WeakKeyDictionary()

    def check_lookup(self, asked: Destination) -> None:
        # This machine's names are looked up to listen on them too. Connecting is checked in its turn.
        if not (asked.is_address or asked.is_local or self._is_allowed(asked) or self._is_proxy(asked)):
            self._refuse(asked)

    def check_reverse_lookup(self, asked: Destination) -> None:
        if not any(name.is_local or self._allowed.covers(name) for name in self._aliases(asked)):
            self._refuse(asked)

    def note_lookup(self, asked: Destination, addresses: Iterable[str]) -> None:
        for address in addresses:
            found = Destination.of(address, asked.port)
            self._asked[found] = asked
            self._names[found.host] = self._names.get(found.host, frozenset()) | {asked.host}

    def check_address(self, sock: socket.socket, address: Any) -> None:
        """Before a socket connects or sends to `address`."""
        if sock.family in _INTERNET and isinstance(address, tuple):
            self._check_host(sock, Destination.of(*address[:2]))
        elif sock.family == socket.AF_UNIX and address is not None:
            path = os.fsdecode(address if isinstance(address, str) else bytes(address))
            if not self.own_servers.has_path(path):
                self._refuse(path.replace("\0", "@"))

    def is_proxied(self, sock: socket.socket) -> bool:
        return sock in self._proxied

    def check_proxied(self, sock: socket.socket, data: bytes) -> None:
        """Before `data` is written to a proxy."""
        destination = proxies.requested(data) or self._proxied[sock]
        if destination and not self._is_allowed(destination):
            # Some clients ignore a failed write, and would wait for an answer.
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
            self._refuse(destination)
        self._proxied[sock] = None

    def _check_host(self, sock: socket.socket, destination: Destination) -> None:
        is_allowed = self._is_allowed(destination)
        # What a bare `_socket.socket` writes cannot be checked.
        if self._is_proxy(destination) and isinstance(sock, socket.socket) and sock.type == socket.SOCK_STREAM:
            self._proxied[sock] = None if is_allowed else destination
        elif not is_allowed and not self.own_servers.has(self._aliases(destination), sock.type):
            self._refuse(self._asked.get(destination, destination))

    def _aliases(self, destination: Destination) -> list[Destination]:
        return [destination, *(Destination(name, destination.port) for name in self._names.get(destination.host, ()))]

    def _is_allowed(self, destination: Destination) -> bool:
        return any(map(self._allowed.covers, self._aliases(destination)))

    def _is_proxy(self, destination: Destination) -> bool:
        return any(map(proxies.configured().covers, self._aliases(destination)))

    def _refuse(self, subject: Destination | str) -> NoReturn:
        self._report(str(subject))
        raise EgressBlockedError(errno.EPERM, f"Mockyard blocked a connection to {subject}")
