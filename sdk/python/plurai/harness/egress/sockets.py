"""Brings what the `socket` module does before the guard.

The audit hook cannot be undone, and sees every connection. Wrappers add what no audit event tells: a name given to
`connect` (which resolves it before the event), what a lookup returned, and what is written to a proxy.
"""

import _socket
import functools
import socket
from collections.abc import Callable, Iterable
from typing import Any

from .guard import Guard
from .hosts import Destination

_Function = Callable[..., Any]
# Enough for a method and a host.
_REQUEST_START = 1024


def audit_hook(guard: Guard) -> Callable[[str, tuple[Any, ...]], None]:
    checks: dict[str, _Function] = {
        "socket.__new__": lambda sock, *_: guard.own_servers.watch(sock),
        "socket.connect": guard.check_address,
        "socket.sendto": guard.check_address,
        "socket.sendmsg": guard.check_address,
        "socket.getaddrinfo": lambda host, port, *_: guard.check_lookup(Destination.of(host, port)),
        "socket.gethostbyname": lambda host: guard.check_lookup(Destination.of(host)),
        "socket.gethostbyaddr": lambda host: guard.check_reverse_lookup(Destination.of(host)),
    }

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event in checks:
            checks[event](*args)

    return hook


def wrap_unaudited(guard: Guard) -> None:
    _wrap_lookups(guard)
    for method, address_at in (("connect", 0), ("connect_ex", 0), ("sendto", -1), ("sendmsg", 3)):
        _check_names(guard, method, address_at)
    for method in ("send", "sendall", "sendmsg"):
        _check_proxy_requests(guard, method)


def _wrap_lookups(guard: Guard) -> None:
    def noting(lookup: _Function, addresses: Callable[[Any], Iterable[str]]) -> _Function:
        @functools.wraps(lookup)
        def wrapper(host: str | bytes | None, *args: Any, **kwargs: Any) -> Any:
            found = lookup(host, *args, **kwargs)
            guard.note_lookup(Destination.of(host, *args[:1]), addresses(found))
            return found

        return wrapper

    # `socket.getaddrinfo` calls this one, so a reference to it that was taken earlier is covered too.
    _socket.getaddrinfo = noting(_socket.getaddrinfo, lambda found: (entry[4][0] for entry in found))
    socket.gethostbyname = noting(socket.gethostbyname, lambda address: [address])
    socket.gethostbyname_ex = noting(socket.gethostbyname_ex, lambda found: found[2])


def _check_names(guard: Guard, method: str, address_at: int) -> None:
    original = getattr(socket.socket, method)

    @functools.wraps(original)
    def wrapper(sock: socket.socket, *args: Any) -> Any:
        for address in args[address_at:][:1]:
            if sock.family in (socket.AF_INET, socket.AF_INET6) and isinstance(address, tuple):
                guard.check_lookup(Destination.of(*address[:2]))
        return original(sock, *args)

    setattr(socket.socket, method, wrapper)


def _check_proxy_requests(guard: Guard, method: str) -> None:
    original = getattr(socket.socket, method)

    @functools.wraps(original)
    def wrapper(sock: socket.socket, data: Any, *args: Any) -> Any:
        if guard.is_proxied(sock):
            if method == "sendmsg":
                data = list(data)  # asyncio passes an iterator.
            for buffer in data if method == "sendmsg" else [data]:
                if start := bytes(memoryview(buffer)[:_REQUEST_START]):
                    guard.check_proxied(sock, start)
        return original(sock, data, *args)

    setattr(socket.socket, method, wrapper)
