"""How hosts are spelt, and which of them are allowed."""

import contextlib
import ipaddress
import socket
from collections.abc import Sequence
from typing import NamedTuple

LOCALHOST = "localhost"
# A connection to an unspecified address goes to this machine.
UNSPECIFIED = frozenset({"", "0.0.0.0", "::"})
_LOCALHOST_ALIASES = UNSPECIFIED | {"127.0.0.1", "::1"}


class Destination(NamedTuple):
    host: str
    port: int | None

    @classmethod
    def of(cls, host: str | bytes | None, port: int | str | bytes | None = None) -> "Destination":
        """From any of the spellings that `socket` takes."""
        return cls(_host(_text(host or "")), _port(port))

    def __str__(self) -> str:
        if self.port is None:
            return self.host
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def machine(self) -> str:
        """The host, with `localhost` and its addresses as one."""
        return LOCALHOST if self.host in _LOCALHOST_ALIASES else self.host

    @property
    def is_address(self) -> bool:
        return _address(self.host) is not None

    @property
    def is_local(self) -> bool:
        address = _address(self.host)
        return self.machine in (LOCALHOST, socket.gethostname().lower()) or bool(address and address.is_loopback)


class AllowList:
    def __init__(self, allowed: Sequence[tuple[str, int | None]]) -> None:
        self._rules = [Destination.of(host, port) for host, port in allowed]

    def covers(self, destination: Destination) -> bool:
        """A destination without a port, as in a bare lookup, is covered if any of its ports is."""
        return any(
            _names(rule, destination) and (destination.port is None or rule.port in (None, destination.port))
            for rule in self._rules
        )


def _names(rule: Destination, destination: Destination) -> bool:
    if rule.host.startswith("*."):
        return destination.host.endswith(rule.host[1:]) and not destination.is_address
    return rule.machine == destination.machine


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode(errors="replace")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _host(text: str) -> str:
    if address := _address(text):
        return str(address)
    if not text.isascii():
        with contextlib.suppress(UnicodeError):
            text = text.encode("idna").decode()
    return text.lower().removesuffix(".")


def _port(port: int | str | bytes | None) -> int | None:
    if isinstance(port, str | bytes):
        service = _text(port) or "0"
        port = int(service) if service.isdecimal() else socket.getservbyname(service)
    return port or None
